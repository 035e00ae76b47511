// A call as OpenCode's tool part, published as `message.part.updated` when it starts, reports progress and ends.
import type { Host, ToolCallContext, ToolOutput } from "../../index.js"
import { describeThrown } from "../diagnostics.ts"
import { createId } from "../id.ts"
import { isRecord } from "./parameters.ts"

export interface Progress {
  title?: string
  metadata?: object
}

type Ids = Pick<ToolCallContext, "sessionID" | "messageID" | "callID">

export class ToolPart {
  input: object
  /** What the tool has said through `context.metadata`. */
  readonly reported: Progress = {}
  readonly #host: Host
  readonly #part: Ids & { id: string; type: "tool"; tool: string }
  readonly #start = Date.now()
  #ended = false

  constructor(host: Host, tool: string, { sessionID, messageID, callID }: Ids, input: unknown) {
    this.#host = host
    this.#part = { id: createId("prt"), sessionID, messageID, type: "tool", callID, tool }
    this.input = isRecord(input) ? input : {}
    this.progress()
  }

  progress({ title, metadata }: Progress = {}): void {
    if (title !== undefined) this.reported.title = title
    if (metadata) this.reported.metadata = { ...this.reported.metadata, ...metadata }
    if (!this.#ended) this.#publish({ status: "running", ...this.reported, time: { start: this.#start } })
  }

  complete(result: ToolOutput): ToolOutput {
    const { sessionID, messageID } = this.#part
    const attachments = result.attachments?.map((file) => ({ id: createId("prt"), sessionID, messageID, ...file }))
    this.#end({ status: "completed", ...result, ...(attachments && { attachments }) })
    return result
  }

  fail(error: unknown): void {
    const { metadata } = this.reported
    this.#end({ status: "error", error: describeThrown(error), ...(metadata && { metadata }) })
  }

  #end(state: object): void {
    this.#ended = true
    this.#publish({ ...state, time: { start: this.#start, end: Date.now() } })
  }

  #publish(state: object): void {
    const part = { ...this.#part, state: { ...state, input: { ...this.input } } }
    this.#host.emit({ type: "message.part.updated", properties: { sessionID: part.sessionID, part, time: Date.now() } })
  }
}
