// Converts between pi's messages and the host's. The host passes unknown fields on, so each message and part carries
// its original in `pi`, and signatures and usage come back untouched.
import { isDeepStrictEqual } from "node:util"
import type { ModelMessage, ModelPart, ToolContent, ToolOutput, ToolResult } from "opencode-plugin-host"
import type { Args, AssistantMessage, Block, Content, LlmMessage, Message, Model, Sdk, ToolCall } from "./api.ts"
import { openCodeName, toOpenCodeArgs, toPiArgs } from "./tool-names.ts"

type MessageWithOriginal = ModelMessage & { pi?: object & { role: LlmMessage["role"] } }
type PartWithOriginal = ModelPart & { pi?: object }

const NO_USAGE = {
  input: 0,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
  totalTokens: 0,
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 },
}

export function contentToText(content: string | Block[]): string {
  if (typeof content === "string") return content
  return content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n")
}

export function outputToContent({ output, attachments = [] }: ToolOutput): Content[] {
  return [{ type: "text", text: output }, ...attachments.map(({ url }) => urlToContent(url))]
}

/** pi takes text and images. */
export function urlToContent(url: string): Content {
  const [, mimeType = "", data = ""] = /^data:([^;,]+)[^,]*;base64,(.*)$/s.exec(url) ?? []
  if (mimeType.startsWith("image/")) return { type: "image", mimeType, data }
  if (mimeType.startsWith("text/")) return { type: "text", text: Buffer.from(data, "base64").toString() }
  return { type: "text", text: `[An attachment that pi cannot send: ${mimeType || url.slice(0, 200)}]` }
}

export function isFailed(message: Message): boolean {
  return message.role === "assistant" && ["error", "aborted"].includes(message.stopReason)
}

export class Converter {
  readonly #sdk: Sdk
  /** The tools that the host runs. They already have OpenCode's names and arguments, so they are not translated. */
  readonly #hostTools: Set<string>

  constructor(sdk: Sdk, hostTools: Set<string>) {
    this.#sdk = sdk
    this.#hostTools = hostTools
  }

  /** Leaves out system messages, and the failed replies that pi would not send either. */
  toHost(messages: Message[]): ModelMessage[] {
    const countByIdPrefix = new Map<string, number>()
    return messages.flatMap((message): MessageWithOriginal[] => {
      const [converted] = this.#sdk.convertToLlm([message])
      if (!converted || converted.role === "system" || isFailed(converted)) return []
      if (converted.role === "toolResult") {
        const { content, toolCallId, toolName, isError, role, timestamp } = converted
        const result = toResult(content, isError)
        const pi = { role, toolName, timestamp }
        return [
          {
            role: "tool",
            content: [{ type: "tool-result", id: toolCallId, name: this.#toHostName(toolName), result }],
            pi,
          },
        ]
      }
      // pi's messages have no ids, and two may have the same time.
      const idPrefix = `${message.role}-${message.timestamp}`
      countByIdPrefix.set(idPrefix, (countByIdPrefix.get(idPrefix) ?? 0) + 1)
      const { content, ...pi } = converted
      const blocks: Block[] = typeof content === "string" ? [{ type: "text", text: content }] : content
      // pi sends a summary as a user message. Hooks see it as an assistant message, as they do in OpenCode.
      const role = message.role.endsWith("Summary") ? "assistant" : converted.role
      return [
        {
          id: `${idPrefix}-${countByIdPrefix.get(idPrefix)}`,
          role,
          content: blocks.map((block) => this.#toPart(block)),
          pi,
        },
      ]
    })
  }

  toPi(messages: MessageWithOriginal[], model: Model): LlmMessage[] {
    return messages.flatMap(({ role, content, pi }): LlmMessage[] => {
      const timestamp = Date.now()
      if (role === "tool")
        return content
          .filter((part) => part.type === "tool-result")
          .map(({ id, name, result }) => ({
            toolName: name,
            timestamp,
            ...pi,
            role: "toolResult",
            toolCallId: id,
            content: resultToContent(result),
            isError: result.type === "error",
          }))
      const blocks = this.toBlocks(content)
      if (role === "user" || pi?.role === "user") {
        const userContent = blocks.filter((block) => block.type === "text" || block.type === "image")
        return [{ timestamp, ...pi, role: "user", content: userContent }]
      }
      const origin = { api: model.api, provider: model.provider, model: model.id, usage: NO_USAGE, stopReason: "stop" }
      return [{ ...origin, timestamp, ...pi, role, content: blocks } satisfies AssistantMessage]
    })
  }

  toBlocks(parts: PartWithOriginal[]): Block[] {
    return parts.flatMap((part): Block[] => {
      if (part.type === "text") return [{ ...part.pi, type: "text", text: part.text }]
      if (part.type === "reasoning") return [{ ...part.pi, type: "thinking", thinking: part.text }]
      if (part.type === "tool-call") return [this.#toCall(part.id, part.name, part.input as Args, part.pi as ToolCall)]
      if (part.type !== "media") return []
      const { source } = part.media
      return [urlToContent(source.type === "url" ? source.url : `data:${source.mediaType};base64,${source.data}`)]
    })
  }

  #toHostName(tool: string): string {
    return this.#hostTools.has(tool) ? tool : openCodeName(tool)
  }

  #toHostArgs({ name, arguments: args }: ToolCall): Args {
    return this.#hostTools.has(name) ? args : toOpenCodeArgs(name, args)
  }

  #toPart(block: Block): PartWithOriginal {
    if (block.type === "text") return { type: "text", text: block.text, pi: block }
    if (block.type === "thinking") return { type: "reasoning", text: block.thinking, pi: block }
    if (block.type === "toolCall")
      return {
        type: "tool-call",
        id: block.id,
        name: this.#toHostName(block.name),
        input: this.#toHostArgs(block),
        pi: block,
      }
    return { type: "media", media: { source: { type: "base64", data: block.data, mediaType: block.mimeType } } }
  }

  #toCall(id: string, name: string, input: Args, original: ToolCall | undefined): ToolCall {
    const tool = original && this.#toHostName(original.name) === name ? original.name : name
    const args = this.#hostTools.has(tool) ? input : toPiArgs(tool, input)
    // The same arguments in another order would spoil the provider's cache.
    const isSame = original && isDeepStrictEqual(args, original.arguments)
    return { ...original, type: "toolCall", id, name: tool, arguments: isSame ? original.arguments : args }
  }
}

function toResult(content: Content[], isError: boolean): ToolResult {
  if (isError) return { type: "error", value: contentToText(content) }
  if (content.every(({ type }) => type === "text")) return { type: "text", value: contentToText(content) }
  const value = content.map((item): ToolContent =>
    item.type === "text"
      ? item
      : { type: "file", mime: item.mimeType, uri: `data:${item.mimeType};base64,${item.data}` },
  )
  return { type: "content", value }
}

function resultToContent(result: ToolResult): Content[] {
  if (result.type === "content")
    return result.value.map((item) => (item.type === "text" ? item : urlToContent(item.uri)))
  return [{ type: "text", text: typeof result.value === "string" ? result.value : JSON.stringify(result.value) }]
}
