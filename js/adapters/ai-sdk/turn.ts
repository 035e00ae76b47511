// Answers prompts: steps until the model stops calling tools, with a compaction when its context is full.
// The host has stored the prompt and keeps the session's status. One thing at a time runs in a session.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { Answer, Host, StoredMessage, ToolInfo, Turn } from "../../../index.js"
import { describeThrown } from "../../diagnostics.ts"
import { createId } from "../../id.ts"
import { isSwitchedOn, type Switch } from "../../policy.ts"
import { compact, isFull } from "./compaction.ts"
import { failure } from "./failure.ts"
import { liveMessages, textOf, toModelMessages, transformMessages } from "./history.ts"
import { chooseModel, type Setup } from "./models.ts"
import { Queue } from "./queue.ts"
import { findAgent } from "./request.ts"
import { assistantMessage, completed, type Run, runCall, runStep } from "./step.ts"
import { listTools } from "./task.ts"

const MAX_STEPS = 100
const LAST_STEP = "This is the last step of this turn. Call no tool. Say what is done and what is left."

export class Turns {
  readonly #setup: Setup
  readonly #queue = new Queue()
  /** The sessions that are being answered, each with whether a plugin has asked for a compaction meanwhile. */
  readonly #answering = new Map<string, { compact: boolean }>()
  /** The compactions that run outside a turn. */
  readonly #compacting = new Map<string, AbortController>()

  constructor(setup: Setup) {
    this.#setup = setup
  }

  /** Adds each step's message to `steps`. */
  answer(turn: Turn, show: Run["show"], steps: StoredMessage<Sdk.AssistantMessage>[] = []): Promise<Answer | void> {
    return this.#queue.run(turn.sessionID, turn.abort, async () => {
      const answered = earlierAnswer(this.#setup.host, turn)
      if (answered) return { parts: [{ type: "text", text: textOf(answered), ignored: true }], finish: "stop" }
      const wanted = { compact: false }
      this.#answering.set(turn.sessionID, wanted)
      try {
        return await this.#loop(turn.message, turn.reply, { abort: turn.abort, show }, wanted, steps)
      } finally {
        if (this.#answering.get(turn.sessionID) === wanted) this.#answering.delete(turn.sessionID)
      }
    })
  }

  async #loop(
    prompt: Turn["message"],
    first: Sdk.AssistantMessage,
    run: Run,
    wanted: { compact: boolean },
    steps: StoredMessage<Sdk.AssistantMessage>[],
  ): Promise<void> {
    const { host, options } = this.#setup
    let message = prompt.info
    if (message.format?.type === "json_schema") {
      throw failure(
        "format-unsupported",
        "The AI SDK adapter gives no structured output.",
        "Leave `format` out, and ask for JSON in the prompt.",
      )
    }
    const agent = findAgent(host, message.agent)
    const chosen = await chooseModel(this.#setup, message.model)
    let unused: Sdk.AssistantMessage | undefined = first
    const nextReply = (): Sdk.AssistantMessage => {
      run.abort.throwIfAborted()
      // After a compaction too, the parent is the prompt: that is how the host finds a turn's last message.
      const fresh = assistantMessage(host, prompt.info, agent.name, chosen)
      const reply = unused ? { ...unused, providerID: fresh.providerID, modelID: fresh.modelID } : fresh
      if (!unused) host.sessions.putMessage(reply)
      unused = undefined
      return reply
    }

    for (const part of prompt.parts) if (part.type === "subtask") await runSubtask(host, nextReply(), part, run)

    const limit = agent.steps ?? options.maxSteps ?? MAX_STEPS
    for (let count = 1, compacted = false; ; count++) {
      const last = count >= limit
      const reply = nextReply()
      const tools = (await listTools(host, agent.name)).filter((tool) => isOffered(host, tool, message))
      const messages = toModelMessages(await transformMessages(host, liveMessages(host, message.sessionID)), chosen)
      if (last && count > 1) messages.push({ role: "user", content: LAST_STEP })
      // Such as a queued prompt that another agent's turn has talked past.
      else if (messages.at(-1)?.role === "assistant")
        messages.push({ role: "user", content: textOf(prompt) || "Go on." })
      const system = [agent.prompt ?? options.system, host.skillsPrompt({ agent: agent.name }), message.system]
      const step = await runStep(
        host,
        { ...chosen, agent, message, reply, system, settings: options.settings, messages, tools, last },
        run,
      )
      steps.push(step)

      const done = last || !step.parts.some((part) => part.type === "tool")
      // A context that is full straight after a compaction would be full after the next one too.
      const full: boolean = isFull(host, step.info, chosen) && !(compacted && done)
      compacted = full || wanted.compact
      if (done && !compacted) return
      host.sessions.putMessage(step.info)
      if (!compacted) continue
      const { next } = await compact(this.#setup, message, !last && (full || !done), run)
      wanted.compact = false
      if (!next) return
      message = next
    }
  }

  /** For a plugin, which may be asking from a hook of the very turn that a compaction would wait for. */
  async requestCompaction(sessionID: string, auto = false): Promise<void> {
    const wanted = this.#answering.get(sessionID)
    if (wanted) wanted.compact = true
    else if (!this.#compacting.has(sessionID)) await this.compact(sessionID, auto)
  }

  compact(sessionID: string, auto = false): Promise<string> {
    const { host } = this.#setup
    const controller = new AbortController()
    const run = { abort: controller.signal, show() {} }
    return this.#queue.run(sessionID, run.abort, async () => {
      const after = host.sessions.messages(sessionID).findLast(({ info }) => info.role === "user")?.info
      if (after?.role !== "user") {
        throw failure(
          "session-empty",
          `The session ${JSON.stringify(sessionID)} has nothing to compact.`,
          "Use the `sessionID` of an earlier turn.",
        )
      }
      this.#compacting.set(sessionID, controller)
      try {
        const { summary, next } = await compact(this.#setup, after, auto, run)
        if (next) {
          const reply = assistantMessage(host, next, next.agent, await chooseModel(this.#setup, next.model))
          host.sessions.putMessage(reply)
          const steps: StoredMessage<Sdk.AssistantMessage>[] = []
          await this.#loop({ info: next, parts: [] }, reply, run, { compact: false }, steps)
          host.sessions.putMessage(steps.at(-1)!.info)
        }
        return summary
      } catch (thrown) {
        const name = run.abort.aborted ? "MessageAbortedError" : "UnknownError"
        host.emit({
          type: "session.error",
          properties: { sessionID, error: { name, data: { message: describeThrown(thrown) } } },
        })
        throw thrown
      } finally {
        this.#compacting.delete(sessionID)
        if (host.sessions.get(sessionID) && this.#queue.length(sessionID) <= 1)
          host.sessions.setStatus(sessionID, { type: "idle" })
      }
    })
  }

  /** Ends a session's compaction, or all of them. The host ends turns. */
  abort(sessionID?: string): void {
    for (const [id, controller] of this.#compacting) if (id === (sessionID ?? id)) controller.abort()
  }
}

/** As in OpenCode, a prompt that arrives during a turn is seen by its next step, and is not answered twice. */
function earlierAnswer(host: Host, { sessionID, message, agent }: Turn): StoredMessage | undefined {
  const messages = host.sessions.messages(sessionID)
  const later = messages.slice(messages.findIndex(({ info }) => info.id === message.info.id))
  if (message.parts.some((part) => part.type === "subtask")) return undefined
  const last = later.findLast(
    (each) => each.info.role === "assistant" && each.info.time.completed && textOf(each) !== "",
  )
  return last?.info.role === "assistant" && last.info.agent === agent && !last.info.error ? last : undefined
}

/** A prompt's `tools`, and a session's blanket rules, switch tools off. */
function isOffered(host: Host, { id }: ToolInfo, { sessionID, tools = {} }: Sdk.UserMessage): boolean {
  const rules = (host.sessions.get(sessionID)?.permission ?? []).filter((rule) => rule.pattern === "*")
  return isSwitchedOn(id, [
    ...rules.map(({ permission, action }): Switch => [permission, action !== "deny"]),
    ...Object.entries(tools).map(([name, on]): Switch => [name, on !== false]),
  ])
}

/** A command that belongs to a subagent: a call of `task` that no model asked for. */
async function runSubtask(
  host: Host,
  reply: Sdk.AssistantMessage,
  { prompt, description, agent }: Sdk.SubtaskPart,
  run: Run,
): Promise<void> {
  const input = { prompt, description, subagent_type: agent }
  const call = { type: "tool-call", toolCallId: createId("call"), toolName: "task", input, dynamic: true } as const
  run.show?.(call)
  await runCall(host, reply, call, run)
  run.abort.throwIfAborted()
  host.sessions.putMessage(completed({ ...reply, finish: "tool-calls" }))
}
