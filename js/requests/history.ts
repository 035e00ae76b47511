// Selects the messages of a session that go into a request, and runs the history hook on them.
import type { ModelMessage, Part, Sessions, StoredMessage, UserMessage } from "../../index.js"
import { withTextFilesRead } from "../formats/files.ts"
import type { ModelName } from "../formats/messages.ts"
import { toModelMessages } from "../formats/model-messages.ts"
import type { Trigger } from "../hooks/chains.ts"
import { deepCopy } from "../lib/plain.ts"

export const HISTORY_HOOK = "experimental.chat.messages.transform"

/** A request's messages, in the two forms that it may need. Each is made only when asked for. */
export interface History {
  /** The caller's messages, if it keeps its own. */
  sources?: ModelMessage[]
  /** The user message that the request answers. */
  prompt: UserMessage | undefined
  /** The stored message that the caller's history ends in. */
  lastID?: string
  /** The messages in their stored form, for the hooks. */
  stored(): StoredMessage[]
  forModel(): ModelMessage[]
}

/** The history of a caller that keeps none. */
export function sessionHistory(sessions: Pick<Sessions, "newestFirst">, sessionID: string, model: ModelName): History {
  const live = liveMessages(sessions, sessionID).map((message, index, all) =>
    withUnrunSubtasks(message, all[index + 1]),
  )
  return {
    prompt: live.map(({ info }) => info).findLast((info) => info.role === "user"),
    stored: () => live,
    forModel: () => toModelMessages(live, model),
  }
}

/** A turn hands a subagent's command to `task`. A caller's own loop does not, so the model gets the command's text. */
function withUnrunSubtasks(message: StoredMessage, next: StoredMessage | undefined): StoredMessage {
  if (!message.parts.some((part) => part.type === "subtask")) return message
  if (next?.parts[0]?.type === "tool") return message
  const parts = message.parts.map((part): Part => {
    if (part.type !== "subtask") return part
    const text = `This is meant for the subagent ${JSON.stringify(part.agent)}:\n\n${part.prompt}`
    return { id: part.id, sessionID: part.sessionID, messageID: part.messageID, type: "text", text }
  })
  return { ...message, parts }
}

export function isSummary({ info }: StoredMessage): boolean {
  return info.role === "assistant" && info.summary === true && info.finish !== undefined && !info.error
}

export function isCompaction({ parts }: StoredMessage): boolean {
  return parts.some((part) => part.type === "compaction")
}

/** What is left after the last compaction, without replies that have not begun or compactions that failed. */
export function liveMessages(sessions: Pick<Sessions, "newestFirst">, sessionID: string): StoredMessage[] {
  const live: StoredMessage[] = []
  let compactionID: string | undefined
  for (const message of sessions.newestFirst(sessionID)) {
    const { info, parts } = message
    if (info.id === compactionID) return [...live, message].reverse()
    const isOrdinary = info.role === "user" ? !isCompaction(message) : parts.length > 0 && !info.summary
    if (isOrdinary) live.push(message)
    else if (info.role === "assistant" && compactionID === undefined && isSummary(message)) {
      live.push(message)
      compactionID = info.parentID
    }
  }
  return live.reverse()
}

/** The hooks get a copy: what they change is for one request. */
export async function transformMessages(host: { trigger: Trigger }, stored: StoredMessage[]): Promise<StoredMessage[]> {
  const messages = stored.map(({ info, parts }) => ({
    info: deepCopy(info),
    parts: parts.map((part) => withTextFilesRead(deepCopy(part))),
  }))
  return (await host.trigger(HISTORY_HOOK, {}, { messages })).messages
}
