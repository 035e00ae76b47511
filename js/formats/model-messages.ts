// Converts stored messages to the form that a model gets. Messages that `toDrafts` made get back the fields that
// the stored form has no place for.
import type { FilePart, ToolPart } from "@opencode-ai/sdk/v2"
import type { ModelMessage, ModelPart, Part, StoredMessage, ToolContent, ToolResult } from "../../index.js"
import { dataUrlToBase64 } from "../lib/data-url.ts"
import { type Draft, type Origin, restoredInput, type Traced, mediaUrl, resultToText } from "./drafts.ts"
import { noteForLocalFile } from "./files.ts"
import type { ModelName } from "./messages.ts"
import { textIn, withText } from "./unknown-parts.ts"

type TracedPart = Traced & (Part | { type: "opaque" })
type Sources = readonly ModelMessage[]

/** `sources` are what `toDrafts` was given. */
export function toModelMessages(messages: StoredMessage[], model: ModelName, sources: Sources = []): ModelMessage[] {
  return messages.flatMap(({ info, parts }): ModelMessage[] => {
    const { origin = -1, carried = [] } = info as Partial<Draft>
    // Signatures and item ids mean something only to the model that made them.
    const sameModel = "modelID" in info && info.providerID === model.providerID && info.modelID === model.modelID
    const content = (parts as TracedPart[]).flatMap((part) => {
      const source = partAt(sources, part.origin)
      if (source) return restorePart(part, source)
      if (part.type === "opaque" || part.isView) return []
      return info.role === "user" ? userContent(part) : assistantContent(part, sameModel)
    })
    // Providers refuse a reply that ended while the model was still reasoning. A caller's own message stays.
    const hasAnswer = content.some((part) => origin >= 0 || isAnswer(part))
    const converted = hasAnswer
      ? [{ ...sources[origin], role: info.role, content }, ...resultMessages(parts, sources)]
      : []
    const messagesBefore = carried.filter((at) => at < origin).flatMap((at) => sources[at] ?? [])
    const messagesAfter = carried.filter((at) => at >= origin).flatMap((at) => sources[at] ?? [])
    return [...messagesBefore, ...converted, ...messagesAfter]
  })
}

export function userText(content: string): ModelMessage {
  return { role: "user", content: [text(content)] }
}

/** Every call needs a result, even one that never ended. */
function toOutcome({ state }: ToolPart): { type: "text" | "error"; value: string } {
  if (state.status === "completed")
    return { type: "text", value: state.time?.compacted ? "[Result cleared]" : state.output }
  if (state.status !== "error") return { type: "error", value: "The call was interrupted." }
  // A command that was aborted has left what it printed until then.
  const partialOutput = state.metadata?.interrupted === true ? state.metadata.output : undefined
  return { type: "error", value: partialOutput ? `${String(partialOutput)}\n\n${state.error}` : state.error }
}

function isAnswer(part: ModelPart): boolean {
  return part.type === "text" ? /\S/.test(part.text) : part.type !== "reasoning"
}

function text(content: string): { type: "text"; text: string } {
  return { type: "text", text: content }
}

function partAt(sources: Sources, origin: Origin | undefined): ModelPart | undefined {
  return origin && sources[origin[0]]?.content[origin[1]]
}

function restorePart(part: TracedPart, source: ModelPart): ModelPart[] {
  if (part.type === "opaque") return [source]
  if (part.type === "file") {
    if (source.type !== "media" || part.url !== mediaUrl(source)) return [fileContent(part)]
    return [part.filename === source.filename ? source : { ...source, filename: part.filename }]
  }
  if (part.type === "tool" && source.type === "tool-call")
    return [{ ...source, id: part.callID, name: part.tool, input: restoredInput(part.state.input, source) }]
  if (part.type === "tool" && source.type === "tool-result") return [toResultPart(part, source)]
  if (part.type !== "text" && part.type !== "reasoning") return []
  if ("ignored" in part && part.ignored) return []
  if (part.isView) return [withText(source, part.text)]
  return [{ ...(source.type === part.type && source), type: part.type, text: part.text }]
}

function userContent(part: Part): ModelPart[] {
  if (part.type === "text") return part.ignored ? [] : [text(part.text)]
  if (part.type === "file") return [fileContent(part)]
  if (part.type === "compaction") return [text("What did we do so far?")]
  if (part.type === "subtask") return [text("The user ran the following tool.")]
  return []
}

function fileContent({ url, mime: mediaType, filename }: FilePart): ModelPart {
  if (typeof url !== "string" || typeof mediaType !== "string") return text("[Attached file, unreadable]")
  const data = dataUrlToBase64(url)
  const note = noteForLocalFile(url, filename)
  if (note) return text(note)
  if (data !== undefined && mediaType.startsWith("text/")) return text(Buffer.from(data, "base64").toString())
  const source =
    data === undefined ? { type: "url" as const, url, mediaType } : { type: "base64" as const, data, mediaType }
  return { type: "media", media: { source }, filename }
}

function assistantContent(part: Part, sameModel: boolean): ModelPart[] {
  const signedMetadata = sameModel && "metadata" in part && part.metadata
  const providerFields = signedMetadata ? { providerMetadata: signedMetadata as ModelPart["providerMetadata"] } : {}
  if (part.type === "text" && !part.ignored) return [{ ...text(part.text), ...providerFields }]
  if (part.type === "reasoning" && sameModel) return [{ type: "reasoning", text: part.text, ...providerFields }]
  if (part.type !== "tool") return []
  return [{ type: "tool-call", id: part.callID, name: part.tool, input: part.state.input, ...providerFields }]
}

/** Results keep the messages and the order that the caller gave them. */
function resultMessages(parts: TracedPart[], sources: Sources): ModelMessage[] {
  const resultPosition = ({ resultOrigin = [sources.length, 0] }: Traced): Origin => resultOrigin
  const resultParts = parts
    .filter((part) => (part.type === "tool" && !part.isView) || part.resultOrigin)
    .sort((a, b) => resultPosition(a)[0] - resultPosition(b)[0] || resultPosition(a)[1] - resultPosition(b)[1])
  const messages = new Map<number, ModelMessage>()
  const files: FilePart[] = []
  for (const part of resultParts) {
    const [at] = resultPosition(part)
    const source = partAt(sources, part.resultOrigin)
    const pieces = part.type === "tool" ? [toResultPart(part, source)] : source ? restorePart(part, source) : []
    if (!messages.has(at)) messages.set(at, { ...sources[at], role: "tool", content: [] })
    messages.get(at)!.content.push(...pieces)
    if (part.type === "tool" && !(source?.type === "tool-result" && source.result.type === "content"))
      files.push(...attachmentsOf(part))
  }
  // Few providers take media in a tool's result, but every provider that takes media accepts it from the user.
  const filesMessage: ModelMessage = {
    role: "user",
    content: [text("The tools attached these files:"), ...files.map(fileContent)],
  }
  return [...messages.values(), ...(files.length > 0 ? [filesMessage] : [])]
}

function attachmentsOf({ state }: ToolPart): FilePart[] {
  if (state.status !== "completed" || state.time?.compacted) return []
  return state.attachments || []
}

function toResultPart(part: ToolPart, source: ModelPart | undefined): ModelPart {
  const callFields = { ...source, type: "tool-result", id: part.callID, name: part.tool } as const
  const outcome = toOutcome(part)
  if (source?.type !== "tool-result") return { ...callFields, result: outcome }
  const { result } = source
  const isSame = outcome.value === resultToText(result) && (outcome.type === "error") === (result.type === "error")
  if (result.type !== "content" || outcome.type === "error") return { ...callFields, result: isSame ? result : outcome }
  const keptUrls = new Set(attachmentsOf(part).map(({ url }) => url))
  const stays = (item: ToolContent) =>
    item.type === "file" ? keptUrls.has(item.uri) : isSame || textIn(item) === undefined
  const value = [...(isSame ? [] : [text(outcome.value)]), ...result.value.filter(stays)]
  return { ...callFields, result: { ...result, value } satisfies ToolResult }
}
