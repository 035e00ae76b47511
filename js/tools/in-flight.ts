// Tracks a host's running tool calls, so that closing the host can abort them and wait for them.
import { hostClosed } from "../diagnostics/error.ts"
import { settlesSoon } from "../lib/abort.ts"

export class CallsInFlight {
  readonly #calls = new Map<Promise<unknown>, AbortController>()

  track<Result>(start: (closed: AbortSignal) => Promise<Result>): Promise<Result> {
    const closing = new AbortController()
    const call = start(closing.signal)
    this.#calls.set(call, closing)
    return call.finally(() => this.#calls.delete(call))
  }

  /** Waits for those that are running now. */
  finished(): Promise<unknown> {
    return Promise.allSettled(this.#calls.keys())
  }

  async close(): Promise<void> {
    for (const closing of this.#calls.values()) closing.abort(hostClosed())
    await settlesSoon(this.finished())
  }
}
