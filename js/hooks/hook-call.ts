// Runs one pass along a hook's chain, on the JavaScript thread. This is the hot path.
//
// Before each hook it writes two numbers to the memory that the watchdog samples: a ticket, which is new for each call,
// and a site, which identifies the plugin and hook. A `HookCall` is reused and its callbacks are made once, so a
// trigger allocates little but its promise.
import type { Role } from "../native/generated/data.ts"

export type HookFunction = (input: unknown, output: unknown) => unknown

export interface HookStats {
  calls: number
  milliseconds: number
}

export interface Step {
  /** The watchdog's number for this plugin and hook. */
  site: number
  callee: HookFunction
  stats: HookStats
  role: Role
}

/** What all hook calls of one watchdog share. */
export interface HookCallPool {
  /** Whether the clock is read around each call. */
  readonly exact: boolean
  /** The last ticket given out. */
  ticket: number
  readonly idle: HookCall[]
}

const NO_STEPS: Step[] = []
const MAX_TICKET = 2 ** 30 - 1
const ignore = (): void => {}

export class HookCall {
  /** Whether a call with a deadline is in flight. */
  isTimed = false
  outcome: Promise<unknown> | undefined
  readonly #pool: HookCallPool
  readonly #page: Uint32Array
  /** Where this call's slot is in the page. The word there is the ticket, and the next word is the site. */
  readonly #offset: number
  #steps = NO_STEPS
  #index = 0
  #input: unknown
  #output: unknown
  #resolve: (output: unknown) => void = ignore
  #reject: (error: unknown) => void = ignore
  #calledAt = 0
  #isAbandoned = false

  constructor(pool: HookCallPool, page: Uint32Array, offset: number) {
    this.#pool = pool
    this.#page = page
    this.#offset = offset
  }

  get ticket(): number {
    return this.#page[this.#offset]!
  }

  /** The role of the hook that is running. */
  get role(): Role | undefined {
    return this.#steps[0]?.role
  }

  start(steps: Step[], timed: boolean, input: unknown, output: unknown): Promise<unknown> {
    this.isTimed = timed
    this.#steps = steps
    this.#index = 0
    this.#input = input
    this.#output = output
    const promise = new Promise(this.#storeResolvers)
    this.outcome = promise
    this.#advance()
    return promise
  }

  /** Rejects the call, skips its remaining steps, and returns the HookCall that takes over its slot. */
  abandon(error: Error): HookCall {
    this.#isAbandoned = true
    this.#reject(error)
    this.#clear()
    return new HookCall(this.#pool, this.#page, this.#offset)
  }

  readonly #storeResolvers = (resolve: (output: unknown) => void, reject: (error: unknown) => void): void => {
    this.#resolve = resolve
    this.#reject = reject
  }

  readonly #advance = (): void => {
    if (this.#isAbandoned) return
    const pool = this.#pool
    try {
      while (this.#index < this.#steps.length) {
        if (pool.exact) this.#recordElapsed()
        const { site, callee, stats } = this.#steps[this.#index++]!
        stats.calls++
        this.#page[this.#offset + 1] = site
        pool.ticket = (pool.ticket % MAX_TICKET) + 1
        this.#page[this.#offset] = pool.ticket
        const result = callee(this.#input, this.#output)
        // Wrapping in a real promise protects against a thenable that calls back twice, or synchronously.
        if (result !== undefined) return void Promise.resolve(result).then(this.#advance, this.#fail)
      }
    } catch (error) {
      return this.#fail(error)
    }
    this.#resolve(this.#output)
    this.#finish()
  }

  readonly #fail = (error: unknown): void => {
    if (this.#isAbandoned) return
    this.#reject(error)
    this.#finish()
  }

  #finish(): void {
    this.#clear()
    this.#pool.idle.push(this)
  }

  #clear(): void {
    if (this.#pool.exact) this.#recordElapsed()
    this.#page[this.#offset] = 0
    this.isTimed = false
    this.#steps = NO_STEPS
    this.#input = this.#output = this.outcome = undefined
    this.#resolve = this.#reject = ignore
  }

  /** Charges the time since the last reading to the step that has just ended. */
  #recordElapsed(): void {
    const now = performance.now()
    if (this.#index > 0) this.#steps[this.#index - 1]!.stats.milliseconds += now - this.#calledAt
    this.#calledAt = now
  }
}
