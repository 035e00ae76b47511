// Ties a tool call to the loop that the embedding program runs itself in the call's session.
import type { CallContext } from "../../index.js"
import { describeThrown } from "../diagnostics/error.ts"
import { findFirst } from "../formats/messages.ts"
import type { SessionService } from "./index.ts"

/** Returns a context whose signal also fires when the session is aborted. After that, a model's call throws. */
export function withLoopSignal(sessions: SessionService, context: CallContext, closed: AbortSignal): CallContext {
  const { sessionID, callID, abort = closed } = context
  if (sessionID === undefined || sessions.isRunning(sessionID)) return context
  if (callID !== undefined) sessions.ownLoops.throwIfInterrupted(sessionID)
  const signal = sessions.isInOwnLoop(sessionID) ? sessions.ownLoops.abortSignal(sessionID) : undefined
  return signal && !signal.aborted ? { ...context, abort: AbortSignal.any([abort, signal]) } : context
}

/** A call of an unknown tool fails before it has a part of its own. The model must still learn why. */
export function failPendingCall(sessions: SessionService, { sessionID, callID }: CallContext, error: unknown): void {
  if (sessionID === undefined || callID === undefined) return
  const reply = findFirst(sessions.newestFirst(sessionID), ({ info }) => info.role === "assistant")
  const call = reply?.parts.find(
    (part) => part.type === "tool" && part.callID === callID && part.state.status === "pending",
  )
  if (call?.type !== "tool") return
  const time = { start: Date.now(), end: Date.now() }
  sessions.putPart({ ...call, state: { status: "error", input: call.state.input, error: describeThrown(error), time } })
}
