// Keeps a child process running for a host's plugins. After it dies, the next call starts another and reloads them.
import { AsyncLocalStorage } from "node:async_hooks"
import type { HostOptions } from "../../index.js"
import { describeThrown, hostError, hostClosed, HostError } from "../diagnostics/error.ts"
import { suspendedError } from "../hooks/suspension.ts"
import type { Watchdog } from "../hooks/watchdog.ts"
import { MAX_TIMER_MS } from "../lib/timers.ts"
import type { Answer } from "../dialects/context.ts"
import type { Sources } from "../plugins/runtime.ts"
import { Backoff } from "./backoff.ts"
import { Child, type ChildDeps, type ChildExit } from "./child-process.ts"
import { markHandled } from "./rpc/handles.ts"
import type { Loaded, Outcome } from "./rpc/protocol.ts"
import { childEntry } from "./entry.ts"
import type { Launch } from "./launch.ts"
import type { RemoteModule } from "./remote-module.ts"

export interface SupervisorDeps extends Launch, Pick<ChildDeps, "report"> {
  /** Called when a child has ended, which invalidates the functions that its hooks returned. */
  onEnd(): void
  watchdog: Watchdog
  timeouts: HostOptions["timeouts"]
  answer: Answer
}

/**
 * The child enforces the timeout of each import and factory. If a load takes this many timeouts, the host stops the
 * child.
 */
const TIMEOUTS_PER_LOAD = 4
/** The least time that the child gets to start. A short load timeout is meant for plugins, not for the runtime. */
const SHORTEST_START_MS = 10_000

export class Supervisor {
  /** In load order. */
  readonly modules = new Map<number, RemoteModule>()
  readonly #deps: SupervisorDeps
  readonly #changed: ChildDeps["changed"]
  readonly #unattributedBackoff = new Backoff()
  #sources!: Sources
  #child: Child | undefined
  #lastExit: ChildExit | undefined
  /** The end of the queue in which loading modules, and starting and ending children, run one at a time. */
  #queueEnd: Promise<unknown> = Promise.resolve()
  /** Identifies the queued task that caused the running code, such as a factory's request through its client. */
  readonly #taskContext = new AsyncLocalStorage<object>()
  #runningTask: object | undefined
  #exclusiveTasks = 0
  #isClosed = false

  constructor(deps: SupervisorDeps, changed: ChildDeps["changed"]) {
    this.#deps = deps
    this.#changed = changed
  }

  get child(): Child | undefined {
    return this.#child?.exitError ? undefined : this.#child
  }

  sendSources(method: "refresh" | "restore", { revisions, approved, layout, departures }: Sources): void {
    this.#sources = { revisions, approved, layout, departures }
    void this.child?.channel.call(method, [this.#sources])
  }

  /**
   * Loads a new module. Resolves with the error if the module crashes the child. Rejects if no child can be started.
   */
  loadModule(remote: RemoteModule): Promise<Loaded | HostError> {
    return this.#enqueue(async () => {
      for (;;) {
        const child = await this.ensureChild([])
        this.modules.set(remote.id, remote)
        try {
          const loaded = await this.#load(child, remote)
          remote.child = child
          return loaded
        } catch (error) {
          this.modules.delete(remote.id)
          const wasCrashedByOther = child.exitError && this.#lastExit?.culprit !== remote.id
          if (!wasCrashedByOther) return asHostError(error)
        }
      }
    })
  }

  /**
   * Waits until the modules can be called, or returns `undefined` if they can be now. `isBackground` marks a call that
   * nobody awaits, which cannot deadlock. `ignoresSuspension` loads a module even while it is suspended.
   */
  ready(
    wantedModules: RemoteModule[],
    { isBackground = false, ignoresSuspension = false } = {},
  ): Promise<void> | undefined {
    const { child } = this
    const areLoaded = child && wantedModules.every((remote) => remote.child === child)
    if (areLoaded && !child.healthCheck && this.#exclusiveTasks === 0) return undefined
    // A call caused by the running task would deadlock if it waited for that task.
    if (!isBackground && this.#runningTask && this.#taskContext.getStore() === this.#runningTask)
      return areLoaded
        ? undefined
        : Promise.reject(hostError("plugin-suspended", "the plugins are being started again"))
    const refusal = ignoresSuspension
      ? undefined
      : wantedModules.find(({ backoff }) => backoff.refusal)?.backoff.refusal
    if (refusal) return Promise.reject(refusal)
    return this.runExclusive(() => this.ensureChild(wantedModules, ignoresSuspension))
  }

  /** Queues a task, and makes all calls wait until it has finished. */
  async runExclusive(work: () => Promise<unknown>): Promise<void> {
    this.#exclusiveTasks++
    await this.#enqueue(work).finally(() => this.#exclusiveTasks--)
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await this.#child?.close()
  }

  /**
   * Returns a child with every module that can be loaded. Rejects if one of `wantedModules` cannot be. Call it only
   * from a queued task.
   */
  async ensureChild(wantedModules: RemoteModule[], ignoresSuspension = false): Promise<Child> {
    const failures = new Map<RemoteModule, HostError>()
    for (;;) {
      await this.child?.healthCheck
      const child = this.child ?? (await this.#start())
      for (const remote of this.modules.values()) {
        const isWanted = wantedModules.includes(remote)
        const needsLoading = remote.child !== child && (isWanted || remote.failedIn !== child)
        if (child.exitError || !needsLoading || failures.has(remote)) continue
        const isSuspended = remote.backoff.refusal && !(ignoresSuspension && isWanted)
        if (isSuspended) continue
        await this.#reload(child, remote).catch((error: unknown) => {
          const culprit = child.exitError ? this.modules.get(this.#lastExit?.culprit ?? 0) : remote
          if (culprit) failures.set(culprit, child.exitError ?? this.#recordReloadFailure(child, remote, error))
        })
      }
      if (child.exitError) continue
      const missingModule = wantedModules.find((remote) => remote.child !== child)
      if (missingModule) throw failures.get(missingModule) ?? missingModule.backoff.refusal ?? hostClosed()
      return child
    }
  }

  #enqueue<Result>(work: () => Promise<Result>): Promise<Result> {
    const done = this.#queueEnd.then(async () => {
      try {
        this.#runningTask = {}
        return await this.#taskContext.run(this.#runningTask, work)
      } finally {
        this.#runningTask = undefined
        // While the task context is enabled, it slows every promise in the process on Node 20.
        if (!process.versions.bun) this.#taskContext.disable()
      }
    })
    this.#queueEnd = done.catch(() => {})
    return done
  }

  async #start(): Promise<Child> {
    const { directory, timeouts, answer, watchdog } = this.#deps
    const ownerOf = (module: number) => this.modules.get(module)?.owner
    const monitoring = {
      timeoutMs: watchdog.blockingLimit(),
      ownerOf,
      changed: this.#changed,
      died: this.#onExit,
    }
    if (this.#unattributedBackoff.refusal) throw this.#unattributedBackoff.refusal
    this.#child = undefined
    try {
      const entry = await childEntry(this.#sources.layout.ownCacheDir)
      if (this.#isClosed) throw hostClosed()
      const child = new Child(entry, { ...this.#deps, ...monitoring })
      this.#child = child
      const timeoutMs = Math.max(watchdog.deadline("import"), SHORTEST_START_MS)
      await child.send({ steps: [], timeoutMs }, () =>
        Promise.all([
          child.channel.call("open", [directory, timeouts, answer]),
          child.channel.call("refresh", [this.#sources]),
        ]),
      )
      return child
    } catch (error) {
      if (this.#isClosed) throw hostClosed()
      const cause = [asHostError(error).diagnostic.message, this.#child?.lastErrorLine].filter(Boolean).join(": ")
      await this.#child?.close()
      throw hostError(
        "ended-early",
        `the plugins cannot be isolated: ${cause}`,
        "If there is a `wrap`, check its command.",
      )
    }
  }

  async #load(child: Child, { id, loadable, context }: RemoteModule): Promise<Loaded> {
    const timeoutMs = this.#deps.watchdog.deadline("import")
    const onOverdue = () => child.stop("was stopped, because it let the deadline for loading go by")
    const timer = setTimeout(onOverdue, Math.min(TIMEOUTS_PER_LOAD * Math.max(timeoutMs, 1000), MAX_TIMER_MS))
    try {
      const call = { steps: [{ module: id, address: "" }], timeoutMs }
      const loaded = await child.send(call, (ticket) => child.channel.call("load", [ticket, id, loadable, context]))
      return (loaded ?? {}) as Loaded
    } finally {
      clearTimeout(timer)
    }
  }

  /**
   * Loads a module into a new child and reruns its `config` hooks. Rejects if it has a different number of instances.
   */
  async #reload(child: Child, remote: RemoteModule): Promise<void> {
    const { id, instances, configs, owner } = remote
    const loaded = await this.#load(child, remote)
    if (loaded.instances?.length !== instances.length) throw new HostError(remote.toDiagnostic(loaded.faults?.[0]))
    for (const [address, config] of configs) {
      const call = { steps: [{ module: id, address }], timeoutMs: this.#deps.watchdog.deadline("config") }
      const configure = () =>
        child.send(call, (ticket) => child.channel.call("run", [ticket, address, "lifecycle", config]))
      const outcome = ((await this.#deps.watchdog.guard(owner, "config", configure)) ?? {}) as Outcome
      if ("blame" in outcome) throw new HostError(remote.toDiagnostic(outcome.blame))
    }
    remote.child = child
    if (remote.hasChanged) loaded.instances.forEach((hooks, index) => void markHandled(this.#changed(id, index, hooks)))
  }

  #recordReloadFailure(child: Child, remote: RemoteModule, thrown: unknown): HostError {
    const { diagnostic } = asHostError(thrown)
    const message = `${remote.owner.name} cannot be started again, so calls that need it are refused: ${diagnostic.message || "it registers other hooks than it did"}`
    const error = suspendedError(remote.owner, message, diagnostic)
    remote.failedIn = child
    remote.backoff.countFault(error)
    this.#deps.report(error.diagnostic)
    child.checkHealth()
    return error
  }

  readonly #onExit = (exit: ChildExit): void => {
    const backoff = this.modules.get(exit.culprit ?? 0)?.backoff ?? this.#unattributedBackoff
    this.#lastExit = exit
    this.#deps.onEnd()
    backoff.countFault(exit.error, exit.addresses)
    for (const error of [exit.error, backoff.refusal]) if (error) this.#deps.report(error.diagnostic)
  }
}

export function asHostError(thrown: unknown): HostError {
  return thrown instanceof HostError ? thrown : hostError("plugin-failed", describeThrown(thrown))
}
