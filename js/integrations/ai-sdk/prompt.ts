// The prompt that the AI SDK hands a model, as the host's messages and back. Each converted piece has a `slot`,
// the index of its original in a list, so that what the hooks leave alone goes to the model as it came.
import type { LanguageModelMiddleware } from "ai"
import type { ModelMessage, ModelPart, ToolContent, ToolResult } from "../../../index.js"
import { dataUrlToBase64 } from "../../lib/data-url.ts"
import { isPlain } from "../../lib/plain.ts"

export type Params = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0]["params"]
type Message = Params["prompt"][number]
type Part = Exclude<Message["content"], string>[number]
type Output = Extract<Part, { type: "tool-result" }>["output"]
type Item = Extract<Output, { type: "content" }>["value"][number]
/** A piece that the host has no shape for. It goes along whole, so that the history hook sees any text in it. */
type UnknownPart = { original?: object }
type Slotted<Piece> = Piece & { slot?: number }

export class Prompt {
  readonly messages: ModelMessage[]
  readonly #slots: object[] = []
  /** AI SDK 7 tags a file's data with its kind. */
  readonly #hasTaggedFiles: boolean

  constructor(prompt: Message[], hasTaggedFiles: boolean) {
    this.#hasTaggedFiles = hasTaggedFiles
    this.messages = prompt.map((message) => {
      // A system message in the middle of the conversation is shown to the history hook alone.
      const content =
        message.role === "system"
          ? [{ type: "system", text: message.content }]
          : message.content.map((part) => this.#toPart(part))
      return this.#withSlot(
        { role: message.role === "system" ? "user" : message.role, content } as ModelMessage,
        message,
      )
    })
  }

  restore(messages: Slotted<ModelMessage>[]): Message[] {
    return messages.map((message) => {
      const original = this.#originalOf<Message>(message)
      if (original?.role === "system")
        return { ...original, content: message.content.flatMap((part) => ("text" in part ? part.text : [])).join("\n") }
      return {
        ...original,
        role: message.role,
        content: message.content.map((part) => this.#fromPart(part)),
      } as Message
    })
  }

  #withSlot<Piece extends object>(piece: Piece, original: object): Slotted<Piece> {
    const slot = this.#slots.length
    this.#slots.push(original)
    return { ...piece, slot }
  }

  #originalOf<Original>({ slot = -1 }: Slotted<object>): Original | undefined {
    return this.#slots[slot] as Original | undefined
  }

  #toPart(part: Part): object {
    if (part.type === "text" || part.type === "reasoning")
      return this.#withSlot({ type: part.type, text: part.text }, part)
    if (part.type === "file") return this.#withSlot(toMedia(part) ?? { type: "other", original: part }, part)
    if (part.type !== "tool-call" && part.type !== "tool-result") return { type: "other", original: part }
    const callFields = { type: part.type, id: part.toolCallId, name: part.toolName }
    if (part.type === "tool-result") return this.#withSlot({ ...callFields, result: this.#toResult(part.output) }, part)
    return this.#withSlot({ ...callFields, input: part.input, providerExecuted: part.providerExecuted }, part)
  }

  #toResult(output: Output): ToolResult {
    if (output.type === "content") {
      const value = output.value.map((item) => this.#withSlot(toContent(item), item)) as ToolContent[]
      return this.#withSlot({ type: "content", value }, output)
    }
    if (output.type === "execution-denied")
      return this.#withSlot({ type: "error", value: output.reason ?? "Denied." }, output)
    return this.#withSlot(
      { type: output.type.startsWith("error") ? "error" : output.type, value: output.value } as ToolResult,
      output,
    )
  }

  #fromPart(part: Slotted<ModelPart>): object {
    const original = this.#originalOf<Part>(part)
    const originalFields = original?.type === part.type ? original : undefined
    switch (part.type) {
      case "text":
      case "reasoning":
        return { ...originalFields, type: part.type, text: part.text }
      case "tool-call":
        return { ...originalFields, type: part.type, toolCallId: part.id, toolName: part.name, input: part.input }
      case "tool-result":
        return {
          ...originalFields,
          type: part.type,
          toolCallId: part.id,
          toolName: part.name,
          output: this.#fromResult(part.result),
        }
      case "media": {
        const { source } = part.media
        const taggedData =
          source.type === "url" ? { type: "url", url: new URL(source.url) } : { type: "data", data: source.data }
        const data = this.#hasTaggedFiles ? taggedData : (taggedData.url ?? taggedData.data)
        if (original?.type === "file" && original.filename === part.filename) return original
        return { type: "file", data, mediaType: source.mediaType, ...original, filename: part.filename }
      }
      default:
        return (part as UnknownPart).original ?? part
    }
  }

  #fromResult(result: Slotted<ToolResult>): object {
    const original = this.#originalOf<Output>(result)
    if (original?.type === "execution-denied") return original
    if (result.type === "content") {
      const value = result.value.map((item) =>
        item.type === "text"
          ? { ...this.#originalOf<Item>(item), type: "text", text: item.text }
          : this.#originalOf(item),
      )
      return { ...original, type: "content", value: value.filter(Boolean) }
    }
    const errorType = typeof result.value === "string" ? "error-text" : "error-json"
    const type = result.type === "error" ? errorType : result.type
    return { ...original, type, value: result.value }
  }
}

/** AI SDK 6 gives a file's data as it is, and version 7 as `{ type, data }` or `{ type, url }`. */
function untag(fileData: unknown): unknown {
  return isPlain(fileData) ? (fileData.data ?? fileData.url) : fileData
}

function toBase64(data: unknown): string | undefined {
  if (data instanceof Uint8Array) return Buffer.from(data).toString("base64")
  return typeof data === "string" ? (dataUrlToBase64(data) ?? data) : undefined
}

function toMedia({ data: fileData, mediaType, filename }: Extract<Part, { type: "file" }>): object | undefined {
  const content = untag(fileData)
  const media = (source: object) => ({ type: "media", media: { source: { ...source, mediaType } }, filename })
  if (content instanceof URL) return media({ type: "url", url: content.href })
  const data = toBase64(content)
  return data === undefined ? undefined : media({ type: "base64", data })
}

function toContent(item: Item): ToolContent | { type: "other" } {
  if (item.type === "text") return { type: "text", text: item.text }
  const { mediaType: mime, data, url } = item as { mediaType?: string; data?: unknown; url?: string }
  if (!mime) return { type: "other" }
  const content = untag(data)
  const address = url ?? (content instanceof URL ? content.href : undefined)
  if (address !== undefined) return { type: "file", uri: address, mime }
  const base64 = toBase64(content)
  return base64 === undefined ? { type: "other" } : { type: "file", uri: `data:${mime};base64,${base64}`, mime }
}
