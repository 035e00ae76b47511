// Everything that one reading of a project gives. A reload builds the next generation beside this one and swaps it in
// whole, so a call never sees a mixture.
import type { Config, Diagnostic, PluginInfo, ReloadedEvent } from "../index.js"
import type { Core } from "./core.ts"
import { Chains } from "./dispatch/chains.ts"
import type { Watchdog } from "./dispatch/watchdog.ts"
import { refresh } from "./loader/index.ts"
import type { Plan } from "./native.ts"
import type { Permissions } from "./permissions/index.ts"
import { type Configured, runConfigHooks, unconfigured } from "./plugins/configure.ts"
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
  policy: Policy
  chains!: Chains
  toolbox!: Toolbox
  plugins: PluginInfo[] = []
  readonly #workshop: Workshop
  /** The config before any hook changed it. */
  readonly #written: string
  #modules: PluginModule[] = []
  #toolModules: ToolModule[] = []
  #configured: Configured
  /** For each changed module, the working one that it replaces. */
  readonly #replaced = new Map<PluginModule, PluginModule>()
  /** Of edits that were turned down in favour of a working version. */
  readonly #problems: Diagnostic[] = []
  /** Made for this generation and then turned down. */
  readonly #discarded: Instance[] = []

  /** Starts with no plugins, and can already answer their factories' questions. */
  constructor(workshop: Workshop, plan: Plan, policy: Policy) {
    this.#workshop = workshop
    this.plan = plan
    this.#configured = unconfigured(plan.config)
    this.policy = policy
    this.#written = JSON.stringify(plan.config)
    this.#link()
  }

  get config(): Config {
    return this.#configured.config
  }

  get diagnostics(): Diagnostic[] {
    const parts = [
      this.plan,
      ...this.#modules,
      ...this.#toolModules,
      this.chains,
      { diagnostics: [...this.#problems, ...this.#configured.failures.values()] },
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
    await this.#configure(previous)
    if (this.#configured.edits.length === 0) return
    this.policy = await loadPolicy(this.plan.native, this.#configured.edits, previous?.policy)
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
    const effective = (each: Generation): string => each.#configured.edits.at(-1)?.config ?? each.#written
    const config = effective(previous) !== effective(this)
    const skills = previous.policy.revision !== this.policy.revision
    const working = (each: Generation): ToolModule[] =>
      each.#toolModules.filter(({ diagnostics }) => !hasError(diagnostics))
    const tools = plugins || config || skills || !sameItems(working(previous), working(this))
    return tools ? { added, changed, removed, config, tools, skills } : undefined
  }

  /** Disposes, in load order, of each plugin that `other` does not keep, then of those that either turned down. */
  async dispose(other?: Generation): Promise<void> {
    const kept = new Set(other && other.#modules.flatMap(({ instances }) => instances))
    const discarded = [...this.#discarded.splice(0), ...(other ? other.#discarded.splice(0) : [])]
    const all = [...this.#modules.flatMap(({ instances }) => instances), ...discarded]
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
      const isOtherVersion = ({ identity }: PluginModule): boolean =>
        planned.status === "failed" && identity !== undefined && identity === planned.identity
      const old = known.get(planned.spec) ?? previous?.find(isOtherVersion)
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
    if (old?.info.status !== "loaded") return fresh
    const broken =
      fresh.diagnostics.some(({ code }) => code === "plugin-empty") ||
      fresh.info.status === "failed" ||
      (hasError(fresh.diagnostics) && fresh.instances.length < old.instances.length)
    this.#replaced.set(fresh, old)
    return broken ? this.#turnDown(fresh, fresh.diagnostics) : fresh
  }

  /** Gives the working version. */
  #turnDown(fresh: PluginModule, reasons: Diagnostic[]): PluginModule {
    this.#problems.push(...reasons.map(keptWorking))
    this.#discarded.push(...fresh.instances)
    return this.#replaced.get(fresh)!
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
        const reasons = old ? reasonsToKeep(old, fresh) : []
        if (!old || reasons.length === 0) return fresh
        this.#problems.push(...reasons.map(keptWorking))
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
  async #configure(previous: Generation | undefined): Promise<void> {
    if (previous && previous.#written === this.#written && sameItems(previous.#modules, this.#modules)) {
      this.#configured = previous.#configured
      return
    }
    await runConfigHooks(this.chains.subscribers("config"), this.#written, this.#configured)
    if (!previous) return
    // A `config` hook may set rules, so an edit that breaks one is a broken edit.
    const working = this.#modules.map((module) => {
      const [old, failures] = [this.#replaced.get(module), this.#configFailures(module)]
      const broken = old && failures.length > 0 && previous.#configFailures(old).length === 0
      return broken ? this.#turnDown(module, failures) : module
    })
    if (sameItems(working, this.#modules)) return
    this.#modules = working
    this.#configured = unconfigured(JSON.parse(this.#written))
    this.#link()
    await this.#configure(previous)
  }

  #configFailures({ instances }: PluginModule): Diagnostic[] {
    return instances.flatMap((instance) => this.#configured.failures.get(instance) ?? [])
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

/** Empty if the edited tool file may take the working one's place. */
function reasonsToKeep(old: ToolModule, { file, tools, diagnostics }: ToolModule): Diagnostic[] {
  if (hasError(diagnostics)) return diagnostics
  if (Object.keys(tools).length > 0 || Object.keys(old.tools).length === 0) return []
  const help = "If that is meant, delete the file."
  return [{ severity: "warning", code: "file-empty", message: "the tool file no longer exports a tool", file, help }]
}

function sameItems<Item>(first: Item[], second: Item[]): boolean {
  return first.length === second.length && first.every((item, index) => item === second[index])
}
