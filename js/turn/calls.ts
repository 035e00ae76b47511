// Runs the tool calls of a stored reply. Each ends as a result, as an error that the model reads, or waiting for a person.
import type { AssistantMessage, ToolPart } from "@opencode-ai/sdk/v2"
import type { Need, ToolOutput, TurnCall } from "../../index.js"
import { describeThrown } from "../diagnostics/error.ts"
import { isOpenCall } from "../formats/messages.ts"
import { UNOFFERED } from "../formats/tool-names.ts"
import { CallPaused, type Pause, questionKey, type WaitingCall } from "../formats/waiting-calls.ts"
import { readAnswer, rejectionError } from "../permissions/index.ts"
import type { CallInTurn, Replies, TurnContext } from "./types.ts"

export interface CallOptions extends Partial<Pick<CallInTurn, "needs" | "approvals" | "resumes">> {
  /** The error for a tool that the request did not offer. A hook may still mend its name. */
  notOfferedError?: unknown
}

/** As in OpenCode, the third identical call in a row needs the permission `doom_loop`. */
const REPEATS_TO_ASK = 3

export class RepeatedCalls {
  #last: string | undefined
  #count = 0

  /** Counts the call, and returns the permissions that it requires if it is a repeat. */
  record({ tool, state: { input } }: ToolPart): Need[] {
    const key = JSON.stringify([tool, input])
    this.#count = key === this.#last ? this.#count + 1 : 1
    this.#last = key
    if (this.#count < REPEATS_TO_ASK) return []
    return [{ permission: "doom_loop", patterns: [tool], always: [tool], metadata: { tool, input } }]
  }
}

export function toTurnCall({ callID, tool, state }: ToolPart): TurnCall {
  return { id: callID, name: tool, input: state.input }
}

/** `part` is stored as pending. */
export async function runCall(
  turn: TurnContext,
  reply: AssistantMessage,
  part: ToolPart,
  { needs = [], approvals = [], resumes, notOfferedError }: CallOptions = {},
): Promise<void> {
  const { host, sessions, turnCalls } = turn.services
  const { sessionID, messageID, callID } = part
  const pausing = new AbortController()
  const running: CallInTurn = {
    driver: turn.driver,
    needs,
    approvals,
    resumes,
    pause(requests, childID) {
      if (pausing.signal.aborted) return
      pausing.abort(new CallPaused())
      const waiting: WaitingCall = { ...part, pause: { requests, approvals, childID } }
      sessions.putPart(waiting)
    },
  }
  const abort = AbortSignal.any([turn.signal, pausing.signal])
  const context = { sessionID, messageID, callID, agent: reply.agent, abort }
  const marked = notOfferedError === undefined ? context : { ...context, [UNOFFERED]: { error: notOfferedError } }
  let output: ToolOutput
  try {
    output = await turnCalls.during(part, running, () => host.callTool(part.tool, part.state.input, marked))
  } catch (error) {
    if (!abort.aborted) failCall(turn, part, error)
    return
  }
  // If the caller's listener throws, that fails the turn and not the call, which has succeeded.
  turn.show({ type: "tool-result", call: toTurnCall(part), output })
}

/** The model reads the error as the call's result. */
export function failCall(turn: TurnContext, part: ToolPart, error: unknown): void {
  const { sessions } = turn.services
  const stored = sessions.message(part.sessionID, part.messageID)?.parts.find(({ id }) => id === part.id)
  if (stored && isOpenCall(stored)) {
    const time = { start: Date.now(), end: Date.now() }
    sessions.putPart({
      ...part,
      state: { status: "error", input: part.state.input, error: describeThrown(error), time },
    })
  }
  turn.show({ type: "tool-error", call: toTurnCall(part), error })
}

/** Runs or rejects a waiting call, if `replies` answers it. A call with no question of its own is tried again. */
export async function resumeCall(
  turn: TurnContext,
  reply: AssistantMessage,
  { pause, ...part }: WaitingCall,
  replies: Replies,
): Promise<void> {
  const { sessions } = turn.services
  const answered = pause.requests.filter(({ id }) => Object.hasOwn(replies, id))
  const [request] = answered
  if (!request && pause.requests.length > 0) return
  const approvals = [...pause.approvals]
  const own = Object.fromEntries(answered.map(({ id }) => [id, replies[id]!]))
  const resumes = pause.childID === undefined ? undefined : { childID: pause.childID, replies: own }
  if (request && !resumes) {
    const answer = readAnswer(replies[request.id]!)
    announceReply(turn, request, answer.reply)
    if (answer.reply === "reject") return failCall(turn, part, rejectionError(request, answer.message))
    approvals.push({ key: questionKey(request), reply: answer.reply })
  }
  // The question leaves the database before the tool starts, so no crash or second answer can run it twice.
  sessions.putPart(part)
  await sessions.flush(part.sessionID)
  await runCall(turn, reply, part, { approvals, resumes })
}

/** For a user who sends a new prompt instead of an answer. */
export function cancelCall(turn: TurnContext, { pause, ...part }: WaitingCall): void {
  for (const request of pause.requests) announceReply(turn, request, "reject")
  const error = new Error("The tool was not run. The user sent a new prompt instead of approving it.")
  failCall({ ...turn, show() {} }, part, error)
}

function announceReply(
  turn: TurnContext,
  { id: requestID, sessionID }: Pause["requests"][number],
  reply: string,
): void {
  turn.services.emit({ type: "permission.replied", properties: { sessionID, requestID, reply } })
}
