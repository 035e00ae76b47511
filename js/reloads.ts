// The order of a host's reloads, and the end of the plugins that they replace.

const PATIENCE_MS = 100

/** Waits for calls in flight, but not for long: one of them may itself be waiting for the caller. Says if they ended. */
export function briefly(calls: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, PATIENCE_MS, false)
    void calls.then(() => {
      clearTimeout(timer)
      resolve(true)
    })
  })
}

export class Reloads {
  #last: Promise<void> = Promise.resolve()
  #waiting: Promise<void> | undefined
  /** Each disposal that is still to come or under way, and the function that brings it forward. */
  readonly #retiring = new Map<Promise<void>, () => void>()

  /** Reloads run one at a time, and all who ask meanwhile share the next. `reload` must not reject. */
  queue(reload: () => Promise<void>): Promise<void> {
    return (this.#waiting ??= this.#last =
      this.#last.then(() => {
        this.#waiting = undefined
        return reload()
      }))
  }

  /** Calls `dispose` once the calls in flight have ended, and waits for that unless they take long. */
  async retire(inFlight: Promise<unknown>[], dispose: () => Promise<void>): Promise<void> {
    let hurry!: () => void
    const due = new Promise<void>((resolve) => (hurry = resolve))
    void Promise.allSettled(inFlight).then(hurry)
    const retired: Promise<void> = due.then(dispose).then(() => void this.#retiring.delete(retired))
    this.#retiring.set(retired, hurry)
    if (await briefly(due)) await retired
  }

  async settled(): Promise<void> {
    await this.#last
    await Promise.all(this.#retiring.keys())
  }

  /** Disposes of the replaced plugins now, whatever is in flight. */
  async retireAll(): Promise<void> {
    for (const hurry of this.#retiring.values()) hurry()
    await Promise.all(this.#retiring.keys())
  }
}
