// Converts stored messages between the two versions. Version 2's parts have no ids, so each id is derived from the
// part's position. The bridge's events, client and history hook therefore all give a part the same id.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { AssistantMessage, Part, PartDraft, Session, StoredMessage, UserMessage } from "../../../index.js"
import { isRecord } from "../../lib/plain.ts"
import { replyTo, messageText, UNKNOWN_MODEL } from "../messages.ts"
import { modelToV1, modelToV2 } from "./agents.ts"
import { errorToV1, errorToV2 } from "./errors.ts"
import { type ToolCall, toVersion2 } from "./names.ts"
import { filesToV2, isSynthetic, metadataToV1Fields, promptMetadata, promptToParts } from "./prompts.ts"
import { tokensToV1, tokensToV2 } from "./sessions.ts"
import { contentToV2, toolResultToV1 } from "./tool-results.ts"
import type * as V2 from "./types.ts"

/** What a conversion to version 1 needs to know besides the message. */
export interface MessageContext {
  toolNames: { toV1(name: string, args?: unknown): ToolCall }
  directory: string
  worktree: string
}

/** The fields of a version 1 prompt that version 2 keeps on the session. */
export type PromptDefaults = Pick<UserMessage, "sessionID" | "agent" | "model">

export function promptDefaults({
  id,
  agent = "build",
  model,
}: Pick<Session, "id" | "agent" | "model">): PromptDefaults {
  return { sessionID: id, agent, model: model ? modelToV1(model) : { ...UNKNOWN_MODEL } }
}

export function derivePartID(messageID: string, position: string | number): string {
  return `${messageID.replace(/^msg/, "prt")}_${position}`
}

/** Gives each part its own id, and the ids of its message and session. */
export function toStoredMessage<Info extends Sdk.Message>(info: Info, drafts: PartDraft[]): StoredMessage<Info> {
  const { id: messageID, sessionID } = info
  const parts = drafts.map((part, index) => ({
    ...part,
    id: part.id ?? derivePartID(messageID, index),
    sessionID,
    messageID,
  }))
  return { info, parts: parts as Part[] }
}

export function historyToV1(
  messages: V2.Message[],
  defaults: PromptDefaults,
  context: MessageContext,
): StoredMessage[] {
  let lastPrompt: UserMessage = { ...defaults, id: "", role: "user", time: { created: 0 } }
  return messages.flatMap((message): StoredMessage[] => {
    if (message.type === "assistant") return [replyToV1(message, lastPrompt, context)]
    const converted = promptToV1(message, lastPrompt, context)
    if (converted[0]?.info.role === "user") lastPrompt = converted[0].info
    return converted
  })
}

/** Returns no message for a kind that version 1 lacks, and two for a compaction. */
export function promptToV1(
  message: V2.UserMessage | V2.Compaction,
  { sessionID, agent, model }: PromptDefaults,
  context: MessageContext,
): StoredMessage[] {
  const { texts, ...saved } = metadataToV1Fields(message.metadata)
  const time = { created: message.time.created }
  const info: UserMessage = { sessionID, agent, model, ...saved, id: message.id, role: "user", time }
  if (message.type === "compaction") return compactionToV1(message, info, context)
  if (message.type === "synthetic" || message.type === "skill")
    return [toStoredMessage(info, [{ type: "text", text: message.text, synthetic: true }])]
  if (message.type !== "user") return []
  const files = message.files?.map(({ source, mime, data, name }) => ({
    uri: source.uri ?? `data:${mime};base64,${data}`,
    name,
  }))
  return [toStoredMessage(info, promptToParts({ ...message, files }, texts))]
}

/** Version 1 stores a compaction as a request, followed by a reply that holds the summary. */
function compactionToV1(compaction: V2.Compaction, prompt: UserMessage, context: MessageContext): StoredMessage[] {
  const { id, time, status, reason, summary } = compaction
  if (status !== "completed") return []
  const request = { ...prompt, id: `${id}_request` }
  const reply = {
    ...replyTo({ ...request, agent: "compaction" }, context),
    id,
    time: { ...time, completed: time.created },
    summary: true,
    finish: "stop",
  }
  return [
    toStoredMessage(request, [{ type: "compaction", auto: reason === "auto" }]),
    toStoredMessage(reply, [{ type: "text", text: summary }]),
  ]
}

export function replyToV1(message: V2.AssistantMessage, prompt: UserMessage, context: MessageContext): StoredMessage {
  const { id, agent, time, finish, error } = message
  const empty = replyTo({ ...prompt, agent, model: modelToV1(message.model) }, context)
  const info: AssistantMessage = {
    ...empty,
    id,
    time,
    cost: message.cost ?? empty.cost,
    tokens: tokensToV1(message.tokens ?? empty.tokens),
    ...(finish && { finish }),
    ...(error && { error: errorToV1(error) }),
  }
  const counts = { text: 0, reasoning: 0 }
  const parts = message.content.map((item): PartDraft => {
    if (item.type === "tool") return toolUseToV1(item, info, context)
    const partID = derivePartID(id, item.type + counts[item.type]++)
    return { id: partID, type: item.type, text: item.text, time: { start: time.created, end: time.completed } }
  })
  return toStoredMessage(info, [{ type: "step-start" }, ...parts, ...(finish ? [stepFinishPart(info)] : [])])
}

export function stepFinishPart({ id, finish = "stop", cost, tokens }: AssistantMessage): PartDraft {
  return { id: derivePartID(id, "end"), type: "step-finish", reason: finish, cost, tokens }
}

/** Returns no message for a compaction's request. A reply that ends its turn is followed by an `idle` message. */
export function messageToV2(message: StoredMessage): object[] {
  const { info, parts } = message
  const { id, time } = info
  const text = messageText(message)
  if (info.role === "user") {
    if (parts.some(({ type }) => type === "compaction")) return []
    const prompt = { id, time, text, metadata: promptMetadata(parts) }
    if (isSynthetic(parts)) return [{ ...prompt, type: "synthetic" }]
    return [{ ...prompt, type: "user", files: filesToV2(parts) }]
  }
  if (info.summary) return [{ id, time, type: "compaction", status: "completed", reason: "auto", summary: text }]

  const content = parts.flatMap((part): object[] => {
    if (part.type === "tool") return [toolPartToV2(part)]
    return part.type === "text" || part.type === "reasoning" ? [{ type: part.type, text: part.text }] : []
  })
  const { agent, finish, cost } = info
  const error = info.error && errorToV2(info.error)
  const tokens = tokensToV2(info.tokens)
  const reply = { id, time, type: "assistant", agent, model: modelToV2(info), content, finish, cost, tokens, error }
  const outcome = turnOutcome(message)
  if (!outcome) return [reply]
  const idle = { id: `${id}_idle`, time: { created: info.time.completed }, type: "idle", outcome }
  return [reply, outcome === "failed" ? { ...idle, error } : idle]
}

/** Returns how the turn ended, or nothing if this message does not end a turn. */
export function turnOutcome({ info, parts }: StoredMessage): "interrupted" | "failed" | "succeeded" | undefined {
  if (info.role !== "assistant" || !info.time.completed || info.summary) return undefined
  if (info.error) return info.error.name === "MessageAbortedError" ? "interrupted" : "failed"
  return parts.some(({ type }) => type === "tool") ? undefined : "succeeded"
}

export function toolUseToV1(
  use: V2.ToolUse,
  reply: { id: string; sessionID: string },
  context: MessageContext,
): Sdk.ToolPart {
  const { status, error, metadata } = use.state
  const call = context.toolNames.toV1(use.name, isRecord(use.state.input) ? use.state.input : {})
  const input = call.args as Record<string, unknown>
  const time = { start: use.time.created, end: use.time.completed ?? use.time.created }
  const ids = { sessionID: reply.sessionID, messageID: reply.id, id: derivePartID(reply.id, use.id), callID: use.id }
  const withState = (state: object) => ({ ...ids, type: "tool", tool: call.tool, state }) as Sdk.ToolPart
  if (status === "streaming") return withState({ status: "pending", input, raw: "" })
  if (status === "running") return withState({ status, input, metadata, time: { start: time.start } })
  if (status === "error") return withState({ status, input, metadata, time, error: error?.message })
  return withState({ status, input, time, ...toolResultToV1(use.state, call, context.worktree) })
}

function toolPartToV2({ callID, tool, state }: Sdk.ToolPart): object {
  const time: { start?: number; end?: number } | undefined = "time" in state ? state.time : undefined
  const metadata = ("metadata" in state && state.metadata) || {}
  return {
    type: "tool",
    id: callID,
    name: toVersion2.name(tool),
    executed: false,
    state: { ...toolOutcomeToV2(state), input: toVersion2.args(tool, state.input), metadata },
    time: { created: time?.start, completed: time?.end },
  }
}

function toolOutcomeToV2(state: Sdk.ToolState): object {
  if (state.status === "completed") return { status: "completed", content: contentToV2(state) }
  if (state.status === "error") return { status: "error", error: errorToV2(state.error) }
  return { status: "running" }
}
