// Carries events, in order, to the plugins' `event` hooks and the agent's listeners. Nobody waits for a handler, and
// one that fails hides the event from no other.
import type { Diagnostic } from "../../index.js"
import { describeThrown } from "../diagnostics.ts"
import { createId } from "../id.ts"
import type { Subscriber } from "./chains.ts"

interface Event {
  id: string
  type: string
  properties: object
}

interface Listener {
  type: string
  listen(event: Event): unknown
}

/** Past this many events in one turn of the event loop, the rest wait for the next, so that it is never starved. */
const PER_TURN = 10_000
/** Handlers that fill this many turns in a row, with no outside help, are feeding themselves. */
const RUNAWAY_TURNS = 3

export class Events {
  /** The `event` hooks of the plugins now loaded. Until there are any, events wait. */
  #subscribers: Subscriber[] | undefined
  #listeners: Listener[] = []
  readonly #report: (diagnostic: Diagnostic) => void
  #queue: Event[] = []
  #delivering = false
  readonly #running = new Set<Promise<unknown>>()
  /** What is left of this turn's allowance, once the turn has had an event. */
  #allowance: number | undefined
  #inFirstBurst = false
  #overflowTurn: Promise<void> | undefined
  #runawayTurns = 0

  constructor(report: (diagnostic: Diagnostic) => void) {
    this.#report = report
  }

  subscribe(subscribers: Subscriber[]): void {
    this.#subscribers = subscribers
    if (this.#queue.length > 0) this.#deliver()
  }

  on(type: string, listen: Listener["listen"]): () => void {
    const listener = { type, listen }
    this.#listeners = [...this.#listeners, listener]
    return () => void (this.#listeners = this.#listeners.filter((other) => other !== listener))
  }

  hasListener(types: string[]): boolean {
    return this.#listeners.some(({ type }) => types.includes(type))
  }

  emit(event: Omit<Event, "id"> & { id?: string }): void {
    if (this.#subscribers?.length === 0 && this.#listeners.length === 0) return
    if (!this.#subscribers && this.#queue.length >= PER_TURN) this.#queue.shift()
    this.#queue.push({ ...event, id: event.id ?? createId("evt") })
    if (!this.#subscribers) return
    if (this.#allowance === undefined) this.#beginTurn()
    // The agent's own loop of emits ends by itself, however long it is.
    if (this.#delivering || !this.#inFirstBurst) this.#allowance!--
    if (this.#allowance! < 0) this.#overflowTurn ??= this.#deliverNextTurn()
    else if (!this.#delivering) this.#deliver()
  }

  running(): number {
    return this.#running.size
  }

  /** Waits for the handlers that are running now. */
  finished(): Promise<unknown> {
    return Promise.all(this.#running)
  }

  /** Waits until none is running, through any events that they raise. */
  async settled(): Promise<void> {
    while (this.#running.size > 0 || this.#overflowTurn) await Promise.all([this.finished(), this.#overflowTurn])
  }

  close(): void {
    this.#subscribers = []
    this.#listeners = []
    this.#queue = []
  }

  #beginTurn(): void {
    this.#allowance = PER_TURN
    this.#inFirstBurst = true
    queueMicrotask(() => (this.#inFirstBurst = false))
    setImmediate(() => (this.#allowance = this.#overflowTurn ? this.#allowance : undefined)).unref()
  }

  /** Nothing but the handlers' own continuations runs between the two immediates. */
  #deliverNextTurn(): Promise<void> {
    setImmediate(() => {
      this.#allowance = PER_TURN
      this.#deliver()
    })
    return new Promise((resolve) =>
      setImmediate(() => {
        const overflowed = this.#queue.length > 0
        this.#runawayTurns = overflowed ? this.#runawayTurns + 1 : 0
        if (this.#runawayTurns === RUNAWAY_TURNS) this.#breakLoop()
        this.#overflowTurn = this.#queue.length > 0 ? this.#deliverNextTurn() : undefined
        this.#allowance = this.#overflowTurn ? -1 : undefined
        resolve()
      }),
    )
  }

  #breakLoop(): void {
    const names = [...new Set(this.#subscribers!.map(({ instance }) => instance.owner.name))]
    const message = `an event handler raises "${this.#queue.at(-1)!.type}" without end, so its events were dropped`
    const help = `Make it ignore the events that it causes. Look at the listeners${names.length ? ` and at ${names.join(", ")}` : ""}.`
    this.#queue = []
    this.#runawayTurns = 0
    this.#report({ severity: "error", code: "event-loop", message, help })
  }

  #deliver(): void {
    this.#delivering = true
    do {
      const batch = this.#queue
      this.#queue = []
      for (const event of batch) {
        for (const subscriber of this.#subscribers!) this.#track(subscriber.call({ event }, this.#report))
        for (const listener of this.#listeners)
          if (listener.type === event.type || listener.type === "*") this.#notify(listener, event)
      }
    } while (this.#queue.length > 0 && (this.#allowance ?? 0) >= 0)
    this.#delivering = false
  }

  #notify({ type, listen }: Listener, event: Event): void {
    const report = (error: unknown): void =>
      this.#report({
        severity: "error",
        code: "listener-failed",
        message: `a listener for "${type}" failed: ${describeThrown(error)}`,
      })
    try {
      const result = listen(event)
      if (result instanceof Promise) this.#track(result.catch(report))
    } catch (error) {
      report(error)
    }
  }

  #track(handler: Promise<unknown>): void {
    this.#running.add(handler)
    void handler.then(() => this.#running.delete(handler))
  }
}
