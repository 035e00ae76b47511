// Converts stored messages to the form that a model gets. Messages that `toDrafts` made get back the fields that
// the stored form has no place for.
import type { FilePart, ToolPart } from "@opencode-ai/sdk/v2"
import type { ModelMessage, ModelPart, Part, StoredMessage, ToolContent, ToolResult } from "../../index.js"
import { dataUrlToBase64 } from "../lib/data-url.ts"
import { type Draft, type Origin, restoredInput, type Traced, mediaUrl, resultToText } from "./drafts.ts"
import { noteForLocalFile, readTextFile } from "./files.ts"
import type { ModelName } from "./messages.ts"
import { textIn, withText } from "./unknown-parts.ts"

type TracedPart = Traced & (Part | { type: "opaque" })
type Sources = readonly ModelMessage[]

/** `sources` are what `toDrafts` was given. This runs over the whole history at each request, so it uses plain loops. */
export function toModelMessages(messages: StoredMessage[], model: ModelName, sources: Sources = []): ModelMessage[] {
  const converted: ModelMessage[] = []
  for (const message of messages) {
    const { info, parts } = message
    const { origin = -1, carried } = info as Partial<Draft>
    const content = toContent(message, model, sources)
    if (carried) converted.push(...carried.filter((at) => at < origin).flatMap((at) => sources[at] ?? []))
    // Providers refuse a reply that ended while the model was still reasoning. A caller's own message stays.
    if (origin >= 0 ? content.length > 0 : content.some(isAnswer)) {
      converted.push(origin >= 0 ? { ...sources[origin], role: info.role, content } : { role: info.role, content })
      if (parts.some(hasResult)) converted.push(...resultMessages(parts, sources))
    }
    if (carried) converted.push(...carried.filter((at) => at >= origin).flatMap((at) => sources[at] ?? []))
  }
  return converted
}

function toContent({ info, parts }: StoredMessage, model: ModelName, sources: Sources): ModelPart[] {
  // Signatures and item ids mean something only to the model that made them.
  const sameModel = "modelID" in info && info.providerID === model.providerID && info.modelID === model.modelID
  const content: ModelPart[] = []
  for (const part of parts as TracedPart[]) {
    const source = partAt(sources, part.origin)
    let converted: ModelPart | undefined
    if (source) converted = restorePart(part, source)
    else if (part.type !== "opaque" && !part.isView)
      converted = info.role === "user" ? userPart(part) : assistantPart(part, sameModel)
    if (converted) content.push(converted)
  }
  return content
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

function restorePart(part: TracedPart, source: ModelPart): ModelPart | undefined {
  if (part.type === "opaque") return source
  if (part.type === "file") {
    if (source.type !== "media" || part.url !== mediaUrl(source)) return fileContent(part)
    return part.filename === source.filename ? source : { ...source, filename: part.filename }
  }
  if (part.type === "tool" && source.type === "tool-call")
    return { ...source, id: part.callID, name: part.tool, input: restoredInput(part.state.input, source) }
  if (part.type === "tool" && source.type === "tool-result") return toResultPart(part, source)
  if (part.type !== "text" && part.type !== "reasoning") return undefined
  if ("ignored" in part && part.ignored) return undefined
  if (part.isView) return withText(source, part.text)
  if (source.type !== part.type) return { type: part.type, text: part.text }
  return source.text === part.text ? source : { ...source, text: part.text }
}

function userPart(part: Part): ModelPart | undefined {
  if (part.type === "text") return part.ignored ? undefined : text(part.text)
  if (part.type === "file") return fileContent(part)
  if (part.type === "compaction") return text("What did we do so far?")
  return part.type === "subtask" ? text("The user ran the following tool.") : undefined
}

function fileContent({ url, mime: mediaType, filename }: FilePart): ModelPart {
  if (typeof url !== "string" || typeof mediaType !== "string") return text("[Attached file, unreadable]")
  const note = noteForLocalFile(url, filename)
  if (note) return text(note)
  const contents = mediaType.startsWith("text/") ? readTextFile({ mime: mediaType, url, filename }) : undefined
  if (contents !== undefined) return text(contents)
  const data = dataUrlToBase64(url)
  const source =
    data === undefined ? { type: "url" as const, url, mediaType } : { type: "base64" as const, data, mediaType }
  return { type: "media", media: { source }, filename }
}

function assistantPart(part: Part, sameModel: boolean): ModelPart | undefined {
  let converted: ModelPart
  if (part.type === "text" && !part.ignored) converted = text(part.text)
  else if (part.type === "reasoning" && sameModel) converted = { type: "reasoning", text: part.text }
  else if (part.type === "tool")
    converted = { type: "tool-call", id: part.callID, name: part.tool, input: part.state.input }
  else return undefined
  if (sameModel && part.metadata) converted.providerMetadata = part.metadata as ModelPart["providerMetadata"]
  return converted
}

function hasResult(part: TracedPart): boolean {
  return (part.type === "tool" && !part.isView) || part.resultOrigin !== undefined
}

/** Results keep the messages and the order that the caller gave them. The others come last, in one message. */
function resultMessages(parts: TracedPart[], sources: Sources): ModelMessage[] {
  const messageIndex = (part: Traced): number => part.resultOrigin?.[0] ?? sources.length
  const partIndex = (part: Traced): number => part.resultOrigin?.[1] ?? 0
  const resultParts = parts.filter(hasResult)
  if (resultParts.length > 1)
    resultParts.sort((a, b) => messageIndex(a) - messageIndex(b) || partIndex(a) - partIndex(b))
  const messages: ModelMessage[] = []
  const files: FilePart[] = []
  let lastAt = -1
  for (const part of resultParts) {
    const at = messageIndex(part)
    if (at !== lastAt)
      messages.push(sources[at] ? { ...sources[at], role: "tool", content: [] } : { role: "tool", content: [] })
    lastAt = at
    const source = partAt(sources, part.resultOrigin)
    const result = part.type === "tool" ? toResultPart(part, source) : source && restorePart(part, source)
    if (result) messages.at(-1)!.content.push(result)
    if (part.type === "tool" && !(source?.type === "tool-result" && source.result.type === "content"))
      files.push(...attachmentsOf(part))
  }
  // Few providers take media in a tool's result, but every provider that takes media accepts it from the user.
  if (files.length > 0)
    messages.push({ role: "user", content: [text("The tools attached these files:"), ...files.map(fileContent)] })
  return messages
}

function attachmentsOf({ state }: ToolPart): FilePart[] {
  if (state.status !== "completed" || state.time?.compacted) return []
  return state.attachments || []
}

function toResultPart(part: ToolPart, source: ModelPart | undefined): ModelPart {
  const outcome = toOutcome(part)
  if (!source) return { type: "tool-result", id: part.callID, name: part.tool, result: outcome }
  const callFields = { ...source, type: "tool-result", id: part.callID, name: part.tool } as const
  if (source.type !== "tool-result") return { ...callFields, result: outcome }
  const { result } = source
  const isSame = outcome.value === resultToText(result) && (outcome.type === "error") === (result.type === "error")
  if (result.type !== "content" || outcome.type === "error") return { ...callFields, result: isSame ? result : outcome }
  const keptUrls = new Set(attachmentsOf(part).map(({ url }) => url))
  const stays = (item: ToolContent) =>
    item.type === "file" ? keptUrls.has(item.uri) : isSame || textIn(item) === undefined
  const value = [...(isSame ? [] : [text(outcome.value)]), ...result.value.filter(stays)]
  return { ...callFields, result: { ...result, value } satisfies ToolResult }
}
