// Takes steps until the model stops calling tools, with a compaction whenever its context is full.
// The session stores the prompt, orders its work and keeps its status.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { AgentInfo, StoredMessage } from "../../index.js"
import { describeThrown, hostError } from "../diagnostics/error.ts"
import { createId } from "../formats/id.ts"
import { withSignal } from "../hooks/signals.ts"
import { completed, messageText } from "../formats/messages.ts"
import { userText } from "../formats/model-messages.ts"
import { adaptToModel } from "../formats/provider-rules.ts"
import { isWaiting } from "../formats/waiting-calls.ts"
import { liveMessages } from "../requests/history.ts"
import { findAgent } from "../requests/hooks.ts"
import { RepeatedCalls, runCall, toTurnCall } from "./calls.ts"
import { addSyntheticPrompt, compact, isFull, mayCompact } from "./compaction.ts"
import { modelForRequest } from "./model.ts"
import { openingSystem } from "./options.ts"
import { isTooLong } from "./send.ts"
import { newReply, runStep, type Step } from "./step.ts"
import { withSubagents } from "./task.ts"
import type { Model, TurnContext } from "./types.ts"

const MAX_STEPS = 100
/** Plugins such as subtask2 look for OpenCode's exact words, to put their own in their place. */
const AFTER_SUBTASK = "Summarize the task tool output above and continue with your task."
const LAST_STEP = "This is the last step of this turn. Call no tool. Say what is done and what is left."

export interface LoopStart {
  prompt: StoredMessage<Sdk.UserMessage>
  /** The empty reply that the session has stored for the first step. */
  reply?: Sdk.AssistantMessage
  /** The steps that the turn took before it paused. */
  stepsTaken?: number
  /** Gets each step's message. */
  steps: Step[]
}

export async function runLoop(turn: TurnContext, start: LoopStart): Promise<void> {
  if (start.prompt.info.format?.type === "json_schema") {
    const help = "Leave `format` out, and ask for JSON in the prompt."
    throw hostError("format-unsupported", "The agent gives no structured output.", help)
  }
  await new Loop(turn, start, await turn.driver.findModel(start.prompt.info.model)).run()
}

class Loop {
  readonly #turn: TurnContext
  readonly #start: LoopStart
  readonly #selectedModel: Model
  /** The model of the current step, which a plugin may choose. */
  #model: Model
  readonly #repeats = new RepeatedCalls()
  /** The user message that the next step answers. A compaction or a hook may add one. */
  #message: Sdk.UserMessage
  #agent: AgentInfo
  #sessionAgent: string | undefined
  #unusedReply: Sdk.AssistantMessage | undefined
  #continuations = 0

  constructor(turn: TurnContext, start: LoopStart, model: Model) {
    this.#turn = turn
    this.#start = start
    this.#model = model
    this.#selectedModel = model
    this.#message = start.prompt.info
    this.#agent = findAgent(turn.services.agents(), this.#message.agent)
    this.#sessionAgent = turn.services.sessions.get(turn.sessionID)?.agent
    this.#unusedReply = start.reply
  }

  async run(): Promise<void> {
    const turn = this.#turn
    const { host, sessions } = turn.services
    const { prompt, steps, stepsTaken } = this.#start
    if (stepsTaken === undefined && !(await this.#runSubtasks(prompt))) return

    let hasJustCompacted = false
    for (let count = (stepsTaken ?? 0) + 1; ; count++) {
      this.#followAgentSwitch()
      const isLast = count >= (this.#agent.steps ?? turn.driver.maxSteps ?? MAX_STEPS)
      const step = await this.#stepWithRoom(count, isLast)
      steps.push(step)
      if (step.parts.some(isWaiting)) return

      const isAnswer = isLast || !step.parts.some((part) => part.type === "tool")
      const isDone = isAnswer && !(await this.#continuesAfter(step, isLast))
      // A context that is full straight after a compaction would be full after the next one too.
      const needsRoom: boolean = isFull(host, step.info, this.#model) && !(hasJustCompacted && isDone)
      hasJustCompacted = needsRoom || turn.wantsCompaction
      if (isDone && !hasJustCompacted) return
      sessions.putMessage(step.info)
      if (!hasJustCompacted) continue
      const { next } = await compact(turn, this.#message, { auto: !isLast && (needsRoom || !isDone) })
      turn.wantsCompaction = false
      if (!next) return
      this.#message = next
    }
  }

  /** If the provider finds the request too long, compacts the session and tries once more. */
  async #stepWithRoom(count: number, isLast: boolean): Promise<Step> {
    const turn = this.#turn
    this.#model = await modelForRequest(turn, this.#selectedModel, this.#agent.name, "step")
    const reply = this.#nextReply()
    try {
      return await this.#step(reply, count, isLast)
    } catch (thrown) {
      if (turn.signal.aborted || !isTooLong(thrown) || !mayCompact(turn.services.host)) throw thrown
      if (count === 1 && this.#hasOnlyPromptText()) throw thrown
      const error = { name: "ContextOverflowError", data: { message: describeThrown(thrown) } } as const
      turn.services.sessions.putMessage(completed({ ...reply, error }))
      // The model has not seen the prompt yet, and a summary would lose its exact words.
      const repeat = count === 1 ? messageText(this.#start.prompt) : undefined
      const { next } = await compact(turn, this.#message, { auto: true, overflow: true, repeat })
      if (!next) throw thrown
      this.#message = next
      return this.#step(this.#nextReply(), count, isLast)
    }
  }

  /** A compaction sends the prompt's text again, so it cannot shorten a session that has nothing else. */
  #hasOnlyPromptText(): boolean {
    const live = liveMessages(this.#turn.services.sessions, this.#turn.sessionID)
    return live.length === 1 && live[0]!.parts.every(({ type }) => type === "text")
  }

  async #step(reply: Sdk.AssistantMessage, count: number, isLast: boolean): Promise<Step> {
    const { services, driver, sessionID } = this.#turn
    const model = this.#model
    const agent = this.#agent
    const system = openingSystem(driver, agent)
    const messageID = this.#message.id
    const prepared = await services.prepare({
      sessionID,
      messageID,
      agent: agent.name,
      model,
      system,
      settings: model.settings,
    })
    let { messages } = prepared
    // The note follows a tool's result, which not every model accepts as it is.
    if (isLast && count > 1) messages = adaptToModel([...messages, userText(LAST_STEP)], model)
    // This happens to a queued prompt when another agent's turn has gone on after it.
    else if (messages.at(-1)?.role === "assistant") messages.push(userText(messageText(this.#start.prompt) || "Go on."))
    const content = { ...prepared, messages, tools: withSubagents(services, agent.name, prepared.tools) }
    const toolChoice = isLast ? "none" : "auto"
    return runStep(this.#turn, { model, content, reply, kind: "step", toolChoice, repeats: this.#repeats })
  }

  /** Asks the `turn.ending` hooks. One of them may add its message through the session instead of the output. */
  async #continuesAfter(step: Step, isLast: boolean): Promise<boolean> {
    const { services, sessionID, signal } = this.#turn
    const { sessions } = services
    if (!services.isHooked("turn.ending")) return false
    const [before] = sessions.newestFirst(sessionID)
    const input = {
      sessionID,
      agent: this.#agent.name,
      model: { providerID: this.#model.providerID, id: this.#model.modelID },
      parentID: sessions.get(sessionID)?.parentID,
      messageID: step.info.id,
      text: messageText(step),
      continuations: this.#continuations,
      canContinue: !isLast,
    }
    const { messages } = await services.triggerTurnHook("turn.ending", withSignal(input, signal), { messages: [] })
    signal.throwIfAborted()
    if (isLast) return false
    if (messages.length > 0) this.#message = addSyntheticPrompt(this.#turn, this.#message, messages)
    const [after] = sessions.newestFirst(sessionID)
    if (after?.info.role !== "user" || after.info.id === before?.info.id) return false
    this.#continuations++
    return true
  }

  /** A subagent's command is a call of `task` that no model asked for. False if one waits for a person. */
  async #runSubtasks({ parts }: StoredMessage): Promise<boolean> {
    const turn = this.#turn
    const { sessions } = turn.services
    const subtasks = parts.filter((part) => part.type === "subtask")
    for (const { prompt, description, agent, command } of subtasks) {
      const reply = this.#nextReply()
      const call: Sdk.ToolPart = {
        id: createId("prt"),
        sessionID: turn.sessionID,
        messageID: reply.id,
        type: "tool",
        tool: "task",
        callID: createId("call"),
        state: {
          status: "pending",
          input: { prompt, description, subagent_type: agent, ...(command && { command }) },
          raw: "",
        },
      }
      sessions.putPart(call)
      turn.show({ type: "tool-call", call: toTurnCall(call) })
      await runCall(turn, reply, call)
      turn.signal.throwIfAborted()
      sessions.putMessage(completed({ ...reply, finish: "tool-calls" }))
      if (sessions.waiting(turn.sessionID).length > 0) return false
    }
    if (subtasks.some(({ command }) => command))
      this.#message = addSyntheticPrompt(turn, this.#message, [AFTER_SUBTASK])
    return true
  }

  /** A plugin may switch the session's agent between steps. */
  #followAgentSwitch(): void {
    const { services, sessionID } = this.#turn
    const current = services.sessions.get(sessionID)?.agent
    if (!current || current === this.#sessionAgent) return
    this.#sessionAgent = current
    this.#agent = findAgent(services.agents(), current)
  }

  /** After a compaction too, the parent is the prompt: that is how the session finds a turn's last message. */
  #nextReply(): Sdk.AssistantMessage {
    this.#turn.signal.throwIfAborted()
    const fresh = newReply(this.#turn, this.#start.prompt.info, this.#agent.name, this.#model)
    const unused = this.#unusedReply
    this.#unusedReply = undefined
    if (unused) return { ...fresh, ...unused, providerID: fresh.providerID, modelID: fresh.modelID, agent: fresh.agent }
    this.#turn.services.sessions.putMessage(fresh)
    return fresh
  }
}
