// Implements `host.sessions`: the store, plus the turns and other work that run one at a time in each session.
import type * as api from "../../index.js"
import type { CommandInput, PromptInput, Responder, StoredMessage, TurnOptions } from "../../index.js"
import { badRequest, checkShape, noBackend } from "../diagnostics/refusal.ts"
import { unlessAborted } from "../lib/abort.ts"
import { findFirst, UNKNOWN_MODEL, userMessage } from "../formats/messages.ts"
import { findWaitingCalls } from "../formats/waiting-calls.ts"
import { runAbortable } from "./abortable.ts"
import type { Backends } from "./backends.ts"
import type { Conversation } from "./memory.ts"
import { OwnLoops } from "./own-loops.ts"
import { SessionQueue } from "./queue.ts"
import { Runner, type Ticket } from "./runner.ts"
import { Store, type StoreDeps } from "./store.ts"
import { type Amend, checkPrompt, receive, runTurn, type TurnDeps } from "./prompt.ts"
import { runAs } from "./work.ts"

/** Makes a prompt once its turn has joined the session, so that an abort reaches whatever it waits for. */
export type PromptBuilder = (abort?: AbortSignal) => api.Awaitable<PromptInput>

/** Returns the parts that the `@name` mentions in a text add to a prompt for `agent`. */
export type MentionResolver = (text: string, agent: string, abort?: AbortSignal) => Promise<PromptInput["parts"]>

interface StartOptions extends TurnOptions {
  /** A message with `noReply` stays before a prompt whose hooks are still running. */
  precedesPrompt?: boolean
}

interface SessionDeps extends StoreDeps, TurnDeps {
  backends: Backends
  /** Throws if there is no such command. */
  commandPrompt(sessionID: string, input: CommandInput, resolveMentions?: MentionResolver): PromptBuilder
}

export class SessionService extends Store implements api.Sessions {
  readonly ownLoops: OwnLoops = new OwnLoops()
  readonly #deps: SessionDeps
  readonly #runners = new Map<string, Runner>()
  readonly #historyQueue = new SessionQueue()
  /** While a prompt's hooks run, the messages with `noReply` that its session has been given. */
  readonly #addedDuringHooks = new Map<string, string[]>()
  #closed = false

  constructor(deps: SessionDeps) {
    super(deps)
    this.#deps = deps
  }

  attach(backend: api.Backend): () => void {
    return this.#deps.backends.attach(backend)
  }

  attachFallback(backend: api.Backend): void {
    this.#deps.backends.attachFallback(backend)
  }

  waiting(sessionID: string): api.PermissionRequest[] {
    return findWaitingCalls(this.newestFirst(sessionID)).flatMap(({ pause }) => pause.requests)
  }

  /** The agent of the session's latest request. A request in the caller's own loop may have stored nothing yet. */
  latestAgent(sessionID: string): string | undefined {
    const stored = findFirst(this.newestFirst(sessionID), ({ info }) => info.role === "user" || !info.summary)?.info
    return this.ownLoops.agentSince(sessionID, stored?.time?.created ?? 0) ?? stored?.agent
  }

  /** Gives the signal of a request in the caller's own loop. */
  startRequest(sessionID: string, callerSignal: AbortSignal | undefined): AbortSignal {
    const loopSignal = this.ownLoops.startRequest(sessionID)
    const signal = this.currentWork(sessionID)?.ticket.abort ?? loopSignal
    return callerSignal ? AbortSignal.any([signal, callerSignal]) : signal
  }

  /**
   * Records that the caller's own loop is answering a prompt outside `run`, so that a crash marks its turn as aborted.
   */
  async openLoopTurn(sessionID: string, promptID: string | undefined, since: number): Promise<void> {
    if (!this.#closed) await this.#deps.archive?.loops.open(sessionID, promptID, since)
  }

  endLoopTurn(sessionID: string): void {
    this.#deps.archive?.loops.end(sessionID)
  }

  /** Whether the caller's own loop is in the middle of a turn, outside the session's queue. */
  isInOwnLoop(sessionID: string): boolean {
    return !this.isRunning(sessionID) && this.status(sessionID).type !== "idle"
  }

  async load(sessionID: string): Promise<api.Session | undefined> {
    if (this.#deps.archive) await this.refresh(sessionID)
    const agentStore = this.#deps.backends.get("sessions")
    const info = await this.#deps.backends.session(sessionID)
    const messages = await agentStore?.messages?.(sessionID)
    if (info || messages?.length) this.adopt(info ?? this.create({ id: sessionID }), messages)
    return this.get(sessionID)
  }

  /** Loads a session from the database only. `load` also asks the embedding program's own store. */
  async refresh(sessionID: string): Promise<void> {
    await this.#deps.archive?.load(sessionID)
    this.noteLoaded(sessionID)
  }

  async loadList(parentID?: string): Promise<api.Session[]> {
    const stored = await this.#deps.archive?.loadList(parentID)
    return stored ?? this.list().filter((info) => parentID === undefined || info.parentID === parentID)
  }

  async flush(sessionID?: string): Promise<void> {
    await this.#deps.archive?.flush(sessionID)
  }

  override remove(sessionID: string): boolean {
    if (this.currentWork(sessionID)?.isOver) return false
    const runner = this.#runners.get(sessionID)
    runner?.remove()
    if (runner) this.markRemoved(sessionID)
    return super.remove(sessionID)
  }

  async prompt(
    sessionID: string,
    input: PromptInput | string,
    respond?: Responder,
    options?: TurnOptions,
  ): Promise<StoredMessage> {
    const prompt: PromptInput = typeof input === "string" ? { parts: [{ type: "text", text: input }] } : input
    return this.start(sessionID, prompt, respond, options)
  }

  /** Like `prompt`, but what can be refused at once is thrown, not rejected. */
  start(sessionID: string, input: PromptInput, respond?: Responder, options?: StartOptions): Promise<StoredMessage> {
    checkPrompt(input)
    const externalPrompt = this.#externalPrompt(respond)
    if (externalPrompt) return externalPrompt(sessionID, input)
    if (!input.noReply) return this.#startTurn(sessionID, () => input, this.#responder(respond), options)
    return this.#storeWithoutReply(sessionID, input, options)
  }

  /** Like `prompt`, for a prompt that takes work to make. */
  async promptWith(
    sessionID: string,
    build: PromptBuilder,
    respond: Responder,
    options?: TurnOptions,
  ): Promise<StoredMessage> {
    return this.#startTurn(sessionID, build, this.#responder(respond), options)
  }

  async command(
    sessionID: string,
    input: CommandInput,
    respond?: Responder,
    options?: TurnOptions & { resolveMentions?: MentionResolver },
  ): Promise<StoredMessage> {
    checkShape("A command", input, {
      command: "string",
      arguments: "string?",
      agent: "string?",
      model: "string?",
      parts: "array?",
    })
    const externalCommand = respond ? undefined : this.#deps.backends.get("command")
    if (externalCommand) return externalCommand(sessionID, input)
    const externalPrompt = this.#externalPrompt(respond)
    // A command that is code may need no model.
    const configured = this.#deps.current().config.command?.[input.command]
    const mayNeedNoModel = Boolean(externalPrompt) || (configured !== undefined && "plugin" in configured)
    const responder: Responder = mayNeedNoModel ? (turn) => this.#responder(respond)(turn) : this.#responder(respond)
    const prompt = this.#deps.commandPrompt(sessionID, input, options?.resolveMentions)
    const reply = await (externalPrompt
      ? externalPrompt(sessionID, await prompt())
      : this.#startTurn(sessionID, prompt, responder, options))
    const properties = { name: input.command, sessionID, arguments: input.arguments ?? "", messageID: reply.info.id }
    this.#deps.emit({ type: "command.executed", properties })
    return reply
  }

  async run<Result>(
    sessionID: string,
    work: (abort: AbortSignal) => Promise<Result>,
    options: TurnOptions = {},
  ): Promise<Result> {
    this.#requireOpen()
    return this.#join(sessionID, options, async (ticket) => {
      const { abort, waitInQueue: due, markBusy } = ticket
      await unlessAborted(abort, Promise.all([due(), this.load(sessionID)]))
      return runAbortable(this, sessionID, ticket, () => {
        const result = work(abort)
        if (this.status(sessionID).type === "idle") markBusy()
        return result
      })
    })
  }

  isRunning(sessionID: string): boolean {
    return this.#runners.has(sessionID)
  }

  async untilIdle(sessionID: string): Promise<void> {
    while (this.isRunning(sessionID)) await this.#runners.get(sessionID)!.ended()
  }

  /** Loads a session for a model request, or creates it. */
  async loadOrCreate(sessionID: string): Promise<void> {
    // Work that is running has asked the embedding program's own store already.
    await (this.isRunning(sessionID) ? this.refresh(sessionID) : this.load(sessionID))
    this.throwIfAborted(sessionID)
    if (this.get(sessionID)) return
    this.create({ id: sessionID })
    this.currentWork(sessionID)?.ticket.markBusy()
  }

  /** Lets one request at a time compare its history with the session and add to it, so that nothing is added twice. */
  exclusively<Result>(sessionID: string, task: (conversation: Conversation) => Promise<Result>): Promise<Result> {
    const run = async (): Promise<Result> => {
      await this.loadOrCreate(sessionID)
      return this.pinned(sessionID, task)
    }
    return this.#historyQueue.run(sessionID, run, this.currentWork(sessionID)?.ticket.abort)
  }

  /** Stores a user message, after its hooks and then `amend`. */
  async receive(sessionID: string, input: PromptInput, amend: Amend): Promise<StoredMessage> {
    this.throwIfAborted(sessionID)
    const message = await receive(this.#deps, this, sessionID, input, undefined, amend)
    this.throwIfAborted(sessionID)
    return message
  }

  /** Sets the status, unless a turn or other work is running and manages it. */
  setStatusUnlessRunning(sessionID: string, type: "busy" | "idle"): void {
    const needsChange = !this.isRunning(sessionID) && this.get(sessionID) && this.status(sessionID).type !== type
    if (needsChange) this.setStatus(sessionID, { type })
  }

  /** Runs outside the queue, because a plugin may call this from a hook of the turn that it would wait for. */
  async summarize(sessionID: string, summarize: () => unknown): Promise<void> {
    if (this.#externalPrompt()) return void (await summarize())
    const isAnnounced = await this.#join(sessionID, {}, async (ticket) => {
      if (this.status(sessionID).type === "idle") ticket.markBusy()
      return (await summarize()) === false || ticket.isSessionRemoved
    })
    if (!isAnnounced) this.#deps.emit({ type: "session.compacted", properties: { sessionID } })
  }

  async abort(sessionID: string): Promise<void> {
    if (this.currentWork(sessionID)?.isOver) return
    const isInOwnLoop = this.isInOwnLoop(sessionID) && this.ownLoops.abortSignal(sessionID) !== undefined
    this.ownLoops.abort(sessionID, isInOwnLoop)
    if (isInOwnLoop) this.setStatusUnlessRunning(sessionID, "idle")
    await Promise.all([this.#runners.get(sessionID)?.interrupt(), this.#deps.backends.get("abort")?.(sessionID)])
  }

  async close(): Promise<void> {
    this.#closed = true
    this.ownLoops.close()
    this.#deps.archive?.loops.endAll()
    await Promise.all(Array.from(this.#runners.values(), (runner) => runner.interrupt()))
  }

  #requireOpen(): void {
    if (this.#closed) throw badRequest("The host is closed, so it starts no more turns.")
  }

  /** An embedding program that runs its own turns also sets their status and emits their events. */
  #externalPrompt(respond?: Responder): api.SessionStore["prompt"] {
    const agentStore = respond ? undefined : this.#deps.backends.get("sessions")
    return agentStore?.prompt?.bind(agentStore)
  }

  #responder(callerResponder: Responder | undefined): Responder {
    this.#requireOpen()
    const responder = callerResponder ?? this.#deps.backends.get("prompt")
    if (!responder) throw noBackend("prompt", "There is no model behind this host, so it cannot answer a prompt.")
    return responder
  }

  /** Runs `work` once the session is in the store, which is at once unless the embedding program has its own store. */
  async #withSession<Result>(sessionID: string, work: () => Promise<Result>, abort?: AbortSignal): Promise<Result> {
    if (this.#deps.backends.get("sessions")) await this.load(sessionID).then(() => abort?.throwIfAborted())
    this.create({ id: sessionID })
    return work()
  }

  /** A message that needs no reply takes no lock, so that it can reach a running turn before that turn ends. */
  async #storeWithoutReply(sessionID: string, input: PromptInput, options?: StartOptions): Promise<StoredMessage> {
    if (this.currentWork(sessionID)?.isOver) this.throwIfAborted(sessionID)
    if (this.#deps.archive) await this.refresh(sessionID)
    const message = await this.#withSession(sessionID, () => receive(this.#deps, this, sessionID, input))
    if (!options?.precedesPrompt) this.#addedDuringHooks.get(sessionID)?.push(message.info.id)
    await this.flush(sessionID)
    return message
  }

  /** As in OpenCode, what a `chat.message` hook adds to the session comes after the prompt that it was called for. */
  async #receiveFirst(sessionID: string, input: PromptInput, ticket: Ticket): Promise<StoredMessage<api.UserMessage>> {
    const addedIDs: string[] = []
    this.#addedDuringHooks.set(sessionID, addedIDs)
    try {
      const prompt = await receive(this.#deps, this, sessionID, input, ticket)
      for (const id of addedIDs) {
        const message = this.message(sessionID, id)
        if (!message) continue
        this.removeMessage(sessionID, id)
        this.putMessage(message.info)
        for (const part of message.parts) this.putPart(part)
      }
      return prompt
    } finally {
      if (this.#addedDuringHooks.get(sessionID) === addedIDs) this.#addedDuringHooks.delete(sessionID)
    }
  }

  /** The turn is registered before its hooks run, so that an abort right after `promptAsync` finds it. */
  #startTurn(
    sessionID: string,
    prompt: PromptBuilder,
    respond: Responder,
    options: TurnOptions = {},
  ): Promise<StoredMessage> {
    return this.#join(sessionID, options, async (ticket) => {
      const { abort, waitInQueue: due } = ticket
      let isDone = false
      const store = async (): Promise<StoredMessage<api.UserMessage>> => {
        const input = await prompt(abort)
        isDone = input.noReply === true
        if (!isDone) return this.#receiveFirst(sessionID, input, ticket)
        return { info: userMessage(sessionID, input.agent ?? "", input.model ?? UNKNOWN_MODEL), parts: [] }
      }
      const received = this.#withSession(sessionID, store, abort)
      const message = await (options.queued ? unlessAborted(abort, received) : received)
      if (isDone) return message
      await due()
      return runTurn(this.#deps, this, message, respond, ticket)
    })
  }

  #join<Result>(sessionID: string, options: TurnOptions, work: (ticket: Ticket) => Promise<Result>): Promise<Result> {
    const runner = this.#runners.get(sessionID) ?? new Runner(sessionID, this, () => this.#runners.delete(sessionID))
    this.#runners.set(sessionID, runner)
    const { archive } = this.#deps
    const stop = (): void => void runner.interrupt()
    const lockedWork = (ticket: Ticket): Promise<Result> => {
      if (!archive) return work(ticket)
      const workOnceLoaded = (): Promise<Result> => {
        this.noteLoaded(sessionID)
        return work(ticket)
      }
      return archive.withLock(sessionID, ticket, workOnceLoaded, stop)
    }
    // Nested work is detached from the work that started it, so that it can still write after that is aborted.
    const outerWork = this.currentWork(sessionID)
    return outerWork ? runAs(undefined, () => runner.join(lockedWork, options)) : runner.join(lockedWork, options)
  }
}
