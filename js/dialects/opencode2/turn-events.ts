// Translates the events of one session's turn from version 1's to version 2's.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { Event } from "../../../index.js"
import { toVersion2 } from "../../formats/opencode2/names.ts"
import { modelToV2 } from "../../formats/opencode2/agents.ts"
import { errorToV2 } from "../../formats/opencode2/errors.ts"
import { tokensToV2 } from "../../formats/opencode2/sessions.ts"
import { contentToV2 } from "../../formats/opencode2/tool-results.ts"

export type TypeAndData = [type: string, data: object]

/** Version 1 sends the whole part at each change, and version 2 says what changed, so this class tracks state. */
export class Turn {
  /** Undefined if the subscription began in the middle of the turn. */
  #isBusy: boolean | undefined
  #error: Sdk.AssistantMessage["error"]
  #reply: Sdk.AssistantMessage | undefined
  #promptID: string | undefined
  /** The prompts that no step has seen yet. */
  readonly #inbox = new Set<string>()
  #step: "streaming" | "streamed" | undefined
  #compaction: { reason: string; text: string } | undefined
  /** By part id, each started part's index among the parts of its type in its message. */
  readonly #startedParts = new Map<string, { type: string; ordinal: number }>()
  #partCountsByType: Record<string, number> = {}

  translate(event: Event): TypeAndData[] {
    switch (event.type) {
      case "message.updated":
        if (event.properties.info.role === "assistant") this.#reply = event.properties.info
        else this.#promptID = event.properties.info.id
        return []
      case "message.part.updated":
        return this.#translatePart(event.properties.part)
      case "message.part.delta": {
        const { partID, messageID: assistantMessageID, delta } = event.properties
        const part = this.#startedParts.get(partID)
        return part ? [[`session.${part.type}.delta`, { assistantMessageID, ordinal: part.ordinal, delta }]] : []
      }
      case "session.error": {
        const { error } = event.properties
        this.#error = error
        const step = { assistantMessageID: this.#reply?.id }
        return this.#step && error ? [["session.step.failed", { ...step, error: errorToV2(error) }]] : []
      }
      case "session.compacted":
        return [["session.compaction.ended", { reason: "manual", text: "", ...this.#compaction }]]
      case "session.status": {
        const { status } = event.properties
        const events = this.#translateStatus(status.type !== "idle")
        if (status.type !== "retry") return events
        // Version 1 counts the retries, and version 2 the attempts.
        const next = { attempt: status.attempt + 1, at: status.next, error: errorToV2(status.message) }
        return [...events, ["session.retry.scheduled", { assistantMessageID: this.#reply?.id, ...next }]]
      }
      default:
        return []
    }
  }

  #translateStatus(isBusy: boolean): TypeAndData[] {
    if (isBusy === this.#isBusy) return []
    this.#isBusy = isBusy
    if (isBusy) return [["session.execution.started", {}]]
    if (this.#error?.name === "MessageAbortedError") return [["session.execution.interrupted", { reason: "user" }]]
    return [
      this.#error
        ? ["session.execution.failed", { error: errorToV2(this.#error) }]
        : ["session.execution.succeeded", {}],
    ]
  }

  #translatePromptPart(part: Sdk.Part): TypeAndData[] {
    if (part.type === "compaction") {
      this.#compaction = { reason: part.auto ? "auto" : "manual", text: "" }
      return [["session.compaction.started", { reason: this.#compaction.reason }]]
    }
    if (part.type !== "text" || this.#inbox.has(part.messageID)) return []
    this.#inbox.add(part.messageID)
    const payload = { text: part.text, metadata: part.metadata }
    const item = { type: part.synthetic ? "synthetic" : "user", payload, delivery: "steer" }
    return [["session.inbox.enqueued", { inboxID: part.messageID, item }]]
  }

  #translatePart(part: Sdk.Part): TypeAndData[] {
    const reply = this.#reply
    const step = { assistantMessageID: part.messageID }
    if (part.messageID === this.#promptID && part.type !== "tool") return this.#translatePromptPart(part)
    // A compaction's summary raises no step events.
    if (part.messageID === reply?.id && reply.summary) {
      if (part.type === "text" && this.#compaction) this.#compaction.text = part.text
      return []
    }
    const isNew = !this.#startedParts.has(part.id)
    if (part.type === "step-start") this.#partCountsByType = {}
    if (isNew) {
      const ordinal = (this.#partCountsByType[part.type] ?? -1) + 1
      this.#partCountsByType[part.type] = ordinal
      this.#startedParts.set(part.id, { type: part.type, ordinal })
    }
    switch (part.type) {
      case "step-start": {
        const delivered = Array.from(this.#inbox, (inboxID): TypeAndData => ["session.inbox.delivered", { inboxID }])
        const agentAndModel = reply && { agent: reply.agent, model: modelToV2(reply) }
        this.#inbox.clear()
        this.#step = "streaming"
        return [...delivered, ["session.step.started", { ...step, ...agentAndModel, started: Date.now() }]]
      }
      case "step-finish": {
        const streamed = this.#endStream(part.messageID)
        const ended = { ...step, finish: part.reason, cost: part.cost, tokens: tokensToV2(part.tokens) }
        this.#step = undefined
        return [...streamed, ["session.step.ended", ended]]
      }
      case "text":
      case "reasoning": {
        const position = { ...step, ordinal: this.#startedParts.get(part.id)!.ordinal }
        const ended: TypeAndData[] = part.time?.end
          ? [[`session.${part.type}.ended`, { ...position, text: part.text }]]
          : []
        return isNew ? [[`session.${part.type}.started`, position], ...ended] : ended
      }
      default:
        return part.type === "tool" ? this.#translateToolPart(part, isNew) : []
    }
  }

  #endStream(assistantMessageID: string): TypeAndData[] {
    if (this.#step !== "streaming") return []
    this.#step = "streamed"
    return [["session.step.streamed", { assistantMessageID }]]
  }

  #translateToolPart({ id: partID, messageID, callID: id, tool, state }: Sdk.ToolPart, isNew: boolean): TypeAndData[] {
    const call = { assistantMessageID: messageID, id }
    const input = toVersion2.args(tool, state.input)
    const startedPart = this.#startedParts.get(partID)!
    const events: TypeAndData[] = []
    if (isNew) {
      events.push(["session.tool.input.started", { ...call, name: toVersion2.name(tool) }])
      events.push(["session.tool.input.ended", { ...call, text: JSON.stringify(input) }])
      events.push(["session.tool.called", { ...call, input, executed: false }])
    }
    // A finished part is stored again when its signature is added.
    if (startedPart.type === "ended") return events
    if (!isNew || state.status === "error") events.push(...this.#endStream(messageID))
    if (state.status === "running" && state.metadata)
      events.push(["session.tool.progress", { ...call, metadata: state.metadata }])
    if (state.status === "error")
      events.push(["session.tool.failed", { ...call, error: errorToV2(state.error), executed: false }])
    if (state.status === "completed")
      events.push([
        "session.tool.success",
        { ...call, content: contentToV2(state), metadata: state.metadata, executed: false },
      ])
    if (state.status === "error" || state.status === "completed") startedPart.type = "ended"
    return events
  }
}
