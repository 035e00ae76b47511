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
/** The longest that a batch waits, so that a handler that never ends cannot stop all file events. */
const LONGEST_WAIT_MS = 1000

interface EventSink {
  emit: Emit
  hasAudience(type: string): boolean
  running(): number
  settled(): Promise<void>
}

export class Watcher {
  readonly #watchOption: boolean | undefined
  readonly #events: EventSink
  readonly #report: Report
  #native?: binding.Watcher
  #plan?: binding.Plan
  #inputsChanged?: () => void
  #isWatching = false
  #isClosed = false

  /** `watchOption` is the host's `watch`. */
  constructor(watchOption: boolean | undefined, events: EventSink, report: Report) {
    this.#watchOption = watchOption
    this.#events = events
    this.#report = report
  }

  /** Applies a new plan after each load. Resolves once the watches are in place, so that no later change is missed. */
  async configure(plan: binding.Plan): Promise<void> {
    this.#plan = plan
    if (!this.#isWatching) this.#isWatching = this.#shouldWatch(plan)
    if (this.#isWatching) await this.#request((native, report) => native.watch(plan, report))
  }

  /** Called when a listener is added. If it wants file events, watching starts before this returns. */
  startIfWanted(): void {
    if (this.#isWatching || !this.#plan || !this.#shouldWatch(this.#plan)) return
    this.#isWatching = true
    try {
      this.#open().watchNow(this.#plan).forEach(this.#report)
    } catch (error) {
      this.#reportFailure(error)
    }
  }

  /** Calls `changed` when one of the paths, or a folder's direct child, changes at or after the time `since`. */
  async watchInputs(paths: string[], since: number, changed: () => void): Promise<void> {
    this.#inputsChanged = changed
    await this.#request((native, report) => native.follow(paths, since, report))
  }

  close(): void {
    this.#isClosed = true
    this.#native?.close()
  }

  #shouldWatch(plan: binding.Plan): boolean {
    const isWanted = EVENTS.some((type) => this.#events.hasAudience(type))
    return !this.#isClosed && addon().shouldWatch(plan, this.#watchOption, isWanted)
  }

  #open(): binding.Watcher {
    // A throw that reached the native caller would end the process.
    const listener = (notice: WatchNotice): void =>
      void this.#receive(notice).catch((error) => this.#reportFailure(error))
    this.#native ??= new (addon().Watcher)(listener)
    return this.#native
  }

  async #request(start: (native: binding.Watcher, report: binding.Report<Diagnostic[]>) => void): Promise<void> {
    if (this.#isClosed) return
    try {
      for (const warning of await job<Diagnostic[]>((report) => start(this.#open(), report))) this.#report(warning)
    } catch (error) {
      this.#reportFailure(error)
    }
  }

  async #receive(notice: WatchNotice): Promise<void> {
    if (this.#isClosed) return
    if (notice.type === "inputs") return this.#inputsChanged?.()
    if (notice.type === "failed") {
      this.close()
      return this.#report(notice.diagnostic)
    }
    try {
      notice.warnings.forEach(this.#report)
      for (const change of notice.changes) this.#emit("file.watcher.updated", change)
      if (notice.head) this.#emit("vcs.branch.updated", notice.head)
      if (this.#events.running() > MAX_RUNNING_HANDLERS) await this.#waitForHandlers()
    } finally {
      this.#native?.acknowledge()
    }
  }

  #emit(type: string, properties: object): void {
    if (!this.#isClosed) this.#events.emit({ type, properties })
  }

  async #waitForHandlers(): Promise<void> {
    let timer: NodeJS.Timeout | undefined
    const timeout = new Promise((resolve) => (timer = setTimeout(resolve, LONGEST_WAIT_MS).unref()))
    await Promise.race([this.#events.settled(), timeout])
    clearTimeout(timer)
  }

  #reportFailure(error: unknown): void {
    this.#report({
      severity: "warning",
      code: "watch-failed",
      message: `the watcher failed, so changes may be missed: ${describeThrown(error)}`,
      help: "Check the process's limits on threads and open files, or pass `watch: false`.",
    })
  }
}
