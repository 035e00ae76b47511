// A session's stored messages, as a model gets them.
import type { FilePart, Part, ToolPart } from "@opencode-ai/sdk/v2"
import type { AssistantContent, ModelMessage, ProviderMetadata, ToolResultPart, UserContent } from "ai"
import type { Host, StoredMessage, ToolOutput } from "../../../index.js"
import { base64Of } from "../data-url.ts"
import type { Described } from "./models.ts"

type Attachment = Pick<FilePart, "url" | "mime" | "filename">

export function isSummary({ info }: StoredMessage): boolean {
  return info.role === "assistant" && info.summary === true && info.finish !== undefined && !info.error
}

export function textOf({ parts }: StoredMessage): string {
  return parts.flatMap((part) => (part.type === "text" && !part.ignored ? [part.text] : [])).join("\n")
}

/** What is left after the last compaction, without replies that have not begun or compactions that failed. */
export function liveMessages(host: Host, sessionID: string): StoredMessage[] {
  const all = host.sessions.messages(sessionID)
  const summary = all.findLast(isSummary)?.info
  const start = summary?.role === "assistant" ? all.findIndex(({ info }) => info.id === summary.parentID) : 0
  return all.slice(Math.max(start, 0)).filter(({ info, parts }, index) => {
    if (info.role === "assistant") return parts.length > 0 && (!info.summary || info === summary)
    return (summary && index === 0) || !parts.some((part) => part.type === "compaction")
  })
}

/** The hooks get a copy: what they change is for one request. */
export async function transformMessages(host: Host, stored: StoredMessage[]): Promise<StoredMessage[]> {
  const output = { messages: JSON.parse(JSON.stringify(stored)) }
  return (await host.trigger("experimental.chat.messages.transform", {}, output)).messages
}

export function toModelMessages(messages: StoredMessage[], { model }: Described): ModelMessage[] {
  return messages.flatMap(({ info, parts }): ModelMessage[] => {
    if (info.role === "user") {
      const content = parts.flatMap(userContent)
      return content.length > 0 ? [{ role: "user", content }] : []
    }
    // Signatures and item ids mean something only to the model that made them.
    const sameModel = info.providerID === model.providerID && info.modelID === model.id
    const content = parts.flatMap((part) => assistantContent(part, sameModel))
    if (content.every((item) => item.type === "reasoning")) return []
    const calls = parts.filter((part) => part.type === "tool")
    const files = calls.flatMap(
      ({ state }) => (state.status === "completed" && !state.time.compacted && state.attachments) || [],
    )
    const converted: ModelMessage[] = [{ role: "assistant", content }]
    if (calls.length > 0) converted.push({ role: "tool", content: calls.map(toolResult) })
    // Few providers take media in a tool's result, and all that take any take it from the user.
    if (files.length > 0)
      converted.push({
        role: "user",
        content: [{ type: "text", text: "The tools attached these files:" }, ...files.map(fileContent)],
      })
    return converted
  })
}

function userContent(part: Part): Exclude<UserContent, string> {
  if (part.type === "text") return part.ignored || part.text === "" ? [] : [{ type: "text", text: part.text }]
  if (part.type === "file") return [fileContent(part)]
  if (part.type === "compaction") return [{ type: "text", text: "What did we do so far?" }]
  if (part.type === "subtask") return [{ type: "text", text: "The user ran the following tool." }]
  return []
}

function fileContent({ url, mime, filename }: Attachment): Exclude<UserContent, string>[number] {
  // A file on disk is only named. Reading it is for a tool, which the hooks and rules guard.
  if (url.startsWith("file:")) return { type: "text", text: `[Attached file, not read: ${filename ?? url}]` }
  const base64 = base64Of(url)
  if (base64 !== undefined && mime.startsWith("text/"))
    return { type: "text", text: Buffer.from(base64, "base64").toString() }
  return { type: "file", data: base64 ?? new URL(url), mediaType: mime, filename }
}

function assistantContent(part: Part, sameModel: boolean): Exclude<AssistantContent, string> {
  const providerOptions = sameModel && "metadata" in part ? (part.metadata as ProviderMetadata) : undefined
  if (part.type === "text" && part.text !== "" && !part.ignored)
    return [{ type: "text", text: part.text, providerOptions }]
  if (part.type === "reasoning" && sameModel) return [{ type: "reasoning", text: part.text, providerOptions }]
  if (part.type !== "tool") return []
  return [{ type: "tool-call", toolCallId: part.callID, toolName: part.tool, input: part.state.input, providerOptions }]
}

/** Every call needs a result, even one that never ended. */
export function outcomeOf({ state }: ToolPart): { type: "text" | "error-text"; value: string } {
  if (state.status === "completed")
    return { type: "text", value: state.time.compacted ? "[Result cleared]" : state.output }
  return { type: "error-text", value: state.status === "error" ? state.error : "The call was interrupted." }
}

function toolResult(part: ToolPart): ToolResultPart {
  return { type: "tool-result", toolCallId: part.callID, toolName: part.tool, output: outcomeOf(part) }
}

/** A result for a loop that keeps its own history. */
export function toModelOutput({ output, attachments = [] }: ToolOutput): ToolResultPart["output"] {
  if (attachments.length === 0) return { type: "text", value: output }
  const files = attachments.map(({ url, mime: mediaType }) => {
    const data = base64Of(url)
    const kind = mediaType.startsWith("image/") ? "image" : "file"
    return data === undefined
      ? { type: `${kind}-url` as const, url }
      : { type: `${kind}-data` as const, data, mediaType }
  })
  return { type: "content", value: [{ type: "text", text: output }, ...files] }
}
