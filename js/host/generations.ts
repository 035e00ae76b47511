// Holds the current generation, runs reloads, and disposes of the plugins that a reload replaces.
import { describeThrown, HostError } from "../diagnostics/error.ts"
import { type Journal, SERVICE } from "../diagnostics/journal.ts"
import { traced } from "../diagnostics/tracing.ts"
import { settlesSoon, unlessAborted } from "../lib/abort.ts"
import type { Events } from "../hooks/events.ts"
import type { Instance } from "../hooks/instance.ts"
import type { Lifetimes } from "../plugins/lifetimes.ts"
import type { CallsInFlight } from "../tools/in-flight.ts"
import type { Watcher } from "../watch/watcher.ts"
import { Absences } from "./absences.ts"
import { createGeneration, changesBetween, type Generation } from "./generation.ts"
import { emptyGeneration, type Load, type LoadDeps, loadGeneration, reconfigure } from "./load.ts"
import type { ConfiguredServers } from "./mcp.ts"
import type { Planner, ProjectState } from "./planner.ts"

interface GenerationsDeps extends LoadDeps {
  planner: Planner
  journal: Journal
  events: Events
  watcher: Watcher
  lifetimes: Lifetimes
  calls: CallsInFlight
  mcp: ConfiguredServers
  hotReload: boolean
  /** Makes the contexts of plugins whose clients and services answer from `view`. */
  contexts(view: () => Generation): Pick<Load, "contextFor" | "servicesFor">
}

export class Generations {
  current: Generation
  hasStarted = false
  /** False while `current` is a partial generation of the first load. */
  #hasAdopted = false
  readonly #deps: GenerationsDeps
  #lastReload: Promise<void> = Promise.resolve()
  #queuedReload: Promise<void> | undefined
  #isQueuedReloadExplicit = false
  readonly #absences = new Absences()
  /** Starts a hot reload again that was put off for an absent file. */
  #retryTimer: NodeJS.Timeout | undefined
  /** Each disposal that is still to come or under way. */
  readonly #disposals = new Set<Promise<void>>()
  /** `#closing` aborts when the host starts to close, and `#closed` when it stops waiting for calls. */
  readonly #closing = new AbortController()
  readonly #closed = new AbortController()

  constructor(deps: GenerationsDeps, first: ProjectState) {
    this.#deps = deps
    this.current = emptyGeneration(deps, first)
  }

  get isClosing(): boolean {
    return this.#closing.signal.aborted
  }

  /** On the first load there is no earlier generation, so each partial one is published at once. */
  async start(startedAt: number): Promise<void> {
    const publish = (draft: Generation): void => void (this.current = draft)
    const load = { ...this.#deps.contexts(() => this.current), publish, stop: this.#closing.signal }
    const starting = loadGeneration(this.#deps, this.current, load).then((first) => this.#adopt(first, startedAt))
    this.#lastReload = starting.catch(() => {})
    await starting
    this.hasStarted = true
  }

  /** Reloads run one at a time, and all who ask meanwhile share the next. `isExplicit` is false for a hot reload. */
  reload(isExplicit: boolean): Promise<void> {
    this.#isQueuedReloadExplicit ||= isExplicit
    if (this.#queuedReload) return this.#queuedReload
    this.#queuedReload = this.#lastReload.then(() => {
      this.#queuedReload = undefined
      const isAnyExplicit = this.#isQueuedReloadExplicit
      this.#isQueuedReloadExplicit = false
      return traced("reload", {}, () => this.#tryReload(isAnyExplicit))
    })
    this.#lastReload = this.#queuedReload
    return this.#queuedReload
  }

  /**
   * Runs the `config` hooks again, after a plugin's transforms have changed. During the first load it returns at once.
   */
  reconfigure(): Promise<void> {
    const done = this.#lastReload.then(async () => {
      if (!this.#closing.signal.aborted) await this.#replace(await reconfigure(this.#deps, this.current), Date.now())
    })
    this.#lastReload = done.catch(() => {})
    return this.hasStarted ? done : Promise.resolve()
  }

  /** Applies a plugin's changed hooks. If its generation is still loading, `#adopt` applies them instead. */
  async applyChangedHooks(instance: Instance): Promise<void> {
    const { journal, events } = this.#deps
    const previous = this.current
    if (!this.#hasAdopted || this.#closing.signal.aborted || !previous.instances.includes(instance)) return
    this.current = createGeneration(this.#deps, previous)
    journal.logNew(this.current.diagnostics, previous.diagnostics)
    events.subscribe(this.current.chains.subscribers("event"))
    if (!this.hasStarted) return
    const specs = { added: [], changed: [instance.owner.plugin], removed: [] }
    events.emit({ type: "host.reloaded", properties: { ...specs, config: false, tools: true, skills: false } })
  }

  /** Starts no more plugins, and resolves once the reloads under way have ended. */
  stop(): Promise<void> {
    this.#closing.abort()
    clearTimeout(this.#retryTimer)
    return this.#lastReload
  }

  /** Disposes of every plugin, whatever is in flight. */
  async close(): Promise<void> {
    this.#closed.abort()
    await Promise.all(this.#disposals)
    await this.#deps.lifetimes.close(this.current.instances)
    await this.#deps.runtime.close()
  }

  async #tryReload(isExplicit: boolean): Promise<void> {
    const { journal, planner } = this.#deps
    const startedAt = Date.now()
    clearTimeout(this.#retryTimer)
    journal.forgetCode("reload-failed")
    try {
      this.#closing.signal.throwIfAborted()
      const project = await unlessAborted(this.#closing.signal, planner.read(this.current, isExplicit))
      const timeLeft = this.#absences.timeLeft(this.current.plan, project.plan)
      if (timeLeft > 0 && !isExplicit) return await this.#putOff(timeLeft, startedAt)
      await this.#replace(await unlessAborted(this.#closed.signal, this.#loadNext(project)), startedAt)
    } catch (error) {
      if (this.#closing.signal.aborted) return
      const cause = error instanceof HostError ? error.diagnostic : { message: describeThrown(error) }
      const message = `the reload is put off, and the working version stays: ${cause.message}`
      this.#deps.runtime.restore(this.current.plan)
      journal.report({ ...cause, severity: "error", code: "reload-failed", message })
      await Promise.all([
        this.#retire(),
        this.#watchInputs(startedAt, "file" in cause && cause.file ? [cause.file] : []),
      ])
    }
  }

  /** Keeps the current generation, so that no call runs without a guard or a rule whose file is about to come back. */
  async #putOff(delayMs: number, startedAt: number): Promise<void> {
    const message = "A plugin or a config file is gone, so the reload waits to see whether it comes back."
    this.#deps.journal.log({ service: SERVICE, level: "debug", message })
    this.#retryTimer = setTimeout(() => void this.reload(false), Math.ceil(delayMs)).unref()
    await this.#watchInputs(startedAt)
  }

  async #loadNext(project: ProjectState): Promise<Generation> {
    const { contexts } = this.#deps
    const previous = this.current
    const stop = this.#closing.signal
    const start = emptyGeneration(this.#deps, project)
    let draft: Generation | undefined = start
    const load = {
      previous,
      ...contexts(() => draft ?? this.current),
      publish: (next: Generation) => void (draft = next),
      stop,
    }
    return loadGeneration(this.#deps, start, load).finally(() => (draft = undefined))
  }

  async #replace(next: Generation, startedAt: number): Promise<void> {
    this.#closing.signal.throwIfAborted()
    const previous = this.current
    await Promise.all([this.#adopt(next, startedAt, previous), this.#retire()])
    const properties = changesBetween(previous, next)
    if (properties) this.#deps.events.emit({ type: "host.reloaded", properties })
  }

  /** The swap itself happens before the first `await`. */
  async #adopt(loaded: Generation, startedAt: number, previous?: Generation): Promise<void> {
    const { journal, events, watcher, mcp } = this.#deps
    // A plugin may have added or removed a hook while the rest of the generation was loading.
    const generation = loaded.chains.isOutdated() ? createGeneration(this.#deps, loaded) : loaded
    this.current = generation
    this.#hasAdopted = true
    journal.logNew(generation.diagnostics, previous?.diagnostics)
    events.subscribe(generation.chains.subscribers("event"))
    await Promise.all([watcher.configure(generation.plan.native), this.#watchInputs(startedAt), mcp.follow(generation)])
  }

  /** Disposes of the plugins that are not in force once their calls have ended, and waits unless those take long. */
  async #retire(): Promise<void> {
    const { lifetimes, calls, watchdog } = this.#deps
    const toolFileInstances = this.current.toolFiles.flatMap(({ version }) => version.module.instances)
    const leaving = lifetimes.except([...this.current.instances, ...toolFileInstances])
    if (leaving.length === 0) return
    const inFlight = [
      calls.finished(),
      watchdog.triggersFinished(),
      ...leaving.map((each) => this.#waitForHandlers(each)),
    ]
    const callsEnded = unlessAborted(this.#closed.signal, Promise.allSettled(inFlight)).catch(() => {})
    const retired: Promise<void> = callsEnded
      .then(() => lifetimes.dispose(leaving))
      .then(() => void this.#disposals.delete(retired))
    this.#disposals.add(retired)
    if (await settlesSoon(callsEnded)) await retired
  }

  /** Nobody waits for the result of an event handler, so one that times out is reported and left behind. */
  #waitForHandlers(instance: Instance): Promise<unknown> {
    return this.#deps.watchdog.guard(instance.owner, "close", () => this.#deps.events.finished(instance))
  }

  async #watchInputs(since: number, more: string[] = []): Promise<void> {
    if (!this.#deps.hotReload) return
    const { plan, policy } = this.current
    await this.#deps.watcher.watchInputs(
      [...plan.inputs, ...policy.inputs(), ...more],
      since,
      () => void this.reload(false),
    )
  }
}
