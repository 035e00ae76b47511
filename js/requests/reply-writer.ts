// Stores one reply of a model as it arrives. Every way to drive a model writes its replies through this class.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { ModelPart, Part, Tokens } from "../../index.js"
import { partToDraft } from "../formats/drafts.ts"
import type { Emit } from "../formats/events.ts"
import { createId } from "../formats/id.ts"
import type { Trigger } from "../hooks/chains.ts"
import { textCompleteInput } from "../hooks/inputs.ts"
import { onAbort } from "../lib/abort.ts"
import { costOf } from "../providers/describe.ts"
import type { SessionService } from "../sessions/index.ts"
import { runAs, type Work } from "../sessions/work.ts"

export interface WriterDeps {
  sessions: SessionService
  emit: Emit
  trigger: Trigger
  /** The id of the tool that a model meant. */
  toolNamed(called: string): string
}

type StreamedPart = Sdk.TextPart | Sdk.ReasoningPart

export class ReplyWriter {
  /** The id of each part whose text a hook has changed, by the text that the model wrote. */
  readonly editedTexts: Map<string, string> = new Map()
  readonly #deps: WriterDeps
  readonly #ids: { sessionID: string; messageID: string }
  readonly #signal: AbortSignal
  readonly #work: Work | undefined
  /** The parts that deltas have built. The store has each with empty text until it is complete. */
  #streamed: StreamedPart[] = []
  #stopListening: (() => void) | undefined
  #hasStarted = false

  /** The message must be stored already. */
  constructor(deps: WriterDeps, { sessionID, id }: Sdk.AssistantMessage, signal: AbortSignal) {
    this.#deps = deps
    this.#ids = { sessionID, messageID: id }
    this.#signal = signal
    this.#work = deps.sessions.currentWork(sessionID)
  }

  delta(type: StreamedPart["type"], text: string): void {
    if (text === "" || this.#signal.aborted) return
    this.#start()
    // The store refuses an aborted turn's writes one task later, which may be before the model's client gives up.
    this.#stopListening ??= onAbort(this.#signal, () => runAs(this.#work, () => this.keepStreamed()))
    const last = this.#streamed.at(-1)
    const part: StreamedPart =
      last?.type === type ? last : { ...this.#ids, id: createId("prt"), type, text: "", time: { start: Date.now() } }
    if (part !== last) {
      this.#deps.sessions.putPart({ ...part })
      this.#streamed.push(part)
    }
    part.text += text
    this.#announce(part.id, text)
  }

  /** Stores what was said before an abort or a failure. */
  keepStreamed(): void {
    const { sessions } = this.#deps
    const streamed = this.#takeStreamed()
    if (!sessions.get(this.#ids.sessionID)) return
    for (const part of streamed) sessions.putPart({ ...part, time: { start: part.time?.start ?? 0, end: Date.now() } })
  }

  /** Removes what a failed attempt has streamed. */
  discard(): void {
    this.#remove(this.#takeStreamed())
  }

  /** Stores the whole reply in the place of what was streamed, and gives it as the hooks have left it. */
  async write(content: ModelPart[]): Promise<ModelPart[]> {
    this.#start()
    this.#takeStreamed()
    // The embedding program may have streamed with `putPart` instead of `delta`.
    const unfinishedParts = this.parts().filter((part) => part.type === "text" || part.type === "reasoning")
    const wasStreamed = unfinishedParts.length > 0
    const writtenParts: ModelPart[] = []
    for (const part of content) {
      const draft = partToDraft(part)
      if (draft.type === "opaque") {
        writtenParts.push(part)
        continue
      }
      // A part cannot be put before another, so the streamed ones are reused only while their order holds.
      if (unfinishedParts[0]?.type !== draft.type) this.#remove(unfinishedParts.splice(0))
      const streamedPart = unfinishedParts.shift()
      const partIDs = { ...this.#ids, id: streamedPart?.id ?? createId("prt") }
      const start = streamedPart?.time?.start ?? Date.now()
      if (draft.type === "text" && part.type === "text") {
        const openPart = { ...draft, ...partIDs, time: { start } }
        writtenParts.push({ ...part, text: await this.#completeText(openPart, wasStreamed) })
        continue
      }
      if (draft.type === "tool") draft.tool = this.#deps.toolNamed(draft.tool)
      if (draft.type === "reasoning") draft.time = { start, end: Date.now() }
      this.#deps.sessions.putPart({ ...draft, ...partIDs })
      writtenParts.push(part)
    }
    this.#remove(unfinishedParts)
    return writtenParts
  }

  /** Stores the step's last part, and returns the fields to set on the message. */
  finishStep(finish: string, tokens: Tokens, model: Sdk.Model): { finish: string; tokens: Tokens; cost: number } {
    const cost = costOf(tokens, model)
    this.#deps.sessions.putPart({ ...this.#ids, type: "step-finish", reason: finish, tokens, cost })
    return { finish, tokens, cost }
  }

  parts(): Part[] {
    return this.#deps.sessions.message(this.#ids.sessionID, this.#ids.messageID)?.parts ?? []
  }

  /** The text is stored only after the hook, so a text that a hook refuses is not kept. */
  async #completeText(part: Sdk.TextPart & { time: { start: number } }, wasStreamed: boolean): Promise<string> {
    const { sessions, trigger } = this.#deps
    if (!wasStreamed) {
      sessions.putPart({ ...part, text: "" })
      this.#announce(part.id, part.text)
    }
    const input = textCompleteInput(this.#ids, part.id)
    const { text } = await trigger("experimental.text.complete", input, { text: part.text })
    sessions.putPart({ ...part, text, time: { ...part.time, end: Date.now() } })
    if (text !== part.text) this.editedTexts.set(part.text, part.id)
    return text
  }

  #start(): void {
    if (!this.#hasStarted) this.#deps.sessions.putPart({ ...this.#ids, type: "step-start" })
    this.#hasStarted = true
  }

  #takeStreamed(): StreamedPart[] {
    this.#stopListening?.()
    this.#stopListening = undefined
    return this.#streamed.splice(0)
  }

  #remove(parts: Part[]): void {
    for (const { sessionID, messageID, id } of parts) this.#deps.sessions.removePart(sessionID, messageID, id)
  }

  #announce(partID: string, delta: string): void {
    const properties = { ...this.#ids, partID, field: "text", delta }
    runAs(undefined, () => this.#deps.emit({ type: "message.part.delta", properties }))
  }
}
