// Runs `experimental.chat.messages.transform`. A request's messages are converted to version 1's stored messages for
// the hooks, and converted back afterwards.
import type { HookOutput, ModelMessage, ModelPart, StoredMessage, ToolContent, ToolResult } from "../../../index.js"
import type { Part, PartDraft } from "../../../index.js"
import { type Draft, type DraftPart, toDrafts, resultToText } from "../../formats/drafts.ts"
import { completed, replyTo } from "../../formats/messages.ts"
import { toModelMessages } from "../../formats/model-messages.ts"
import { modelToV1 } from "../../formats/opencode2/agents.ts"
import { toStoredMessage } from "../../formats/opencode2/messages.ts"
import type { ToolCall } from "../../formats/opencode2/names.ts"
import { partsToText } from "../../formats/opencode2/prompts.ts"
import { deepCopy, isRecord } from "../../lib/plain.ts"
import type { ModelRequest, RequestMessage } from "./api.ts"
import type { Bridge } from "./bridge.ts"
import { decodeAddedMedia } from "./media.ts"

export const HISTORY_HOOK = "experimental.chat.messages.transform"

export async function transformHistory(bridge: Bridge, request: ModelRequest): Promise<RequestMessage[]> {
  const { host, toolNames, mirror, sessions } = bridge
  const { sessionID } = request
  await Promise.all([mirror.settled(sessionID), mirror.editedTexts.load(sessionID)])
  const storedByID = new Map((await sessions.messages(sessionID))?.map((message) => [message.info.id, message]))
  const sources = renameTools(request.messages, (tool, args) => toolNames.toV1(tool, args))
  const prompt = mirror.lastPrompt(sessionID)
  const history = toDrafts(sources).map((draft) => {
    const id = sources[draft.origin]!.id ?? `${prompt.id}_${draft.origin}`
    const stored = storedByID.get(id)
    if (stored?.info.role === draft.role) return withStoredMetadata(draft, stored)
    const info = draft.role === "user" ? { ...prompt, id } : { ...completed(replyTo(prompt, host)), id }
    return withStoredMetadata(draft, { info, parts: [] })
  })
  // The published hook types describe the messages of an older SDK.
  const output = { messages: history } as HookOutput<typeof HISTORY_HOOK> & { messages: StoredMessage[] }
  const { messages } = await host.trigger(HISTORY_HOOK, {}, output)
  const transformed = toModelMessages(messages, modelToV1(request.model), sources)
  const withV2Names = renameTools(transformed, (tool, args) => toolNames.toV2(tool, args))
  return decodeAddedMedia(withV2Names, request.messages)
}

function renameTools(messages: RequestMessage[], rename: (tool: string, args?: unknown) => ToolCall): RequestMessage[] {
  function renamePart(part: ModelPart): ModelPart {
    if (part.type === "tool-result") return { ...part, name: rename(part.name).tool, result: errorAsText(part.result) }
    if (part.type !== "tool-call") return part
    const { tool: name, args: input } = rename(part.name, part.input)
    return { ...part, name, input }
  }
  return messages.map((message): ModelMessage => ({ ...message, content: message.content.map(renamePart) }))
}

/** OpenCode 2 gives a tool's failure as an object with the error and any earlier output. Version 1 has only text. */
function errorAsText(result: ToolResult): ToolResult {
  if (result.type !== "error" || !isRecord(result.value)) return result
  const { error, content = [] } = result.value
  if (!isRecord(error) || typeof error.message !== "string") return result
  const output = resultToText({ type: "content", value: content as ToolContent[] })
  return { type: "error", value: `${error.message}\n${output}`.trim() }
}

/** Adds the ids, times, titles and flags of the stored message to the content that the request has for it. */
function withStoredMetadata({ origin, carried, parts }: Draft, stored: StoredMessage): StoredMessage {
  const { info, parts: unmatched } = deepCopy(stored)
  const storedTexts = unmatched.filter((part) => part.type === "text")

  function merge(part: DraftPart): object[] {
    if (part.isView) return [part]
    // Version 2 has joined a prompt's texts into one. They are separated again, unless that text has been changed.
    if (part.type === "text" && info.role === "user")
      return partsToText(storedTexts) === part.text
        ? storedTexts.map((text) => ({ ...text, origin: part.origin }))
        : [part]
    const index = unmatched.findIndex((other) => other.type === part.type && callID(other) === callID(part))
    const [match] = index < 0 ? [] : unmatched.splice(index, 1)
    // The stored text wins, because it has the edits of the `experimental.text.complete` hooks.
    if (match?.type === "text") return [{ ...part, ...match }]
    if (match?.type !== "tool" || part.type !== "tool" || match.state.status !== "completed")
      return [{ ...match, ...part }]
    const { title, metadata, time } = match.state
    return [{ ...match, ...part, state: { ...part.state, title, metadata, time } }]
  }

  const merged = [...parts.flatMap(merge), ...unmatched.filter(({ type }) => type === "step-finish")]
  // `toModelMessages` reads `origin` and `carried` to restore what version 1 has no place for.
  return toStoredMessage({ ...info, origin, carried }, merged as PartDraft[])
}

function callID(part: Part | DraftPart): string | undefined {
  return part.type === "tool" ? part.callID : undefined
}
