// Converts a model's messages to drafts of stored messages. Each part notes its origin, so that `toModelMessages` can
// restore the fields that the stored form lacks.
import type { FilePart, ToolPart } from "@opencode-ai/sdk/v2"
import { dataUrlType } from "../lib/data-url.ts"
import type { ModelMessage, ModelPart, PartDraft, ToolResult } from "../../index.js"
import { lenientJson } from "../lib/json.ts"
import { deepCopy, isRecord } from "../lib/plain.ts"
import { textIn } from "./unknown-parts.ts"

/** The index of a message, and that of a part in it. */
export type Origin = [message: number, part: number]

export interface Traced {
  origin?: Origin
  /** The origin of a tool's result. */
  resultOrigin?: Origin
  /** Set on a stand-in that shows hooks the text of an unsupported part. It is never stored. */
  isView?: true
}

/** An "opaque" part has no stored form and no text. It only keeps the place of its original. */
export type DraftPart = Traced & (PartDraft | { type: "opaque" })

export interface Draft {
  role: "user" | "assistant"
  origin: number
  parts: DraftPart[]
  /** The indexes of neighbouring messages that have only unsupported parts. */
  carried?: number[]
}

type ToolCallPart = Extract<ModelPart, { type: "tool-call" }>
type ToolDraft = Traced & Pick<ToolPart, "type" | "tool" | "callID" | "state">

/** Converts the messages from `start` up to `end`. */
export function toDrafts(messages: readonly ModelMessage[], start = 0, end = messages.length): Draft[] {
  const drafts: Draft[] = []
  /** A model may use an id again, in one message or in a later one. */
  let unansweredCalls: Map<string, ToolDraft[]> | undefined
  let carried: number[] | undefined
  for (let at = start; at < end; at++) {
    const { role, content } = messages[at]!
    const last = drafts.at(-1)
    if (role === "tool") {
      content.forEach((part, index) => {
        const resultOrigin: Origin = [at, index]
        const call = part.type === "tool-result" ? unansweredCalls?.get(part.id)?.shift() : undefined
        if (call && part.type === "tool-result")
          Object.assign(call, { resultOrigin, state: toState(call, part.result) })
        else last?.parts.push({ ...toView(part), resultOrigin })
      })
      continue
    }
    const parts: DraftPart[] = role === "assistant" ? [{ type: "step-start" }] : []
    let hasContent = false
    for (let index = 0; index < content.length; index++) {
      const part = content[index]!
      const draft = isStorable(part) ? partToDraft(part) : toView(part)
      draft.origin = [at, index]
      parts.push(draft)
      hasContent ||= draft.type !== "opaque"
    }
    if ((role !== "user" && role !== "assistant") || !hasContent) {
      if (last) last.carried = [...(last.carried ?? []), at]
      else carried = [...(carried ?? []), at]
      continue
    }
    for (let index = parts.length - 1; index >= 0; index--) {
      const call = parts[index]!
      if (call.type !== "tool" || call.isView) continue
      unansweredCalls ??= new Map()
      unansweredCalls.set(call.callID, [call, ...(unansweredCalls.get(call.callID) ?? [])])
    }
    drafts.push(carried ? { role, origin: at, parts, carried } : { role, origin: at, parts })
    carried = undefined
  }
  return drafts
}

/** Whether OpenCode 1's stored messages have a part type for this model part. */
export function isStorable(part: ModelPart): boolean {
  if (part.type === "tool-call") return !part.providerExecuted
  if (part.type === "media") return part.media?.source?.type === "base64" || part.media?.source?.type === "url"
  return part.type === "text" || part.type === "reasoning"
}

/**
 * Makes a view: a stand-in that shows hooks a part that cannot be stored. A provider's own call and its result each
 * look like a finished call, and any other text like a text part.
 */
function toView(part: ModelPart): DraftPart {
  if (part.type === "tool-call" || part.type === "tool-result") {
    const input = part.type === "tool-call" ? toArguments(part) : {}
    const result: ToolResult = part.type === "tool-result" ? part.result : { type: "text", value: "" }
    const state = toState({ state: { status: "pending", input, raw: "" } }, result)
    return { type: "tool", tool: part.name, callID: part.id, state, isView: true }
  }
  const text = textIn(part)
  return text === undefined ? { type: "opaque" } : { type: "text", text, synthetic: true, isView: true }
}

export function partToDraft(part: ModelPart): DraftPart {
  const metadata = part.providerMetadata && { metadata: deepCopy(part.providerMetadata) }
  if (part.type === "text")
    return metadata ? { type: "text", text: part.text, ...metadata } : { type: "text", text: part.text }
  if (part.type === "reasoning") return { type: "reasoning", text: part.text, time: { start: 0 }, ...metadata }
  if (part.type === "tool-call" && !part.providerExecuted) {
    const state = { status: "pending", input: toArguments(part), raw: "" } as const
    return { type: "tool", tool: part.name, callID: part.id, state, ...metadata }
  }
  const url = mediaUrl(part)
  if (part.type !== "media" || url === undefined) return { type: "opaque" }
  const mime = part.media.source.mediaType ?? dataUrlType(url) ?? "application/octet-stream"
  return { type: "file", url, mime, filename: part.filename }
}

export function mediaUrl(part: ModelPart): string | undefined {
  const source = part.type === "media" ? part.media?.source : undefined
  if (source?.type === "base64") return `data:${source.mediaType};base64,${source.data}`
  return source?.type === "url" ? String(source.url) : undefined
}

/** The text of a result, without its files. */
export function resultToText({ type, value }: ToolResult): string {
  if (type === "content")
    return value
      .flatMap((item) => {
        if (item.type === "file") return []
        return item.type === "text" ? item.text : (textIn(item) ?? [])
      })
      .join("\n")
  if (value instanceof Error) return value.message
  if (typeof value === "string" && type !== "json") return value
  try {
    return JSON.stringify(value) ?? ""
  } catch {
    return lenientJson(value)
  }
}

/** OpenCode 1's arguments are an object, so any other input goes under the key `input`. */
function toArguments({ input }: ToolCallPart): Record<string, unknown> {
  if (isRecord(input)) return deepCopy(input)
  return input === undefined || input === null ? {} : { input: deepCopy(input) }
}

/** The reverse of `toArguments`, for arguments that the hooks may have changed. */
export function restoredInput(editedArguments: Record<string, unknown>, { input }: ToolCallPart): unknown {
  if (isRecord(input)) return editedArguments
  const keys = Object.keys(editedArguments)
  if (keys.length === 0 && (input === undefined || input === null)) return input
  return keys.length === 1 && keys[0] === "input" ? editedArguments.input : editedArguments
}

function toState({ state: { input } }: Pick<ToolDraft, "state">, result: ToolResult): ToolPart["state"] {
  const time = { start: Date.now(), end: Date.now() }
  if (result.type === "error") return { status: "error", input, error: resultToText(result), time }
  const files = result.type === "content" ? result.value.filter((item) => item.type === "file") : []
  // The store gives each attachment its ids.
  const attachments = files.map(
    ({ uri: url, mime, name: filename }) => ({ type: "file", url, mime, filename }) as FilePart,
  )
  const attachmentFields = attachments.length > 0 ? { attachments } : {}
  return {
    status: "completed",
    input,
    output: resultToText(result),
    title: "",
    metadata: {},
    time,
    ...attachmentFields,
  }
}
