// The JavaScript end of the Rust watchdog. It gives each HookCall a slot in shared memory, and turns alarms into
// rejections and warnings.
import type { HostOptions, Timing } from "../../index.js"
import { type Diagnostic, HostError, type Report } from "../diagnostics/error.ts"
import { addon } from "../native/addon.ts"
import type * as binding from "../native/generated/binding.ts"
import type { Alarm, Compiled, Registration } from "../native/generated/data.ts"
import { toFiniteTimeout } from "../native/plan.ts"
import type { Owner } from "./instance.ts"
import { type HookCallPool, type Step, type HookStats, HookCall } from "./hook-call.ts"

/** How long after the last call the watchdog parks, and the process may exit. */
const IDLE_DELAY_MS = 20
/** The size of a page of shared memory. Each slot takes two words: a ticket and a site. */
const PAGE_WORDS = 512

export class Watchdog {
  readonly #native: binding.Watchdog
  readonly #report: Report
  readonly #calls: HookCall[] = []
  readonly #pool: HookCallPool
  readonly #stats = new Map<number, Timing>()
  /** The newest page of slots. */
  #page: Uint32Array | undefined
  #idleTimer: NodeJS.Timeout | undefined
  #keepsProcessAlive = false
  #isStopped = false
  /** Set once the watchdog has failed, after which no deadline can be enforced. */
  #fault: Diagnostic | undefined

  constructor({ timeouts = {}, timings }: Pick<HostOptions, "timeouts" | "timings">, report: Report) {
    const limits = {
      load: toFiniteTimeout(timeouts.load),
      hook: toFiniteTimeout(timeouts.hook),
      close: toFiniteTimeout(timeouts.close),
    }
    this.#native = new (addon().Watchdog)(limits, (alarm) => this.#onAlarm(alarm))
    this.#report = report
    this.#pool = { exact: timings === "exact", ticket: 0, idle: [] }
  }

  get exact(): boolean {
    return this.#pool.exact
  }

  /** Returns a stage's timeout, in milliseconds. */
  deadline(stage: string): number {
    return this.#native.deadline(stage) ?? Infinity
  }

  /** How long an isolated child may block its thread, in milliseconds. */
  blockingLimit(): number {
    return this.#native.blockingLimit() ?? Infinity
  }

  compile(registrations: Registration[]): Compiled {
    return this.#native.compile(registrations)
  }

  /** A site keeps its statistics through reloads. */
  statsFor(site: number, { plugin }: Owner, hook: string): HookStats {
    const stats = this.#stats.get(site) ?? { plugin, hook, calls: 0, milliseconds: 0 }
    this.#stats.set(site, stats)
    return stats
  }

  /** Calls each step with `input` and `output`, in turn, and gives `output`. */
  runChain<Output>(steps: Step[], timed: boolean, input: unknown, output: Output): Promise<Output> {
    if (timed && this.#fault) return Promise.reject(new HostError(this.#fault))
    if (this.#idleTimer === undefined || (timed && !this.#keepsProcessAlive)) this.#wake(timed)
    return (this.#pool.idle.pop() ?? this.#addSlot()).start(steps, timed, input, output) as Promise<Output>
  }

  /** Runs one stage of a plugin's lifecycle, such as its import or its factory, under that stage's deadline. */
  async guard<Result>(owner: Owner, stage: string, work: () => Result): Promise<Awaited<Result>> {
    const [site, timed] = this.#native.site({ ...owner, stage })
    let result!: Result
    const step: Step = {
      site,
      callee: () => (result = work()),
      stats: { calls: 0, milliseconds: 0 },
      role: "lifecycle",
    }
    try {
      await this.runChain([step], timed, undefined, undefined)
    } finally {
      // Lets the process exit now, so that a program that only opens a host does not wait for the idle timer.
      if (this.#idleTimer && !this.#isBusy()) this.#wake(/* keepProcessAlive */ false)
    }
    return await result
  }

  /** Waits for the triggers that are in flight now. */
  triggersFinished(): Promise<unknown> {
    return Promise.allSettled(this.#calls.map((call) => call.role === "chain" && call.outcome))
  }

  timings(): Timing[] {
    const calledSites = [...this.#stats].filter(([, stats]) => stats.calls > 0)
    return calledSites.map(([site, stats]) => ({
      ...stats,
      // Hooks in another process are always timed exactly.
      milliseconds: this.exact || stats.milliseconds > 0 ? stats.milliseconds : this.#native.sampledMilliseconds(site),
    }))
  }

  /** Calls still in flight keep their deadlines; the watchdog stops after the last of those. */
  stop(): void {
    if (this.#calls.some((call) => call.isTimed)) return void setTimeout(() => this.stop(), IDLE_DELAY_MS)
    this.#isStopped = true
    clearTimeout(this.#idleTimer)
    this.#native.stop()
  }

  #isBusy(): boolean {
    return this.#pool.idle.length < this.#calls.length
  }

  #addSlot(): HookCall {
    const offset = (2 * this.#calls.length) % PAGE_WORDS
    if (offset === 0) {
      // The array gets an explicit buffer, because an engine may move a small array that has none.
      this.#page = new Uint32Array(new ArrayBuffer(4 * PAGE_WORDS))
      this.#native.addPage(this.#page)
    }
    const call = new HookCall(this.#pool, this.#page!, offset)
    this.#calls.push(call)
    return call
  }

  /** Starts sampling. All calls share one timer, so that a call touches neither the addon nor the event loop. */
  #wake(keepProcessAlive: boolean): void {
    if (this.#isStopped) return
    if (this.#idleTimer === undefined) this.#native.setAwake(true)
    this.#idleTimer ??= setTimeout(() => this.#sleepIfIdle(), IDLE_DELAY_MS)
    this.#keepsProcessAlive = keepProcessAlive
    if (keepProcessAlive) this.#idleTimer.ref()
    else this.#idleTimer.unref()
  }

  #sleepIfIdle(): void {
    this.#idleTimer = undefined
    if (this.#isBusy()) this.#wake(this.#calls.some((call) => call.isTimed))
    else this.#native.setAwake(false)
  }

  #onAlarm(alarm: Alarm): void {
    const { diagnostic } = alarm
    if (alarm.kind === "failed") {
      this.#fault = diagnostic
      this.#calls.forEach((call, slot) => {
        if (call.isTimed) this.#abandon(slot, diagnostic)
      })
    } else if (alarm.kind === "expired") {
      const hasCallEnded = this.#calls[alarm.slot]!.ticket !== alarm.ticket
      if (hasCallEnded) {
        // The call ended before the alarm could be delivered. If no call began after it, it was blocking the thread.
        if (alarm.newest) this.#report(blockingWarning(diagnostic))
        return
      }
      this.#abandon(alarm.slot, diagnostic)
    }
    this.#report(diagnostic)
  }

  /** Rejects the call. Its hook may still settle later, so the slot goes to a new `HookCall`. */
  #abandon(slot: number, reason: Diagnostic): void {
    const replacement = this.#calls[slot]!.abandon(new HostError(reason))
    this.#calls[slot] = replacement
    this.#pool.idle.push(replacement)
  }
}

function blockingWarning(timeout: Diagnostic): Diagnostic {
  const message = `${timeout.message}, holding the thread so that it could not be stopped`
  return {
    ...timeout,
    severity: "warning",
    code: "blocking",
    message,
    help: "Move the long synchronous work out of it.",
  }
}
