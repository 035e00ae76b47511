// Runs a host's turns: those that the embedding program starts, and those that plugins ask for through their client.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { Answer, Responder, RunTurnOptions, StoredMessage, Turn, TurnEvent, TurnResult } from "../../index.js"
import { hostError } from "../diagnostics/error.ts"
import { checkShape } from "../diagnostics/refusal.ts"
import { createId } from "../formats/id.ts"
import { findFirst, type ModelName, parseModel, messageText } from "../formats/messages.ts"
import { findWaitingCalls } from "../formats/waiting-calls.ts"
import { unlessAborted } from "../lib/abort.ts"
import { BoundedMap } from "../lib/bounded-map.ts"
import { readAnswer } from "../permissions/index.ts"
import { findAgent } from "../requests/hooks.ts"
import { toMessageError } from "../sessions/errors.ts"
import { cancelCall } from "./calls.ts"
import { compact } from "./compaction.ts"
import { generateText } from "./generate.ts"
import { runLoop } from "./loop.ts"
import { mentionedParts } from "./mentions.ts"
import { driverFor } from "./options.ts"
import { requireWaiting, resume, runLoopToEnd } from "./resume.ts"
import type { Step } from "./step.ts"
import { taskTool } from "./task.ts"
import { writeTitle } from "./title.ts"
import type { Driver, Omissions, TurnContext, TurnServices } from "./types.ts"

export interface TurnInput extends Pick<
  RunTurnOptions,
  "prompt" | "files" | "replies" | "agent" | "signal" | "onEvent"
> {
  sessionID: string
  model?: ModelName
}

interface SessionState {
  omissions: Omissions
  /** The driver of the session's latest `runTurn`. */
  driver?: Driver
}

const MAX_REMEMBERED_SESSIONS = 1000

export class TurnRunner {
  readonly services: TurnServices
  readonly #running = new Map<string, TurnContext>()
  readonly #states = new BoundedMap<string, SessionState>(MAX_REMEMBERED_SESSIONS)
  /** Answers plugins in sessions that have no driver of their own. */
  #defaultDriver: Driver | undefined

  constructor(services: TurnServices) {
    this.services = services
  }

  /** `host.runTurn`. Its `send` goes on answering plugins, which often prompt a session once it is idle. */
  async runTurn(options: RunTurnOptions): Promise<TurnResult> {
    const driver = driverFor(options)
    const sessionID = options.sessionID ?? createId("ses")
    if (!this.services.hasTool("task")) this.services.host.addTools({ task: taskTool(() => this) })
    this.serve(driver)
    this.services.host.reportUnfired(["model.create"], "host.runTurn")
    this.#sessionState(sessionID).driver = driver
    return this.run(driver, { ...options, sessionID })
  }

  /** Answers plugins' prompts, summaries and `generate.text`, unless the embedding program has a back end for them. */
  serve(driver: Driver): void {
    const isAttached = this.#defaultDriver !== undefined
    this.#defaultDriver = driver
    if (isAttached) return
    this.services.sessions.attachFallback({
      prompt: (turn) => this.responderFor(this.#findDriver(turn.sessionID))(turn),
      generate: ({ prompt, model, sessionID = "" }) => this.#generate(sessionID, prompt, model),
      summarize: (sessionID, { auto = false }) => this.#requestCompaction(sessionID, auto).then(() => false),
    })
  }

  async run(driver: Driver, input: TurnInput): Promise<TurnResult> {
    const { sessions } = this.services
    const { sessionID, replies, signal } = input
    const steps: Step[] = []
    if (replies !== undefined) {
      checkShape("`replies`", replies, {})
      if (input.prompt !== undefined) throw hostError("prompt-invalid", "Give a `prompt` or `replies`, not both.")
      for (const answer of Object.values(replies)) readAnswer(answer)
      const work = (abort: AbortSignal): Promise<void> => {
        requireWaiting(this.services, sessionID, replies)
        const turn = this.#context(driver, sessionID, abort, input.onEvent)
        return this.#announcingErrors(
          sessionID,
          abort,
          this.#work(turn, () => resume(turn, replies, steps)),
        )
      }
      await sessions.run(sessionID, work, { queued: true, abort: signal })
    } else await this.#submit(driver, input, steps)
    const answers = steps.filter((step) => step === steps.at(-1) || !step.parts.some((part) => part.type === "tool"))
    const text = answers.map(messageText).filter(Boolean).join("\n\n")
    // A remote database's cache may have dropped the session already.
    if (sessions.needsLoading(sessionID)) await sessions.refresh(sessionID)
    return { sessionID, text, messages: steps, waiting: sessions.waiting(sessionID) }
  }

  /** For a prompt that does not come from the user. */
  responderFor(driver: Driver): Responder {
    return async (turn): Promise<Answer | void> => {
      // This prompt must not cancel a question that waits for a person. The resumed turn will see the prompt.
      if (this.services.sessions.waiting(turn.sessionID).length > 0) return undefined
      const earlier = this.#findEarlierAnswer(turn)
      if (earlier) return { parts: [{ type: "text", text: messageText(earlier), ignored: true }], finish: "stop" }
      return this.#answer(this.#context(driver, turn.sessionID, turn.abort), turn, [])
    }
  }

  /** Gives the summary. With `auto`, the model then goes on from it. */
  compact(sessionID: string, { auto = false, queued = false }: { auto?: boolean; queued?: boolean }): Promise<string> {
    const { sessions } = this.services
    const compactAndGoOn = async (turn: TurnContext, after: Sdk.UserMessage): Promise<string> => {
      const { summary, next } = await compact(turn, after, { auto })
      if (next) await runLoopToEnd(turn, { prompt: { info: next, parts: [] }, steps: [] })
      return summary
    }
    const work = async (abort: AbortSignal): Promise<string> => {
      const after = findFirst(sessions.newestFirst(sessionID), ({ info }) => info.role === "user")?.info
      if (after?.role !== "user") {
        const message = `The session ${JSON.stringify(sessionID)} has nothing to compact.`
        throw hostError("session-empty", message, "Use the `sessionID` of an earlier turn.")
      }
      if (sessions.waiting(sessionID).length > 0)
        throw hostError("bad-request", "The session waits for an approval.", "Answer it first, or send a new prompt.")
      const turn = this.#context(this.#findDriver(sessionID), sessionID, abort)
      return this.#announcingErrors(
        sessionID,
        abort,
        this.#work(turn, () => compactAndGoOn(turn, after)),
      )
    }
    return sessions.run(sessionID, work, { queued })
  }

  /** Takes what a user typed to the session, as a slash command or as a message with its mentions. */
  async #submit(driver: Driver, input: TurnInput, steps: Step[]): Promise<void> {
    const { services } = this
    const { host, sessions } = services
    const { sessionID, prompt, signal } = input
    const files = (input.files ?? []).map((file) => ({ ...file, type: "file" as const }))
    if (typeof prompt !== "string" || (prompt.trim() === "" && files.length === 0))
      throw hostError("prompt-invalid", "The prompt has no text.", 'Pass a string, or `{ prompt: "..." }`.')
    // A plugin may have switched the session's agent or model, on another replica too.
    if (sessions.needsLoading(sessionID) && !sessions.isRunning(sessionID)) await sessions.load(sessionID)
    const session = sessions.get(sessionID)
    const switched = session?.model && { providerID: session.model.providerID, modelID: session.model.id }
    const { name: agent, model: agentModel } = findAgent(services.agents(), input.agent ?? session?.agent)
    const model = driver.nameModel(input.model ?? switched ?? agentModel, parseModel(host.config.model))

    // The session turns a failure into data. The caller gets the error itself.
    const failures: unknown[] = []
    const respond: Responder = (turn) =>
      this.#answer(this.#context(driver, sessionID, turn.abort, input.onEvent), turn, steps).catch((error: unknown) => {
        failures.push(error)
        throw error
      })
    const resolveMentions = (text: string, reader: string, abort?: AbortSignal) =>
      mentionedParts(services, text, { sessionID, agent: reader, abort })
    const build = async (abort?: AbortSignal) => {
      const mentioned = await resolveMentions(prompt, agent, abort)
      return { agent, model, parts: [{ type: "text" as const, text: prompt }, ...files, ...mentioned] }
    }
    const options = { queued: true, abort: signal, resolveMentions }
    const command = services.parseCommand(prompt)
    const modelName = `${model.providerID}/${model.modelID}`
    const { info } = command
      ? await sessions.command(sessionID, { ...command, agent, model: modelName, parts: files }, respond, options)
      : await sessions.promptWith(sessionID, build, respond, options)
    if (info.role !== "assistant" || !info.error) return
    signal?.throwIfAborted()
    throw failures.length > 0 ? failures[0] : new DOMException("The turn was aborted.", "AbortError")
  }

  #answer(turn: TurnContext, { message: prompt, reply }: Turn, steps: Step[]): Promise<void> {
    return this.#work(turn, async () => {
      for (const call of findWaitingCalls(this.services.sessions.newestFirst(turn.sessionID))) cancelCall(turn, call)
      await runLoop(turn, { prompt, reply, steps })
      if (turn.driver.titles) await writeTitle(turn, prompt)
      else this.services.host.reportUnfired(["session.title"], "a turn without `titles: true`")
    })
  }

  /** As in OpenCode, a prompt that arrives during a turn is seen by its next step, and is not answered twice. */
  #findEarlierAnswer({ sessionID, message, agent }: Turn): StoredMessage | undefined {
    if (message.parts.some((part) => part.type === "subtask")) return undefined
    const isAnswer = (each: StoredMessage) =>
      each.info.role === "assistant" && each.info.time.completed && messageText(each) !== ""
    const messages = this.services.sessions.newestFirst(sessionID)
    const last = findFirst(messages, (each) => each.info.id === message.info.id || isAnswer(each))
    return last?.info.role === "assistant" && last.info.agent === agent && !last.info.error ? last : undefined
  }

  /** A plugin may be asking from a hook of the very turn that a compaction would wait for. */
  async #requestCompaction(sessionID: string, auto: boolean): Promise<void> {
    const turn = this.#running.get(sessionID)
    if (turn) turn.wantsCompaction = true
    else await this.compact(sessionID, { auto })
  }

  /** A request within a session ends with that session's running turn, if there is one. */
  async #generate(sessionID: string, prompt: string, wanted: ModelName | undefined): Promise<string> {
    const signal = this.#running.get(sessionID)?.signal ?? new AbortController().signal
    return generateText(this.#context(this.#findDriver(sessionID), sessionID, signal), prompt, wanted)
  }

  #context(
    driver: Driver,
    sessionID: string,
    signal: AbortSignal,
    show: (event: TurnEvent) => void = () => {},
  ): TurnContext {
    const { omissions } = this.#sessionState(sessionID)
    return { services: this.services, driver, sessionID, signal, omissions, wantsCompaction: false, show }
  }

  async #work<Result>(turn: TurnContext, work: () => Promise<Result>): Promise<Result> {
    this.#running.set(turn.sessionID, turn)
    try {
      return await unlessAborted(turn.signal, work())
    } finally {
      this.#running.delete(turn.sessionID)
    }
  }

  /** `sessions.prompt` announces a failure by itself, and `sessions.run` does not. */
  async #announcingErrors<Result>(sessionID: string, abort: AbortSignal, work: Promise<Result>): Promise<Result> {
    try {
      return await work
    } catch (thrown) {
      const properties = { sessionID, error: toMessageError(thrown, abort) }
      if (this.services.sessions.get(sessionID)) this.services.emit({ type: "session.error", properties })
      throw thrown
    }
  }

  /** A child session runs on its parent's driver. */
  #findDriver(sessionID: string): Driver {
    const parentID = sessionID ? this.services.sessions.get(sessionID)?.parentID : undefined
    const driver =
      this.#states.get(sessionID)?.driver ?? this.#states.get(parentID ?? "")?.driver ?? this.#defaultDriver
    if (!driver) throw hostError("no-backend", "There is no model behind this host.")
    return driver
  }

  #sessionState(sessionID: string): SessionState {
    const state = this.#states.get(sessionID) ?? { omissions: new Map() }
    this.#states.delete(sessionID)
    this.#states.set(sessionID, state)
    return state
  }
}
