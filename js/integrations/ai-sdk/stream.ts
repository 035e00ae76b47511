// A turn as the streams that `agent.stream` gives.
import { EventEmitter, on } from "node:events"
import type { TextStreamPart, ToolSet } from "ai"
import type { TurnEvent } from "../../../index.js"
import type { TurnStream } from "../../../types/ai-sdk.js"

export type StreamPart = TextStreamPart<ToolSet>

const RETRY: StreamPart = { type: "raw", rawValue: { type: "retry" } }

/** Joins the model's own parts with the turn's events. */
export class TurnFeed {
  readonly #emitter = new EventEmitter()
  /** A step goes on until its calls have ended, so the model's last part is held back. */
  #stepEnd: StreamPart | undefined

  addModelPart(part: StreamPart): void {
    if (part.type === "finish-step") this.#stepEnd = part
    // The turn announces the calls, and is longer than one request's stream.
    else if (!["start", "finish", "tool-call", "tool-error", "error", "abort"].includes(part.type)) this.#push(part)
  }

  addEvent(event: TurnEvent): void {
    if (event.type === "retry") this.#push(RETRY)
    if (event.type === "step-end" && this.#stepEnd) this.#push(this.#stepEnd)
    if (!("call" in event)) return
    const call = {
      toolCallId: event.call.id,
      toolName: event.call.name,
      input: event.call.input,
      dynamic: true as const,
    }
    if (event.type === "tool-call") this.#push({ type: event.type, ...call })
    if (event.type === "tool-result") this.#push({ type: event.type, ...call, output: event.output })
    if (event.type === "tool-error") this.#push({ type: event.type, ...call, error: event.error })
  }

  streams(result: Promise<unknown>): Pick<TurnStream, "fullStream" | "textStream"> {
    const end = (): boolean => this.#emitter.emit("end")
    result.then(end, end)
    return { fullStream: this.#read(result), textStream: textWithoutRepeats(this.#read(result)) }
  }

  #push(part: StreamPart): void {
    this.#emitter.emit("part", part)
  }

  /** Listens from now on, so that a reader who comes late misses nothing. */
  #read(result: Promise<unknown>): AsyncIterable<StreamPart> {
    const parts = on(this.#emitter, "part", { close: ["end"] }) as AsyncIterable<[StreamPart]>
    return (async function* () {
      for await (const [part] of parts) yield part
      await result
    })()
  }
}

/** Plain text cannot be taken back. A retry skips what was shown, or starts a paragraph if it says something else. */
async function* textWithoutRepeats(parts: AsyncIterable<StreamPart>): AsyncIterable<string> {
  let shownText = ""
  /** The text of a new attempt, while it is no longer than what was shown. */
  let retryText: string | undefined
  for await (const part of parts) {
    if (part === RETRY && shownText !== "") retryText = ""
    if (part.type === "finish-step") {
      shownText = ""
      retryText = undefined
    }
    if (part.type !== "text-delta") continue
    if (retryText === undefined) {
      shownText += part.text
      yield part.text
      continue
    }
    retryText += part.text
    if (shownText.startsWith(retryText)) continue
    yield retryText.startsWith(shownText) ? retryText.slice(shownText.length) : `\n\n${retryText}`
    shownText = retryText
    retryText = undefined
  }
}
