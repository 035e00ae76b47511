// Queues writes to the database. A write is sent after a short delay or at a flush, and is retried until it succeeds.
import { type HostError, hostClosed, type Report } from "../diagnostics/error.ts"
import { retry } from "./failures.ts"

/** Changes within this time share a write, so a stream of deltas costs ten a second. */
const DELAY_MS = 100
const RETRY_MS = 1000
/** The embedding program needs its connection pool for other work too. */
const MAX_PARALLEL_WRITES = 4

type Send = () => Promise<void>

export class Outbox {
  readonly #timeoutMs: number
  readonly #report: Report
  readonly #pending = new Map<string, Send>()
  #timer: ReturnType<typeof setTimeout> | undefined
  #isClosed = false

  constructor(timeoutMs: number, report: Report) {
    this.#timeoutMs = timeoutMs
    this.#report = report
  }

  /** `send` replaces the key's earlier write, so it must store that write's data too. It may run more than once. */
  enqueue(key: string, send: Send): void {
    this.#pending.set(key, send)
    if (this.#timer?.hasRef() === false) this.#stopTimer()
    this.#schedule(DELAY_MS)
  }

  /** Resolves once the writes now queued under these keys have succeeded. A failure is reported too. */
  async flush(keys: Iterable<string> = this.#pending.keys()): Promise<void> {
    const remainingKeys = new Set([...keys].filter((key) => this.#pending.has(key)))
    if (remainingKeys.size === 0) return
    if (this.#isClosed) throw hostClosed()
    try {
      await retry(this.#timeoutMs, () => this.#deliver(remainingKeys))
    } catch (error) {
      this.#report((error as HostError).diagnostic)
      throw error
    }
    if (this.#pending.size === 0) this.#stopTimer()
  }

  /** Stops sending. */
  close(): void {
    this.#isClosed = true
    this.#stopTimer()
  }

  /** Removes each successful write from `remainingKeys`. A write that fails does not block the others. */
  async #deliver(remainingKeys: Set<string>): Promise<void> {
    const failures: unknown[] = []
    const keys = remainingKeys.values()
    const work = async (): Promise<void> => {
      for (const key of keys) {
        const send = this.#pending.get(key)
        try {
          await send?.()
          if (this.#pending.get(key) === send) this.#pending.delete(key)
          remainingKeys.delete(key)
        } catch (thrown) {
          failures.push(thrown)
        }
      }
    }
    await Promise.all(Array.from({ length: Math.min(MAX_PARALLEL_WRITES, remainingKeys.size) }, work))
    if (failures.length > 0) throw failures[0]
  }

  #schedule(delay: number): ReturnType<typeof setTimeout> | undefined {
    if (this.#timer || this.#isClosed) return undefined
    const timer = setTimeout(async () => {
      const nextDelay = await this.flush().then(
        () => DELAY_MS,
        () => RETRY_MS,
      )
      if (this.#timer !== timer) return
      this.#timer = undefined
      if (this.#pending.size === 0) return
      const nextTimer = this.#schedule(nextDelay)
      // A failure that has been reported does not keep the process alive.
      if (nextDelay === RETRY_MS) nextTimer?.unref()
    }, delay)
    this.#timer = timer
    return timer
  }

  #stopTimer(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
  }
}
