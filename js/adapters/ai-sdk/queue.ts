// Runs work in order of arrival, one piece at a time for each session.

export class Queue {
  readonly #lines = new Map<string, Promise<unknown>[]>()

  /** The running piece and the waiting ones. */
  length(sessionID: string): number {
    return this.#lines.get(sessionID)?.length ?? 0
  }

  /** An abort rejects at once and frees the place, even if the work is stuck in a hook or a tool. */
  async run<Result>(sessionID: string, abort: AbortSignal | undefined, work: () => Promise<Result>): Promise<Result> {
    abort?.throwIfAborted()
    const line = this.#lines.get(sessionID) ?? []
    this.#lines.set(sessionID, line)
    let stop = (): void => {}
    const result = new Promise<Result>((resolve, reject) => {
      stop = () => reject(abort?.reason)
      void Promise.allSettled(line).then(() => (abort?.aborted ? undefined : work().then(resolve, reject)))
    })
    line.push(result)
    abort?.addEventListener("abort", stop)
    try {
      return await result
    } finally {
      abort?.removeEventListener("abort", stop)
      line.splice(line.indexOf(result), 1)
      if (line.length === 0) this.#lines.delete(sessionID)
    }
  }
}
