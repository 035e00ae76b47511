// Stores a tool call as a message part, and updates it when the call starts, reports progress and ends.
import type { CallContext, Part, Sessions, ToolCallContext, ToolOutput } from "../../index.js"
import type * as Sdk from "@opencode-ai/sdk/v2"
import { describeThrown, HostError } from "../diagnostics/error.ts"
import { createId } from "../formats/id.ts"
import { findFirst } from "../formats/messages.ts"
import { CallPaused } from "../formats/waiting-calls.ts"
import { isRecord } from "../lib/plain.ts"
import { isOffered } from "../sessions/switches.ts"

export interface Progress {
  title?: string
  metadata?: object
}

export type PartStore = Pick<Sessions, "putPart" | "newestFirst" | "get" | "message"> & {
  latestAgent(sessionID: string): string | undefined
}

type Ids = Pick<ToolCallContext, "sessionID" | "messageID" | "callID">

/** The call that the session's last reply asked for, if that reply was stored before its tools ran. */
export function pendingCall(
  store: PartStore,
  tool: string,
  { sessionID, messageID, callID }: CallContext,
): { part: Sdk.ToolPart; agent: string } | undefined {
  if (!sessionID) return undefined
  const reply = messageID
    ? store.message(sessionID, messageID)
    : findFirst(store.newestFirst(sessionID), ({ info }) => info.role === "assistant")
  if (reply?.info.role !== "assistant") return undefined
  const calls = reply.parts
    .filter((each) => each.type === "tool")
    .filter((each) => (callID ? each.callID === callID : each.tool === tool))
  const inState = (status: string) => calls.find(({ state }) => state.status === status)
  // A framework may try a refused call again, which must not put it under the default agent's rules.
  const part = inState("pending") ?? (callID ? inState("error") : undefined)
  return part && { part, agent: reply.info.agent }
}

/** A model may call a tool that it was not offered. */
export function isSwitchedOff(store: PartStore, id: string, { sessionID, messageID }: Part): boolean {
  const reply = store.message(sessionID, messageID)?.info
  const prompt = reply?.role === "assistant" ? store.message(sessionID, reply.parentID)?.info : undefined
  return !isOffered(store.get(sessionID), prompt?.role === "user" ? prompt : {})({ id })
}

/** Help about `onPermission` is for the embedding program's developer, so the model does not get it. */
function describeForModel(error: unknown): string {
  const isUnanswered = error instanceof HostError && error.code === "permission-unanswered"
  if (isUnanswered && error.diagnostic.help?.includes("onPermission")) return error.diagnostic.message
  return describeThrown(error)
}

export class ToolPart {
  input: object
  /** What the tool has said through `context.metadata`. */
  readonly reported: Progress = {}
  readonly #store: PartStore
  readonly #part: Ids & { id: string; type: "tool"; tool: string }
  readonly #start = Date.now()
  hasEnded = false

  constructor(store: PartStore, tool: string, { sessionID, messageID, callID }: Ids, input: unknown, pending?: Part) {
    this.#store = store
    this.#part = { id: createId("prt"), ...pending, sessionID, messageID, type: "tool", callID, tool }
    this.input = isRecord(input) ? input : {}
    this.progress()
  }

  progress({ title, metadata }: Progress = {}): void {
    if (title !== undefined) this.reported.title = title
    if (metadata) this.reported.metadata = { ...this.reported.metadata, ...metadata }
    if (!this.hasEnded) this.#publish({ status: "running", ...this.reported, time: { start: this.#start } })
  }

  complete(result: ToolOutput): ToolOutput {
    const { sessionID, messageID } = this.#part
    const attachments = result.attachments?.map((file) => ({ id: createId("prt"), sessionID, messageID, ...file }))
    this.#end({ status: "completed", ...result, ...(attachments && { attachments }) })
    return result
  }

  fail(error: unknown): void {
    // The turn has stored the call as waiting.
    if (error instanceof CallPaused) this.hasEnded = true
    const { metadata } = this.reported
    this.#end({ status: "error", error: describeForModel(error), ...(metadata && { metadata }) })
  }

  #end(state: object): void {
    if (this.hasEnded) return
    this.hasEnded = true
    this.#publish({ ...state, time: { start: this.#start, end: Date.now() } })
  }

  #publish(state: object): void {
    this.#store.putPart({ ...this.#part, state: { ...state, input: { ...this.input } } } as Part)
  }
}
