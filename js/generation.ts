// Everything that one reading of a project gives. A reload builds the next generation beside this one and swaps it in
// whole, so a call never sees a mixture.
import type { Config, Diagnostic, PluginInfo, ReloadedEvent } from "../index.js"
import type { Core } from "./core.ts"
import { Chains } from "./dispatch/chains.ts"
import type { Watchdog } from "./dispatch/watchdog.ts"
import { refresh } from "./loader/index.ts"
import type { Plan } from "./native.ts"
import type { Permissions } from "./permissions/index.ts"
import type { Instance } from "./plugins/instance.ts"
import { type Modules, type PluginModule, revisionOf, type ToolModule } from "./plugins/modules.ts"
import { loadPolicy, type Policy } from "./policy.ts"
import { Toolbox } from "./tools/index.ts"

export interface Workshop {
  core: Core
  watchdog: Watchdog
  modules: Modules
  permissions: Permissions
}

const hasError = (diagnostics: Diagnostic[]): boolean => diagnostics.some(({ severity }) => severity === "error")

export class Generation {
  readonly plan: Plan
  config: Config
  policy: Policy
  chains!: Chains
  toolbox!: Toolbox
  plugins: PluginInfo[] = []
  readonly #workshop: Workshop
  /** The config before any hook changed it. */
  readonly #written: string
  #modules: PluginModule[] = []
  #toolModules: ToolModule[] = []
  #edits: { file: string; config: string }[] = []
  /** Of `config` hooks, and of edits that were turned down in favour of a working version. */
  #problems: Diagnostic[] = []
  /** Made for this generation and then turned down. */
  readonly #discarded: Instance[] = []

  /** Starts with no plugins, and can already answer their factories' questions. */
  constructor(workshop: Workshop, plan: Plan, policy: Policy) {
    this.#workshop = workshop
    this.plan = plan
    this.config = plan.config
    this.policy = policy
    this.#written = JSON.stringify(plan.config)
    this.#link()
  }

  get diagnostics(): Diagnostic[] {
    const parts = [
      this.plan,
      ...this.#modules,
      ...this.#toolModules,
      this.chains,
      { diagnostics: this.#problems },
      this.policy,
      this.toolbox,
    ]
    return parts.flatMap((part) => part.diagnostics)
  }

  /** Keeps each module of `previous` that has not changed, or whose change is broken. */
  async load(previous?: Generation): Promise<void> {
    refresh(this.plan.revisions, this.plan.layout.ownCacheDir)
    this.#modules = await this.#loadPlugins(previous && previous.#modules)
    this.#toolModules = await this.#loadToolFiles(previous ? previous.#toolModules : [])
    this.#link()
    if (previous && previous.#written === this.#written && sameItems(previous.#modules, this.#modules)) {
      this.config = previous.config
      this.#edits = previous.#edits
      this.#problems.push(...previous.#problems.filter(({ stage }) => stage === "config"))
    } else await this.#configure()
    if (this.#edits.length === 0) return
    this.policy = await loadPolicy(this.plan.native, this.#edits, previous?.policy)
    this.toolbox = this.#fillToolbox()
  }

  /** What differs from `previous`, or nothing if nothing does. */
  changesSince(previous: Generation): ReloadedEvent["properties"] | undefined {
    const [before, now] = [previous, this].map(
      (each) => new Map(each.#modules.filter((m) => m.instances.length).map((m) => [m.info.spec, m])),
    ) as [Map<string, PluginModule>, Map<string, PluginModule>]
    const added = [...now.keys()].filter((spec) => !before.has(spec))
    const removed = [...before.keys()].filter((spec) => !now.has(spec))
    const changed = [...now]
      .filter(([spec, module]) => before.has(spec) && before.get(spec) !== module)
      .map(([spec]) => spec)
    const plugins = added.length + removed.length + changed.length > 0
    const config =
      (previous.#edits.at(-1)?.config ?? previous.#written) !== (this.#edits.at(-1)?.config ?? this.#written)
    const skills = previous.policy.revision !== this.policy.revision
    const working = (each: Generation): ToolModule[] =>
      each.#toolModules.filter(({ diagnostics }) => !hasError(diagnostics))
    const tools = plugins || config || skills || !sameItems(working(previous), working(this))
    return tools ? { added, changed, removed, config, tools, skills } : undefined
  }

  /** Disposes, in load order, of each plugin that `next` does not keep. */
  async dispose(next?: Generation): Promise<void> {
    const kept = new Set(next && next.#modules.flatMap(({ instances }) => instances))
    const all = [...this.#modules.flatMap(({ instances }) => instances), ...(next ? next.#discarded : [])]
    const leaving = new Chains(
      all.filter((instance) => !kept.has(instance)),
      this.#workshop.watchdog,
    )
    for (const { call } of leaving.subscribers("dispose")) await call(undefined, this.#workshop.core.report)
  }

  async #loadPlugins(previous: PluginModule[] | undefined): Promise<PluginModule[]> {
    const { core, modules } = this.#workshop
    const own = core.options.plugins ?? []
    const known = new Map(previous?.slice(own.length).map((module) => [module.info.spec, module]))
    const loaders = this.plan.plugins.map((planned) => {
      const old =
        known.get(planned.spec) ??
        (planned.status === "failed" ? known.get(predecessor(planned.spec, [...known.keys()])) : undefined)
      if (old?.revision === revisionOf(planned) && old.info.status !== "failed") return async () => old
      const load = modules.prepare(planned)
      return async () => this.#preferWorking(await load(), old)
    })
    const loaded = previous?.slice(0, own.length) ?? []
    for (const factory of own.slice(loaded.length)) loaded.push(await modules.own(factory, loaded.length))
    for (const load of loaders) loaded.push(await load())
    return loaded
  }

  /** A half-saved file must not take a guard away: it may be empty, or fail in one export of several. */
  #preferWorking(fresh: PluginModule, old: PluginModule | undefined): PluginModule {
    const emptied = fresh.diagnostics.some(({ code }) => code === "plugin-empty")
    const failed =
      fresh.info.status === "failed" ||
      (hasError(fresh.diagnostics) && fresh.instances.length < (old?.instances.length ?? 0))
    if (old?.info.status !== "loaded" || !(emptied || failed)) return fresh
    this.#problems.push(...fresh.diagnostics.map(keptWorking))
    this.#discarded.push(...fresh.instances)
    return old
  }

  #loadToolFiles(previous: ToolModule[]): Promise<ToolModule[]> {
    const working = new Map(
      previous.filter(({ diagnostics }) => !hasError(diagnostics)).map((module) => [module.file, module]),
    )
    return Promise.all(
      this.plan.toolFiles.map(async (file) => {
        const [old, revision] = [working.get(file.entry), file.name + this.plan.revisions[file.entry]]
        if (old?.revision === revision) return old
        const fresh = await this.#workshop.modules.toolFile(file, revision)
        if (!old || !hasError(fresh.diagnostics)) return fresh
        this.#problems.push(...fresh.diagnostics.map(keptWorking))
        return old
      }),
    )
  }

  #link(): void {
    const chains = new Chains(
      this.#modules.flatMap(({ instances }) => instances),
      this.#workshop.watchdog,
    )
    const tools = new Map(chains.entries<object>("tool"))
    this.chains = chains
    this.toolbox = this.#fillToolbox()
    this.plugins = this.#modules.map(({ info, instances }) => ({
      ...info,
      hooks: [...new Set(instances.flatMap((instance) => chains.hooksOf(instance)))],
      tools: [...new Set(instances.flatMap((instance) => Object.keys(tools.get(instance) ?? {})))],
    }))
  }

  /** The hooks work on config that is fresh from the files, so their changes never pile up. */
  async #configure(): Promise<void> {
    let last = this.#written
    for (const { instance, call } of this.chains.subscribers("config")) {
      await call(this.config, (problem) => this.#problems.push(problem))
      const config = asJson(this.config)
      if (config !== last) this.#edits.push({ file: instance.owner.file ?? instance.owner.plugin, config })
      last = config
    }
  }

  #fillToolbox(): Toolbox {
    const { core, permissions } = this.#workshop
    const sources = [
      { source: "builtin" as const, tools: core.options.tools ?? {} },
      ...this.#toolModules.map(({ file, tools }) => ({ source: "file" as const, tools, file })),
      ...this.chains
        .entries<Record<string, unknown>>("tool")
        .map(([{ owner }, tools]) => ({ source: "plugin" as const, tools, file: owner.file, plugin: owner.plugin })),
    ]
    return new Toolbox({ core, permissions, policy: this.policy, trigger: this.chains.trigger, sources })
  }
}

function keptWorking(diagnostic: Diagnostic): Diagnostic {
  return { ...diagnostic, help: `${diagnostic.help} Until then the working version stays.` }
}

/** The spec that listed the same package at another version. */
function predecessor(spec: string, specs: string[]): string {
  const name = (text: string): string => text.replace(/(?<=.)@[^/]*$/, "")
  return specs.find((other) => name(other) === name(spec)) ?? spec
}

function sameItems<Item>(first: Item[], second: Item[]): boolean {
  return first.length === second.length && first.every((item, index) => item === second[index])
}

/** A hook may put anything into the config. What JSON cannot hold is nothing that the core reads. */
function asJson(config: Config): string {
  const ancestors: unknown[] = []
  return JSON.stringify(config, function (this: unknown, _, value: unknown) {
    if (typeof value === "string") return value.toWellFormed()
    if (typeof value !== "object") return typeof value === "bigint" ? undefined : value
    ancestors.length = ancestors.indexOf(this) + 1
    if (ancestors.includes(value) || ancestors.length > 64) return undefined
    ancestors.push(value)
    return value
  })
}
