// The JavaScript end of the Rust watchdog. It hands out walks, each with its slot in shared memory, and turns alarms
// into rejections and warnings.
import type { Diagnostic, HostOptions, Timing } from "../../index.js"
import { HostError } from "../diagnostics.ts"
import { addon, finite } from "../native.ts"
import { type Callee, type Step, type Tally, Walk } from "./walk.ts"

/** Who answers for a call. */
export interface Owner {
  plugin: string
  name: string
  file?: string
}

export interface Registration extends Owner {
  keys: Record<string, string>
}

export type Role = "chain" | "lifecycle" | "broadcast" | "entry"

export interface Compiled {
  chains: Record<string, { role: Role; timed: boolean; steps: [registration: number, site: number][] }>
  hooks: string[][]
  diagnostics: Diagnostic[]
}

type Alarm = { diagnostic: Diagnostic } & (
  | { kind: "slow" }
  | { kind: "expired"; slot: number; ticket: number; newest: boolean }
)

interface Native {
  compile(registrations: Registration[]): Compiled
  site(site: Owner & { stage: string }): [site: number, timed: boolean]
  addPage(): Uint32Array
  setAwake(awake: boolean): void
  sampledMilliseconds(site: number): number
  stop(): void
}

interface Addon {
  Watchdog: new (timeouts: object, onAlarms: (alarms: Alarm[]) => void) => Native
}

/** How long after the last call the watchdog parks, and the process may exit. */
const LINGER_MS = 20

export class Watchdog {
  readonly exact: boolean
  /** The last ticket given out. */
  ticket = 0
  readonly #native: Native
  readonly #report: (diagnostic: Diagnostic) => void
  readonly #walks: Walk[] = []
  readonly #idle: Walk[] = []
  readonly #tallies = new Map<number, Tally & Omit<Timing, keyof Tally>>()
  /** The newest page of slots. */
  #page: Uint32Array | undefined
  #linger: NodeJS.Timeout | undefined
  #holdsProcess = false

  constructor({ timeouts = {}, timings }: HostOptions, report: (diagnostic: Diagnostic) => void) {
    const limits = { load: finite(timeouts.load), hook: finite(timeouts.hook), close: finite(timeouts.close) }
    this.#native = new (addon<Addon>().Watchdog)(limits, (alarms) => alarms.forEach((alarm) => this.#answer(alarm)))
    this.#report = report
    this.exact = timings === "exact"
  }

  compile(registrations: Registration[]): Compiled {
    return this.#native.compile(registrations)
  }

  step(site: number, owner: Owner, hook: string, callee: Callee): Step {
    const tally = this.#tallies.get(site) ?? { plugin: owner.plugin, hook, calls: 0, milliseconds: 0 }
    this.#tallies.set(site, tally)
    return { site, callee, tally }
  }

  /** Calls each step with `input` and `output`, in turn, and gives `output`. */
  walk<Output>(steps: Step[], timed: boolean, input: unknown, output: Output): Promise<Output> {
    if (this.#linger === undefined || (timed && !this.#holdsProcess)) this.#wake(timed)
    return (this.#idle.pop() ?? this.#grow()).start(steps, timed, input, output) as Promise<Output>
  }

  /** Runs one stage of a plugin's life under the deadline that the core gives it. */
  async guard<Result>(owner: Owner, stage: string, work: () => Result): Promise<Awaited<Result>> {
    const [site, timed] = this.#native.site({ ...owner, stage })
    let result!: Result
    const step = { site, callee: () => (result = work()), tally: { calls: 0, milliseconds: 0 } }
    try {
      await this.walk([step], timed, undefined, undefined)
    } finally {
      // A program that only opens a host need not wait for the timer to notice.
      if (this.#linger && this.#idle.length === this.#walks.length) this.#wake(false)
    }
    return await result
  }

  release(walk: Walk): void {
    this.#idle.push(walk)
  }

  /** Waits for the walks that are in flight now. */
  finished(): Promise<unknown> {
    return Promise.allSettled(this.#walks.flatMap((walk) => walk.outcome ?? []))
  }

  timings(): Timing[] {
    const used = [...this.#tallies].filter(([, tally]) => tally.calls > 0)
    return used.map(([site, tally]) => ({
      ...tally,
      milliseconds: this.exact ? tally.milliseconds : this.#native.sampledMilliseconds(site),
    }))
  }

  /** Calls still in flight keep their deadlines; the watchdog stops after the last of those. */
  stop(): void {
    if (this.#walks.some((walk) => walk.isTimed)) return void setTimeout(() => this.stop(), LINGER_MS)
    clearTimeout(this.#linger)
    this.#native.stop()
  }

  #grow(): Walk {
    const at = this.#page ? (2 * this.#walks.length) % this.#page.length : 0
    if (at === 0) this.#page = this.#native.addPage()
    const walk = new Walk(this, this.#page!, at)
    this.#walks.push(walk)
    return walk
  }

  /** One timer stands for all calls, so that a call itself touches neither the addon nor the event loop. */
  #wake(holdProcess: boolean): void {
    if (this.#linger === undefined) this.#native.setAwake(true)
    this.#linger ??= setTimeout(() => this.#rest(), LINGER_MS)
    this.#holdsProcess = holdProcess
    if (holdProcess) this.#linger.ref()
    else this.#linger.unref()
  }

  #rest(): void {
    this.#linger = undefined
    if (this.#idle.length < this.#walks.length) this.#wake(this.#walks.some((walk) => walk.isTimed))
    else this.#native.setAwake(false)
  }

  #answer(alarm: Alarm): void {
    if (alarm.kind === "slow") return this.#report(alarm.diagnostic)
    const walk = this.#walks[alarm.slot]!
    if (walk.ticket === alarm.ticket) {
      // The call may yet settle, so its slot goes to a new walk that it cannot reach.
      this.#walks[alarm.slot] = walk.abandon(new HostError(alarm.diagnostic))
      this.release(this.#walks[alarm.slot]!)
      this.#report(alarm.diagnostic)
    } else if (alarm.newest) {
      const message = `${alarm.diagnostic.message}, holding the thread so that it could not be stopped`
      this.#report({
        ...alarm.diagnostic,
        severity: "warning",
        code: "blocking",
        message,
        help: "Move the long synchronous work out of it.",
      })
    }
  }
}
