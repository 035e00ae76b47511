// The events of one session's turn.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { Event } from "../../../index.js"
import { toVersion2 } from "../../formats/opencode2/names.ts"
import { modelToV2 } from "../../formats/opencode2/agents.ts"
import { errorToV2 } from "../../formats/opencode2/errors.ts"
import { tokensToV2 } from "../../formats/opencode2/sessions.ts"
import { contentToV2 } from "../../formats/opencode2/tool-results.ts"

export type Built = [type: string, data: object]

/** Version 1 repeats a part at each change, and version 2 names the change. */
export class Turn {
  /** Unknown to a subscription that began within the turn. */
  #isBusy: boolean | undefined
  #error: Sdk.AssistantMessage["error"]
  #reply: Sdk.AssistantMessage | undefined
  #promptID: string | undefined
  /** The prompts that no step has seen yet. */
  readonly #inbox = new Set<string>()
  #step: "streaming" | "streamed" | undefined
  #compaction: { reason: string; text: string } | undefined
  /** By the id of each part that has begun, its place among those of its kind in its message. */
  readonly #begun = new Map<string, { type: string; ordinal: number }>()
  #counts: Record<string, number> = {}

  translate(event: Event): Built[] {
    switch (event.type) {
      case "message.updated":
        if (event.properties.info.role === "assistant") this.#reply = event.properties.info
        else this.#promptID = event.properties.info.id
        return []
      case "message.part.updated":
        return this.#ofPart(event.properties.part)
      case "message.part.delta": {
        const { partID, messageID: assistantMessageID, delta } = event.properties
        const part = this.#begun.get(partID)
        return part ? [[`session.${part.type}.delta`, { assistantMessageID, ordinal: part.ordinal, delta }]] : []
      }
      case "session.error": {
        const error = (this.#error = event.properties.error)
        const step = { assistantMessageID: this.#reply?.id }
        return this.#step && error ? [["session.step.failed", { ...step, error: errorToV2(error) }]] : []
      }
      case "session.compacted":
        return [["session.compaction.ended", { reason: "manual", text: "", ...this.#compaction }]]
      case "session.status": {
        const { status } = event.properties
        const built = this.#ofStatus(status.type !== "idle")
        if (status.type !== "retry") return built
        // Version 1 counts the retries, and version 2 the attempts.
        const next = { attempt: status.attempt + 1, at: status.next, error: errorToV2(status.message) }
        return [...built, ["session.retry.scheduled", { assistantMessageID: this.#reply?.id, ...next }]]
      }
      default:
        return []
    }
  }

  #ofStatus(isBusy: boolean): Built[] {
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

  #ofPrompt(part: Sdk.Part): Built[] {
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

  #ofPart(part: Sdk.Part): Built[] {
    const reply = this.#reply
    const step = { assistantMessageID: part.messageID }
    if (part.messageID === this.#promptID && part.type !== "tool") return this.#ofPrompt(part)
    // A summary is no step.
    if (part.messageID === reply?.id && reply.summary) {
      if (part.type === "text" && this.#compaction) this.#compaction.text = part.text
      return []
    }
    const isNew = !this.#begun.has(part.id)
    if (part.type === "step-start") this.#counts = {}
    if (isNew)
      this.#begun.set(part.id, {
        type: part.type,
        ordinal: (this.#counts[part.type] = (this.#counts[part.type] ?? -1) + 1),
      })
    switch (part.type) {
      case "step-start": {
        const delivered = Array.from(this.#inbox, (inboxID): Built => ["session.inbox.delivered", { inboxID }])
        const speaker = reply && { agent: reply.agent, model: modelToV2(reply) }
        this.#inbox.clear()
        this.#step = "streaming"
        return [...delivered, ["session.step.started", { ...step, ...speaker, started: Date.now() }]]
      }
      case "step-finish": {
        const streamed = this.#endStream(part.messageID)
        const ended = { ...step, finish: part.reason, cost: part.cost, tokens: tokensToV2(part.tokens) }
        this.#step = undefined
        return [...streamed, ["session.step.ended", ended]]
      }
      case "text":
      case "reasoning": {
        const place = { ...step, ordinal: this.#begun.get(part.id)!.ordinal }
        const ended: Built[] = part.time?.end ? [[`session.${part.type}.ended`, { ...place, text: part.text }]] : []
        return isNew ? [[`session.${part.type}.started`, place], ...ended] : ended
      }
      default:
        return part.type === "tool" ? this.#ofCall(part, isNew) : []
    }
  }

  #endStream(assistantMessageID: string): Built[] {
    if (this.#step !== "streaming") return []
    this.#step = "streamed"
    return [["session.step.streamed", { assistantMessageID }]]
  }

  #ofCall({ id: partID, messageID, callID: id, tool, state }: Sdk.ToolPart, isNew: boolean): Built[] {
    const call = { assistantMessageID: messageID, id }
    const input = toVersion2.args(tool, state.input)
    const begun = this.#begun.get(partID)!
    const built: Built[] = []
    if (isNew) {
      built.push(["session.tool.input.started", { ...call, name: toVersion2.name(tool) }])
      built.push(["session.tool.input.ended", { ...call, text: JSON.stringify(input) }])
      built.push(["session.tool.called", { ...call, input, executed: false }])
    }
    // A finished part is stored again when its signature is added.
    if (begun.type === "ended") return built
    if (!isNew || state.status === "error") built.push(...this.#endStream(messageID))
    if (state.status === "running" && state.metadata)
      built.push(["session.tool.progress", { ...call, metadata: state.metadata }])
    if (state.status === "error")
      built.push(["session.tool.failed", { ...call, error: errorToV2(state.error), executed: false }])
    if (state.status === "completed")
      built.push([
        "session.tool.success",
        { ...call, content: contentToV2(state), metadata: state.metadata, executed: false },
      ])
    if (state.status === "error" || state.status === "completed") begun.type = "ended"
    return built
  }
}
