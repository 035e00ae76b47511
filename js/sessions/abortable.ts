// Runs the embedding program's code in a session, and ends it on an abort even if the code ignores the signal.
import { setImmediate as nextTask } from "node:timers/promises"
import type { Awaitable, Part } from "../../index.js"
import { unlessAborted } from "../lib/abort.ts"
import { completed, isOpenCall } from "../formats/messages.ts"
import { isWaiting } from "../formats/waiting-calls.ts"
import { toMessageError } from "./errors.ts"
import type { Ticket } from "./runner.ts"
import type { Store } from "./store.ts"
import { runAs, Work } from "./work.ts"

export async function runAbortable<Result>(
  store: Store,
  sessionID: string,
  ticket: Ticket,
  run: () => Awaitable<Result>,
): Promise<Result> {
  const work = new Work(store, sessionID, ticket)
  try {
    return await unlessAborted(ticket.abort, Promise.resolve(runAs(work, run)))
  } finally {
    if (ticket.abort.aborted) {
      // Code that heeds the signal gets a moment to store what it has, such as the text so far.
      await nextTask()
      work.isOver = true
      if (!ticket.isSessionRemoved) runAs(undefined, () => closeReplies(store, work))
    }
  }
}

/** Marks the work's open replies and calls as aborted, since it can no longer end them itself. */
function closeReplies(store: Store, { sessionID, replyIDs, ticket }: Work): void {
  if (store.needsLoading(sessionID)) return
  for (const id of replyIDs) {
    const message = store.message(sessionID, id)
    if (message?.info.role !== "assistant") continue
    const calls = message.parts.filter((part) => isOpenCall(part) && !isWaiting(part))
    for (const call of calls) store.putPart(abortedCall(call))
    if (calls.length > 0 || !message.info.time.completed)
      store.putMessage(completed({ error: toMessageError(undefined, ticket.abort), ...message.info }))
  }
}

function abortedCall(part: Part): Part {
  if (part.type !== "tool") return part
  const end = Date.now()
  const running = part.state.status === "running" ? part.state : undefined
  const time = { start: running?.time.start ?? end, end }
  const metadata = running?.metadata && { metadata: running.metadata }
  return {
    ...part,
    state: { status: "error", input: part.state.input, error: "The call was aborted.", ...metadata, time },
  }
}
