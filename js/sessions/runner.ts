// Runs one session's work in order, keeps the session's status, and stops the work on an abort or a removal.
import type { Sessions, TurnOptions } from "../../index.js"
import { onAbort, unlessAborted } from "../lib/abort.ts"

type Statuses = Pick<Sessions, "get" | "status" | "setStatus">

/** The handle of one piece of work, which exists from the moment that the work is requested. */
export interface Ticket {
  readonly abort: AbortSignal
  /** Whether the work's session has been removed. */
  readonly isSessionRemoved: boolean
  /** Takes the next place in the queue, and resolves when all earlier work has ended. */
  waitInQueue(): Promise<unknown>
  markBusy(): void
  /** The user message that the work has stored. */
  promptID?: string
}

interface Entry {
  controller: AbortController
  queued: boolean
  isSessionRemoved: boolean
}

export class Runner {
  readonly #sessionID: string
  readonly #store: Statuses
  readonly #onDrained: () => void
  readonly #entries = new Set<Entry>()
  /** The end of all work so far, and the end of the work that has taken a place in the queue. */
  #allWorkEnded: Promise<unknown> = Promise.resolve()
  #queueEnded: Promise<unknown> = Promise.resolve()

  constructor(sessionID: string, store: Statuses, onDrained: () => void) {
    this.#sessionID = sessionID
    this.#store = store
    this.#onDrained = onDrained
  }

  /** Holds a place in the queue until `work` settles. When no work is left, the session goes idle. */
  async join<Result>(
    work: (ticket: Ticket) => Promise<Result>,
    { abort, queued = false }: TurnOptions = {},
  ): Promise<Result> {
    let end = (): void => {}
    let isRunning = false
    const ended = new Promise<void>((resolve) => (end = resolve))
    const entry: Entry = { controller: new AbortController(), queued, isSessionRemoved: false }
    this.#entries.add(entry)
    const stopListening =
      abort &&
      onAbort(abort, () => {
        entry.controller.abort(abort.reason)
        if (isRunning) for (const other of this.#entries) if (!other.queued) other.controller.abort()
      })
    const earlierWorkEnded = this.#allWorkEnded
    this.#allWorkEnded = earlierWorkEnded.then(() => ended)
    try {
      // The work does not enter the queue yet, because one of its own hooks may start a turn and wait for it.
      if (queued) await unlessAborted(entry.controller.signal, earlierWorkEnded)
      return await work({
        abort: entry.controller.signal,
        get isSessionRemoved() {
          return entry.isSessionRemoved
        },
        waitInQueue: () => {
          const earlierQueueEnded = this.#queueEnded
          this.#queueEnded = earlierQueueEnded.then(() => ended)
          return earlierQueueEnded.then(() => (isRunning = true))
        },
        markBusy: () => {
          if (!entry.isSessionRemoved) this.#setStatus("busy")
        },
      })
    } finally {
      stopListening?.()
      this.#entries.delete(entry)
      end()
      if (this.#entries.size === 0) {
        this.#onDrained()
        if (this.#store.status(this.#sessionID).type !== "idle") this.#setStatus("idle")
      }
    }
  }

  /** Resolves when all work requested so far has ended. */
  ended(): Promise<unknown> {
    return this.#allWorkEnded
  }

  /** Aborts all work, and resolves once the work in the queue has stored its outcome. */
  interrupt(): Promise<unknown> {
    for (const { controller } of this.#entries) controller.abort()
    return this.#queueEnded
  }

  remove(): void {
    for (const entry of this.#entries) entry.isSessionRemoved = true
    void this.interrupt()
  }

  #setStatus(type: "busy" | "idle"): void {
    if (this.#store.get(this.#sessionID)) this.#store.setStatus(this.#sessionID, { type })
  }
}
