// Lets one task at a time run for each session.
import { AsyncLocalStorage } from "node:async_hooks"
import { unlessAborted } from "../lib/abort.ts"

export class SessionQueue {
  readonly #tails = new Map<string, Promise<unknown>>()
  readonly #running = new AsyncLocalStorage<{ sessionID: string; isActive: boolean }>()

  /** An abort leaves the queue at once. A nested task runs immediately, because queueing it would deadlock. */
  async run<Result>(sessionID: string, task: () => Promise<Result>, abort?: AbortSignal): Promise<Result> {
    const outerSlot = this.#running.getStore()
    if (outerSlot?.sessionID === sessionID && outerSlot.isActive) return task()
    const slot = { sessionID, isActive: true }
    const previousTail = this.#tails.get(sessionID)
    const started = Promise.resolve(previousTail).then(() => this.#running.run(slot, task))
    const result = abort ? unlessAborted(abort, started) : started
    const tail = Promise.allSettled([previousTail, result]).then(() => {
      slot.isActive = false
      if (this.#tails.get(sessionID) === tail) this.#tails.delete(sessionID)
    })
    this.#tails.set(sessionID, tail)
    return result
  }
}
