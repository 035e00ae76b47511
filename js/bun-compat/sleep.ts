// `Bun.sleep` and `Bun.sleepSync`.
import { setTimeout } from "node:timers/promises"
import { MAX_TIMER_MS } from "../lib/timers.ts"

export function sleep(until: number | Date): Promise<void> {
  const milliseconds = until instanceof Date ? until.getTime() - Date.now() : until
  return setTimeout(Math.min(Math.max(milliseconds, 0), MAX_TIMER_MS))
}

export function sleepSync(milliseconds: number): void {
  if (!(milliseconds >= 0)) throw new TypeError("Bun.sleepSync expects a number that is not negative")
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds)
}
