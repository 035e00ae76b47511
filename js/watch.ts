// One host's end of the watcher: turns the core's batches into events, at the pace that the handlers can take.
import type { Diagnostic } from "../index.js"
import type { Core } from "./core.ts"
import { describeThrown } from "./diagnostics.ts"
import { addon, job, type NativePlan } from "./native.ts"

/** With more handlers running than this, the next batch waits, and meanwhile its changes are merged. */
const CROWD = 1000
/** A handler that never ends must not silence the watcher. */
const LONGEST_WAIT_MS = 1000

interface Batch {
  type: "batch"
  changes: { file: string; event: "add" | "change" | "unlink" }[]
  head?: { branch?: string }
  warnings: Diagnostic[]
}
type Notice = Batch | { type: "inputs" }

interface NativeWatcher {
  watch(plan: NativePlan, report: unknown): void
  watchNow(plan: NativePlan): Diagnostic[]
  follow(paths: string[], since: number, report: unknown): void
  acknowledge(): void
  close(): void
}

interface Binding {
  shouldWatch(plan: NativePlan, option: boolean | undefined, wanted: boolean): boolean
  Watcher: new (listener: (notice: Notice) => void) => NativeWatcher
}

interface Handlers {
  running(): number
  settled(): Promise<void>
}

export class Watcher {
  readonly #core: Core
  readonly #handlers: Handlers
  #native?: NativeWatcher
  #plan?: NativePlan
  #inputsChanged?: () => void
  #wanted = false
  #watching = false
  #closed = false

  constructor(core: Core, handlers: Handlers) {
    this.#core = core
    this.#handlers = handlers
  }

  /** Follows each load. Resolves once no change can be missed. */
  async configure(plan: NativePlan, wanted: boolean): Promise<void> {
    this.#plan = plan
    this.#wanted ||= wanted
    this.#watching ||= this.#shouldWatch(plan)
    if (this.#watching) await this.#request((native, report) => native.watch(plan, report))
  }

  /** Something has started to listen. Changes made after this returns are seen. */
  want(): void {
    if (this.#wanted) return
    this.#wanted = true
    if (this.#watching || !this.#plan || !this.#shouldWatch(this.#plan)) return
    this.#watching = true
    try {
      this.#warn(this.#open().watchNow(this.#plan))
    } catch (error) {
      this.#fail(error)
    }
  }

  /** Calls `changed` when one of the paths, or a folder's direct child, changes or has changed from `since` on. */
  async inputs(paths: string[], since: number, changed: () => void): Promise<void> {
    this.#inputsChanged = changed
    await this.#request((native, report) => native.follow(paths, since, report))
  }

  close(): void {
    this.#closed = true
    this.#native?.close()
  }

  #shouldWatch(plan: NativePlan): boolean {
    return !this.#closed && addon<Binding>().shouldWatch(plan, this.#core.options.watch, this.#wanted)
  }

  #open(): NativeWatcher {
    // A throw that reached the native caller would end the process.
    const listener = (notice: Notice): void => void this.#receive(notice).catch((error: unknown) => this.#fail(error))
    return (this.#native ??= new (addon<Binding>().Watcher)(listener))
  }

  async #request(ask: (native: NativeWatcher, report: unknown) => void): Promise<void> {
    if (this.#closed) return
    try {
      this.#warn(await job<Diagnostic[]>((report) => ask(this.#open(), report)))
    } catch (error) {
      this.#fail(error)
    }
  }

  async #receive(notice: Notice): Promise<void> {
    if (this.#closed) return
    if (notice.type === "inputs") return this.#inputsChanged?.()
    try {
      this.#warn(notice.warnings)
      for (const change of notice.changes) this.#emit("file.watcher.updated", change)
      if (notice.head) this.#emit("vcs.branch.updated", notice.head)
      if (this.#handlers.running() > CROWD) await this.#handlersCatchUp()
    } finally {
      this.#native?.acknowledge()
    }
  }

  #emit(type: string, properties: object): void {
    if (!this.#closed) this.#core.host.emit({ type, properties })
  }

  async #handlersCatchUp(): Promise<void> {
    let timer: NodeJS.Timeout | undefined
    const timeout = new Promise((resolve) => (timer = setTimeout(resolve, LONGEST_WAIT_MS).unref()))
    await Promise.race([this.#handlers.settled(), timeout])
    clearTimeout(timer)
  }

  #warn(warnings: Diagnostic[]): void {
    for (const warning of warnings) this.#core.report(warning)
  }

  #fail(error: unknown): void {
    this.#core.report({
      severity: "warning",
      code: "watch-failed",
      message: `the watcher failed, so changes may be missed: ${describeThrown(error)}`,
      help: "Check the process's limits on threads and open files, or pass `watch: false`.",
    })
  }
}
