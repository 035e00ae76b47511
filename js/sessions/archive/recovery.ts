// Marks a turn as aborted after its process has died. The result depends only on stored data, so two replicas that
// find the same turn write the same changes.
import type { AssistantMessage, Part, Session, StoredMessage } from "../../../index.js"
import { replyTo } from "../../formats/messages.ts"
import type { OpenTurn } from "../memory.ts"

const CUT_OFF = "The turn was cut off before it ended."

/** Returns the messages to update, each with only its changed parts. */
export function abortTurn(session: Session, messages: StoredMessage[], turn: OpenTurn): StoredMessage[] {
  const { since, promptID } = turn
  const replies = messages.filter(
    (message): message is StoredMessage<AssistantMessage> => message.info.role === "assistant",
  )
  const lastReply = promptID === undefined ? undefined : replies.findLast(({ info }) => info.parentID === promptID)
  // An own loop does not lock its session, so another host may have taken its turn to the end.
  const wasEnded = turn.lock !== undefined && lastReply !== undefined && isFinal(lastReply)
  // The last reply may be complete, if the process died between two steps.
  const interrupted = replies.filter(
    (message) =>
      (message === lastReply && !wasEnded) || (message.info.time?.created >= since && !message.info.time.completed),
  )

  const prompt = messages.find(({ info }) => info.id === promptID)?.info
  if (prompt?.role === "user" && !lastReply) {
    const folders = { directory: session.directory, worktree: session.directory }
    interrupted.push({ info: { ...replyTo(prompt, folders), id: `${prompt.id}0`, time: prompt.time }, parts: [] })
  }

  const end = session.time.updated
  const error = { name: "MessageAbortedError", data: { message: CUT_OFF } } as const
  return interrupted.map(({ info, parts }) => ({
    info: { ...info, error: info.error ?? error, time: { completed: end, ...info.time } },
    parts: parts.flatMap((part) => abortCall(part, end)),
  }))
}

/** Whether a call has only the error that recovery gave it. Its real result may still arrive. */
export function wasInterrupted(part: Part): boolean {
  return part.type === "tool" && part.state.status === "error" && part.state.error === CUT_OFF
}

function isFinal({ info, parts }: StoredMessage<AssistantMessage>): boolean {
  return info.time.completed !== undefined && !parts.some(({ type }) => type === "tool")
}

function abortCall(part: Part, end: number): Part[] {
  if (part.type !== "tool" || part.state.status === "completed" || part.state.status === "error") return []
  const { input, metadata, time } = { metadata: undefined, time: { start: end }, ...part.state }
  const endedTime = { start: time.start, end: Math.max(time.start, end) }
  return [
    { ...part, state: { status: "error", input, error: CUT_OFF, ...(metadata && { metadata }), time: endedTime } },
  ]
}
