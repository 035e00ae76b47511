// `host.sessions`: the store, and the turns that run on it, one at a time in each session.
import type { Backend, CommandInput, PromptInput, Responder, Sessions, StoredMessage } from "../../../index.js"
import type { Core } from "../../core.ts"
import type { Backends } from "../backends.ts"
import { commandPrompt } from "../commands.ts"
import { badRequest, checkShape, noBackend } from "../refusal.ts"
import { Store } from "./store.ts"
import { checkPrompt, receive, runTurn } from "./turn.ts"

/** A session's running and waiting turns. */
interface Queue {
  turns: Set<AbortController>
  last: Promise<unknown>
}

export class SessionService extends Store implements Sessions {
  readonly #core: Core
  readonly #backends: Backends
  readonly #queues = new Map<string, Queue>()
  #closed = false

  constructor(core: Core, backends: Backends) {
    super(core)
    this.#core = core
    this.#backends = backends
  }

  attach(backend: Backend): () => void {
    return this.#backends.attach(backend)
  }

  override remove(sessionID: string): boolean {
    this.#interrupt(sessionID)
    return super.remove(sessionID)
  }

  async prompt(sessionID: string, input: PromptInput | string, respond?: Responder): Promise<StoredMessage> {
    return this.start(
      sessionID,
      typeof input === "string" ? { parts: [{ type: "text", text: input }] } : input,
      respond,
    )
  }

  /** Like `prompt`, but what can be refused at once is thrown, not rejected. */
  start(sessionID: string, input: PromptInput, respond?: Responder): Promise<StoredMessage> {
    checkPrompt(input)
    const responder = input.noReply ? undefined : this.#responder(respond)
    this.create({ id: sessionID })
    return responder ? this.#enqueue(sessionID, input, responder) : receive(this.#core, this, sessionID, input)
  }

  async command(sessionID: string, input: CommandInput, respond?: Responder): Promise<StoredMessage> {
    checkShape("A command", input, {
      command: "string",
      arguments: "string?",
      agent: "string?",
      model: "string?",
      parts: "array?",
    })
    const own = respond ? undefined : this.#backends.get("command")
    if (own) return own(sessionID, input)
    const responder = this.#responder(respond)
    const reply = await this.start(sessionID, await commandPrompt(this.#core, sessionID, input), responder)
    const properties = { name: input.command, sessionID, arguments: input.arguments ?? "", messageID: reply.info.id }
    this.#core.host.emit({ type: "command.executed", properties })
    return reply
  }

  async abort(sessionID: string): Promise<void> {
    await Promise.all([this.#interrupt(sessionID), this.#backends.get("abort")?.(sessionID)])
  }

  async close(): Promise<void> {
    this.#closed = true
    await Promise.all(Array.from(this.#queues.keys(), (sessionID) => this.#interrupt(sessionID)))
  }

  #responder(given: Responder | undefined): Responder {
    if (this.#closed) throw badRequest("The host is closed, so it starts no more turns.")
    const responder = given ?? this.#backends.get("prompt")
    if (!responder) throw noBackend("prompt", "There is no model behind this host, so it cannot answer a prompt.")
    return responder
  }

  async #enqueue(sessionID: string, input: PromptInput, respond: Responder): Promise<StoredMessage> {
    const queue = this.#queues.get(sessionID) ?? { turns: new Set(), last: Promise.resolve() }
    this.#queues.set(sessionID, queue)
    // Joined before the hooks run, so that an abort right after `promptAsync` finds the turn.
    const controller = new AbortController()
    queue.turns.add(controller)
    try {
      const message = await receive(this.#core, this, sessionID, input)
      const turn = queue.last.then(() => runTurn(this.#core, this, message, respond, controller.signal))
      queue.last = turn.catch(() => {})
      return await turn
    } finally {
      queue.turns.delete(controller)
      if (queue.turns.size === 0) {
        this.#queues.delete(sessionID)
        if (this.status(sessionID).type !== "idle") this.setStatus(sessionID, { type: "idle" })
      }
    }
  }

  /** Resolves once the aborted turns are written down. */
  #interrupt(sessionID: string): Promise<unknown> | undefined {
    const queue = this.#queues.get(sessionID)
    for (const controller of queue?.turns ?? []) controller.abort()
    return queue?.last
  }
}
