// Turns the Rust file watcher's batches into a host's events, no faster than the handlers can process them.
import { type Diagnostic, describeThrown, type Report } from "../diagnostics/error.ts"
import { addon } from "../native/addon.ts"
import type * as binding from "../native/generated/binding.ts"
import type { WatchNotice } from "../native/generated/data.ts"
import { job } from "../native/job.ts"
import type { Emit } from "../formats/events.ts"

const EVENTS = ["file.watcher.updated", "vcs.branch.updated"]
/** With more handlers running than this, the next batch waits, and meanwhile its changes are merged. */
const MAX_RUNNING_HANDLERS = 1000
/** A handler that never ends must not silence the watcher. */
const LONGEST_WAIT_MS = 1000

interface EventSink {
  emit: Emit
  hasAudience(type: string): boolean
  running(): number
  settled(): Promise<void>
}

export class Watcher {
  readonly #option: boolean | undefined
  readonly #events: EventSink
  readonly #report: Report
  #native?: binding.Watcher
  #plan?: binding.Plan
  #inputsChanged?: () => void
  #watching = false
  #closed = false

  /** `option` is the host's `watch`. */
  constructor(option: boolean | undefined, events: EventSink, report: Report) {
    this.#option = option
    this.#events = events
    this.#report = report
  }

  /** Called after each load. Resolves once no change can be missed. */
  async configure(plan: binding.Plan): Promise<void> {
    this.#plan = plan
    if (!this.#watching) this.#watching = this.#shouldWatch(plan)
    if (this.#watching) await this.#request((native, report) => native.watch(plan, report))
  }

  /** Called when a listener is added. If it wants file events, watching starts before this returns. */
  startIfWanted(): void {
    if (this.#watching || !this.#plan || !this.#shouldWatch(this.#plan)) return
    this.#watching = true
    try {
      this.#open().watchNow(this.#plan).forEach(this.#report)
    } catch (error) {
      this.#fail(error)
    }
  }

  /** Calls `changed` when one of the paths, or a folder's direct child, changes at or after the time `since`. */
  async watchInputs(paths: string[], since: number, changed: () => void): Promise<void> {
    this.#inputsChanged = changed
    await this.#request((native, report) => native.follow(paths, since, report))
  }

  close(): void {
    this.#closed = true
    this.#native?.close()
  }

  #shouldWatch(plan: binding.Plan): boolean {
    const isWanted = EVENTS.some((type) => this.#events.hasAudience(type))
    return !this.#closed && addon().shouldWatch(plan, this.#option, isWanted)
  }

  #open(): binding.Watcher {
    // A throw that reached the native caller would end the process.
    const listener = (notice: WatchNotice): void => void this.#receive(notice).catch((error) => this.#fail(error))
    this.#native ??= new (addon().Watcher)(listener)
    return this.#native
  }

  async #request(ask: (native: binding.Watcher, report: binding.Report<Diagnostic[]>) => void): Promise<void> {
    if (this.#closed) return
    try {
      for (const warning of await job<Diagnostic[]>((report) => ask(this.#open(), report))) this.#report(warning)
    } catch (error) {
      this.#fail(error)
    }
  }

  async #receive(notice: WatchNotice): Promise<void> {
    if (this.#closed) return
    if (notice.type === "inputs") return this.#inputsChanged?.()
    if (notice.type === "failed") {
      this.close()
      return this.#report(notice.diagnostic)
    }
    try {
      notice.warnings.forEach(this.#report)
      for (const change of notice.changes) this.#emit("file.watcher.updated", change)
      if (notice.head) this.#emit("vcs.branch.updated", notice.head)
      if (this.#events.running() > MAX_RUNNING_HANDLERS) await this.#handlersCatchUp()
    } finally {
      this.#native?.acknowledge()
    }
  }

  #emit(type: string, properties: object): void {
    if (!this.#closed) this.#events.emit({ type, properties })
  }

  async #handlersCatchUp(): Promise<void> {
    let timer: NodeJS.Timeout | undefined
    const timeout = new Promise((resolve) => (timer = setTimeout(resolve, LONGEST_WAIT_MS).unref()))
    await Promise.race([this.#events.settled(), timeout])
    clearTimeout(timer)
  }

  #fail(error: unknown): void {
    this.#report({
      severity: "warning",
      code: "watch-failed",
      message: `the watcher failed, so changes may be missed: ${describeThrown(error)}`,
      help: "Check the process's limits on threads and open files, or pass `watch: false`.",
    })
  }
}
