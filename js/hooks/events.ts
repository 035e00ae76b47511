// Delivers events, in order, to the plugins' `event` hooks and the embedding program's listeners. Emitting does not
// wait for a handler, and a handler that fails does not keep the event from the other handlers.
import { describeThrown, type Report } from "../diagnostics/error.ts"
import type { Announcement, Emit } from "../formats/events.ts"
import { createId } from "../formats/id.ts"
import type { Subscriber } from "./chains.ts"
import { type Cause, EventLoopDetector } from "./event-loops.ts"
import type { Instance } from "./instance.ts"

type Event = Required<Announcement>

interface Listener {
  type: string
  listen(event: Event): unknown
}

const MAX_QUEUED_BEFORE_LOAD = 10_000
/**
 * Once handlers have raised events for each other for this long, the remaining events wait for the next turn of the
 * event loop.
 */
const TIME_SLICE_MS = 10

export class Events {
  /** The `event` hooks of the loaded plugins. Events are queued until the first load has set this. */
  #subscribers: Subscriber[] | undefined
  #listeners: Listener[] = []
  readonly #report: Report
  readonly #loopDetector = new EventLoopDetector()
  #queue: [Event, Cause | undefined][] = []
  #isDelivering = false
  /** The running handlers, each with its plugin. A listener that was added with `on` has no plugin. */
  readonly #running = new Map<Promise<unknown>, Instance | undefined>()
  /** Present once a handler has raised an event in this turn of the event loop. */
  #timeSlice: { endsAt: number; ended: Promise<void> } | undefined

  constructor(report: Report) {
    this.#report = report
  }

  subscribe(subscribers: Subscriber[]): void {
    this.#subscribers = subscribers
    this.#deliver()
  }

  on(type: string, listen: Listener["listen"]): () => void {
    const listener = { type, listen }
    this.#listeners = [...this.#listeners, listener]
    return () => {
      this.#listeners = this.#listeners.filter((other) => other !== listener)
    }
  }

  hasListener(type: string): boolean {
    return this.#listeners.some((listener) => listener.type === type)
  }

  /** Whether any hook or listener could receive this type of event. It is true until the plugins have loaded. */
  hasAudience(type: string): boolean {
    return (
      this.#subscribers?.length !== 0 ||
      this.#listeners.some((listener) => listener.type === type || listener.type === "*")
    )
  }

  readonly emit: Emit = (event) => {
    if (!this.hasAudience(event.type)) return
    const cause = this.#loopDetector.causeOfEvent()
    if (cause && this.#loopDetector.isRunaway(cause)) return this.#reportLoop(event, cause)
    if (!this.#subscribers && this.#queue.length >= MAX_QUEUED_BEFORE_LOAD) this.#queue.shift()
    this.#queue.push([{ ...event, id: event.id ?? createId("evt") }, cause])
    if (cause) this.#timeSlice ??= this.#beginTimeSlice()
    if (!cause || !this.#isTimeSliceOver()) this.#deliver()
  }

  running(): number {
    return this.#running.size
  }

  /** Waits for the handlers that one plugin is running now. */
  finished(instance: Instance): Promise<unknown> {
    return Promise.all([...this.#running].map(([handler, owner]) => owner === instance && handler))
  }

  /** Waits until no handler is running, including the handlers of events that handlers raise. */
  async settled(): Promise<void> {
    while (this.#running.size > 0 || (this.#timeSlice && this.#queue.length > 0))
      await Promise.all([...this.#running.keys(), this.#queue.length > 0 && this.#timeSlice?.ended])
  }

  close(): void {
    this.#subscribers = []
    this.#listeners = []
    this.#queue = []
    this.#loopDetector.stopTracing()
  }

  #beginTimeSlice(): { endsAt: number; ended: Promise<void> } {
    const ended = new Promise<void>((resolve) =>
      setImmediate(() => {
        this.#timeSlice = undefined
        this.#deliver()
        resolve()
      }),
    )
    return { endsAt: performance.now() + TIME_SLICE_MS, ended }
  }

  #isTimeSliceOver(): boolean {
    return this.#timeSlice !== undefined && performance.now() > this.#timeSlice.endsAt
  }

  #reportLoop({ type }: Announcement, { name }: Cause): void {
    const message = `an event handler raises "${type}" without end, so those events were dropped`
    this.#report({
      severity: "error",
      code: "event-loop",
      message,
      help: `Make ${name} ignore the events that it causes.`,
    })
  }

  #deliver(): void {
    if (this.#isDelivering || !this.#subscribers) return
    this.#isDelivering = true
    do {
      for (const [event, cause] of this.#queue.splice(0)) {
        for (const { instance, call } of this.#subscribers) {
          this.#track(
            this.#loopDetector.trace(instance.owner.name, cause, () => call({ event }, this.#report)),
            instance,
          )
        }
        for (const listener of this.#listeners) {
          if (listener.type === event.type || listener.type === "*")
            this.#loopDetector.trace(`the listener for "${listener.type}"`, cause, () => this.#notify(listener, event))
        }
      }
    } while (this.#queue.length > 0 && !this.#isTimeSliceOver())
    this.#isDelivering = false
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

  #track(handler: Promise<unknown>, instance?: Instance): void {
    this.#running.set(handler, instance)
    void handler.then(() => this.#running.delete(handler))
  }
}
