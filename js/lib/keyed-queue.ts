// A queue that runs one task at a time for each key.
import type { Awaitable } from "../../index.js"

export class KeyedQueue {
  readonly #tails = new Map<string, Promise<void>>()

  run<Result>(key: string, work: () => Awaitable<Result>): Promise<Result> {
    const result = (this.#tails.get(key) ?? Promise.resolve()).then(work)
    const cleanUp = (): void => {
      if (this.#tails.get(key) === tail) this.#tails.delete(key)
    }
    const tail = result.then(cleanUp, cleanUp)
    this.#tails.set(key, tail)
    return result
  }

  /** Waits for every task queued so far. */
  settled(): Promise<unknown> {
    return Promise.all(this.#tails.values())
  }
}
