// Goes on with a turn that paused for a person, from what is stored. It may have paused in another process.
import type * as Sdk from "@opencode-ai/sdk/v2"
import { notFound } from "../diagnostics/refusal.ts"
import { completed, findFirst } from "../formats/messages.ts"
import { findWaitingCalls } from "../formats/waiting-calls.ts"
import { toMessageError } from "../sessions/errors.ts"
import { resumeCall } from "./calls.ts"
import { type LoopStart, runLoop } from "./loop.ts"
import type { Step } from "./step.ts"
import type { Replies, TurnContext, TurnServices } from "./types.ts"

/** Call it under the session's lock, so that of two callers with the same answer the second is refused. */
export function requireWaiting(services: TurnServices, sessionID: string, replies: Replies): void {
  const open = services.sessions.waiting(sessionID).map(({ id }) => id)
  const unknown = Object.keys(replies).find((id) => !open.includes(id))
  if (unknown === undefined) return
  const message = `The session ${JSON.stringify(sessionID)} has no waiting request ${JSON.stringify(unknown)}.`
  throw notFound(message, "It may have been answered already. `host.sessions.waiting` lists the open ones.")
}

export async function resume(turn: TurnContext, replies: Replies, steps: Step[]): Promise<void> {
  const { sessionID } = turn
  const { sessions } = turn.services
  const calls = findWaitingCalls(sessions.newestFirst(sessionID))
  const reply = calls[0] && sessions.message(sessionID, calls[0].messageID)?.info
  if (reply?.role !== "assistant") return
  const prompt = sessions.message(sessionID, reply.parentID)
  if (prompt?.info.role !== "user") throw notFound("The prompt of the waiting turn has been removed.")

  sessions.currentWork(sessionID)?.openPrompt(prompt.info.id)
  await Promise.all(calls.map((call) => resumeCall(turn, reply, call, replies)))
  turn.signal.throwIfAborted()
  if (sessions.waiting(sessionID).length > 0) return

  let stepsTaken = 0
  for (const { info } of sessions.newestFirst(sessionID)) {
    if (info.id === reply.parentID) break
    if (info.role === "assistant" && info.parentID === reply.parentID) stepsTaken++
  }
  // The paused step's agent may differ from the prompt's, if a plugin switched it.
  await runLoopToEnd(turn, {
    prompt: { info: { ...prompt.info, agent: reply.agent }, parts: prompt.parts },
    stepsTaken,
    steps,
  })
}

/** For a loop that `sessions.prompt` did not start, and whose last message it therefore does not complete. */
export async function runLoopToEnd(turn: TurnContext, start: LoopStart): Promise<void> {
  const { sessions } = turn.services
  const completeLast = (error?: Sdk.AssistantMessage["error"]): void => {
    const last = findFirst(sessions.newestFirst(turn.sessionID), ({ info }) => info.role === "assistant")?.info
    if (last?.role === "assistant" && !last.time.completed)
      sessions.putMessage(completed({ ...last, ...(error && { error }) }))
  }
  try {
    await runLoop(turn, start)
    completeLast()
  } catch (thrown) {
    completeLast(toMessageError(thrown, turn.signal))
    throw thrown
  }
}
