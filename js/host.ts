// The host: it holds the current generation and what outlives one, and answers the public API from them.
import type { PluginInput } from "@opencode-ai/plugin"
import type * as api from "../index.js"
import type { Core } from "./core.ts"
import { describeThrown, HostError, Journal } from "./diagnostics.ts"
import { Events } from "./dispatch/events.ts"
import { Watchdog } from "./dispatch/watchdog.ts"
import { Generation, type Workshop } from "./generation.ts"
import type { Layout, Plan } from "./native.ts"
import { checkOptions, misnamedOptions } from "./options.ts"
import { Permissions } from "./permissions/index.ts"
import { Planner } from "./planner.ts"
import { createContext } from "./plugins/context.ts"
import { Modules } from "./plugins/modules.ts"
import { loadPolicy, type Policy } from "./policy.ts"
import { briefly, Reloads } from "./reloads.ts"
import { Server } from "./server/index.ts"
import { Watcher } from "./watch.ts"

/** Where the testing kit reaches in. */
export interface Seams {
  context?(input: PluginInput, plugin: string): PluginInput
}

type ForAgent = { agent?: string }

const WATCHER_EVENTS = ["*", "file.watcher.updated", "vcs.branch.updated"]
const HANDLERS = { plugin: "event handlers", name: "an event handler" }

export async function openHost(options: api.HostOptions, seams: Seams): Promise<api.Host> {
  checkOptions(options)
  const journal = new Journal(options.onLog)
  misnamedOptions(options).forEach(journal.report)
  const planner = new Planner(options, journal.log)
  const startedAt = Date.now()
  const trusted = await planner.isTrusted(false)
  const plan = await planner.plan(trusted)
  const host = new Host({ options, seams, journal, planner, trusted, plan, policy: await loadPolicy(plan.native, []) })
  await Host.start(host, startedAt)
  return host
}

/** Puts placeholders back in the place of the values that the host's config substituted. */
export function maskSecrets(host: api.Host, text: string): string {
  return Host.planOf(host as Host).native.mask(text)
}

/** As `host.permission`, but with a command taken apart and a path resolved, as in a real call. */
export function decideCall(host: api.Host, tool: string, subject: string, agent?: string): api.Decision {
  return Host.decideCall(host as Host, tool, subject, agent)
}

export function describeProject({ projectId, worktree, gitDir }: Layout): api.Host["project"] {
  const now = Date.now()
  return Object.assign(
    { id: projectId, worktree, time: { created: now, updated: now } },
    { sandboxes: [] },
    gitDir && { vcs: "git" as const },
  )
}

interface Beginning {
  options: api.HostOptions
  seams: Seams
  journal: Journal
  planner: Planner
  trusted: boolean
  plan: Plan
  policy: Policy
}

class Host implements api.Host {
  readonly directory: string
  readonly worktree: string
  readonly project: api.Host["project"]
  readonly #journal: Journal
  readonly #planner: Planner
  readonly #workshop: Workshop
  readonly #events: Events
  readonly #server: Server
  readonly #watcher: Watcher
  #current: Generation
  #trusted: boolean
  readonly #reloads = new Reloads()
  /** The tool calls in flight, each with the means to tell it that the host has closed. */
  readonly #calls = new Map<Promise<unknown>, AbortController>()
  #closing: Promise<void> | undefined
  #closed = false

  constructor({ options, seams, journal, planner, trusted, plan, policy }: Beginning) {
    this.directory = plan.layout.directory
    this.worktree = plan.layout.worktree
    this.project = describeProject(plan.layout)
    this.#journal = journal
    this.#planner = planner
    this.#trusted = trusted
    const core: Core = {
      host: this,
      options,
      layout: plan.layout,
      env: planner.place.env,
      skillBody: (name) => this.#current.policy.native.skillBody(name) ?? "",
      report: journal.report,
      log: journal.log,
    }
    const watchdog = new Watchdog(options, journal.report)
    const permissions = new Permissions(core)
    const modules = new Modules(watchdog, (plugin) => {
      const context = createContext(core, this.#server, plugin)
      return seams.context?.(context, plugin) ?? context
    })
    this.#workshop = { core, watchdog, permissions, modules }
    this.#events = new Events(journal.report)
    this.#current = new Generation(this.#workshop, plan, policy)
    this.#server = new Server(core, { permissions, authHooks: () => this.#entries("auth") })
    this.#watcher = new Watcher(core, this.#events)
  }

  static async start(host: Host, startedAt: number): Promise<void> {
    try {
      await host.#current.load()
      await host.#adopt(host.#current, [], startedAt)
    } catch (error) {
      await host.close()
      throw error
    }
  }

  static planOf(host: Host): Plan {
    return host.#current.plan
  }

  static decideCall(host: Host, tool: string, subject: string, agent?: string): api.Decision {
    return host.#workshop.permissions.decideCall(host.#current.policy, tool, subject, agent)
  }

  get config(): api.Config {
    return this.#current.config
  }

  get plugins(): api.PluginInfo[] {
    return this.#current.plugins
  }

  get diagnostics(): api.Diagnostic[] {
    return this.#journal.after(this.#current.diagnostics)
  }

  get providers(): api.ProviderHook[] {
    return this.#entries("provider")
  }

  get auth(): api.Auth {
    return this.#server.auth
  }

  get sessions(): api.Sessions {
    return this.#server.sessions
  }

  /** A closed host refuses: its guards are gone. */
  trigger<Output>(hook: string, input: unknown, output: Output): Promise<Output> {
    return this.#closed ? Promise.reject(closed()) : this.#current.chains.trigger(hook, input, output)
  }

  emit(event: { type: string; properties: object }): void {
    if (typeof event?.type !== "string") throw new TypeError("An event needs a `type`, as in { type, properties }.")
    this.#events.emit(event)
  }

  on<Type extends string>(type: Type, listener: (event: api.EventOf<Type>) => unknown): () => void {
    const stop = this.#events.on(type, listener as (event: object) => unknown)
    if (WATCHER_EVENTS.includes(type) && !this.#closing) this.#watcher.want()
    return stop
  }

  settled(): Promise<void> {
    return this.#events.settled()
  }

  async tools({ agent }: ForAgent = {}): Promise<api.ToolInfo[]> {
    if (this.#closed) throw closed()
    return this.#current.toolbox.list(agent)
  }

  async callTool(id: string, args: unknown, context?: api.CallContext): Promise<api.ToolOutput> {
    if (this.#closed) throw closed()
    const closing = new AbortController()
    const call = this.#current.toolbox.call(id, args, context ?? {}, closing.signal)
    this.#calls.set(call, closing)
    return call.finally(() => this.#calls.delete(call))
  }

  skills({ agent }: ForAgent = {}): api.Skill[] {
    return this.#current.policy.skills(agent)
  }

  skillsPrompt({ agent }: ForAgent = {}): string {
    return this.#current.policy.skillsPrompt(agent)
  }

  agents(): api.AgentInfo[] {
    return this.#current.policy.agents()
  }

  permission(permission: string, pattern: string, { agent }: ForAgent = {}): api.Decision {
    return this.#workshop.permissions.decide(this.#current.policy, permission, pattern, agent)
  }

  explain(key: string): api.Setting[] {
    return this.#current.policy.explain(key)
  }

  timings(): api.Timing[] {
    return this.#workshop.watchdog.timings()
  }

  reload(): Promise<void> {
    return this.#queueReload(true)
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#shutDown())
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }

  #entries<Entry>(key: string): Entry[] {
    return this.#current.chains.entries<Entry>(key).map(([, entry]) => entry)
  }

  #queueReload(asked: boolean): Promise<void> {
    return this.#reloads.queue(async () => {
      const startedAt = Date.now()
      this.#journal.retract("reload-failed")
      try {
        if (!this.#closing) await this.#reload(asked, startedAt)
      } catch (error) {
        const cause = error instanceof HostError ? error.diagnostic : { message: describeThrown(error) }
        const message = `the reload is put off, and the working version stays: ${cause.message}`
        this.#journal.report({ ...cause, severity: "error", code: "reload-failed", message })
        await this.#watchInputs(startedAt, "file" in cause && cause.file ? [cause.file] : [])
      }
    })
  }

  async #reload(asked: boolean, startedAt: number): Promise<void> {
    const trusted = await this.#planner.isTrusted(asked)
    // Dropping the project now would take its guards and rules away with it.
    if (this.#trusted && !trusted) throw new Error("the project has changed, and the change is not trusted")
    const plan = await this.#planner.plan(trusted)
    const lost = plan.native.lostSince(this.#current.plan.native)
    if (lost) throw new HostError(lost)
    const policy = await loadPolicy(plan.native, [], this.#current.policy)
    const [previous, next] = [this.#current, new Generation(this.#workshop, plan, policy)]
    if (this.#closing) return
    await next.load(previous)
    if (this.#closed) return next.dispose(previous)
    this.#trusted = trusted
    const adopted = this.#adopt(next, previous.diagnostics, startedAt)
    const inFlight = [...this.#calls.keys(), this.#events.finished(), this.#workshop.watchdog.finished()]
    await Promise.all([adopted, this.#reloads.retire(inFlight, () => previous.dispose(next))])
    const properties = next.changesSince(previous)
    if (properties) this.emit({ type: "host.reloaded", properties })
  }

  /** The swap itself happens before the first `await`. */
  async #adopt(generation: Generation, known: api.Diagnostic[], startedAt: number): Promise<void> {
    const subscribers = generation.chains.subscribers("event")
    this.#current = generation
    this.#journal.announce(generation.diagnostics, known)
    this.#events.subscribe(subscribers)
    if (this.#closing) return
    const wanted = subscribers.length > 0 || this.#events.hasListener(WATCHER_EVENTS)
    await Promise.all([this.#watcher.configure(generation.plan.native, wanted), this.#watchInputs(startedAt)])
  }

  async #watchInputs(since: number, more: string[] = []): Promise<void> {
    if (!this.#workshop.core.options.hotReload || this.#closing) return
    const { plan, policy } = this.#current
    await this.#watcher.inputs([...plan.inputs, ...policy.inputs, ...more], since, () => void this.#queueReload(false))
  }

  async #shutDown(): Promise<void> {
    const { watchdog, permissions } = this.#workshop
    this.#watcher.close()
    permissions.close()
    const winding = () => Promise.all([this.#events.settled(), this.#reloads.settled()])
    // A handler that overstays has been reported by the watchdog.
    await watchdog.guard(HANDLERS, "close", winding).catch(() => {})
    this.#events.close()
    this.#closed = true
    for (const closing of this.#calls.values()) closing.abort(closed())
    await briefly(Promise.allSettled(this.#calls.keys()))
    await this.#reloads.retireAll()
    await this.#current.dispose()
    await this.#server.close()
    watchdog.stop()
  }
}

function closed(): HostError {
  return new HostError({ severity: "error", code: "closed", message: "the host is closed" })
}
