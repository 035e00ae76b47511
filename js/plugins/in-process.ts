// Runs plugins in the current process, which is either the embedding program's or the isolated child process.
import type { DiagnosticCode } from "../../index.js"
import type { Diagnostic, Report } from "../diagnostics/error.ts"
import type { Instance, Owner } from "../hooks/instance.ts"
import type { Watchdog } from "../hooks/watchdog.ts"
import { forget, importModule, refresh } from "../loader/index.ts"
import { addon } from "../native/addon.ts"
import type { Approval } from "../native/generated/binding.ts"
import type { Plugin as Planned, ToolFile } from "../native/generated/data.ts"
import type { Audit } from "../audit/index.ts"
import { diagnoseThrown } from "./diagnose.ts"
import type { Dialect, Factory } from "../dialects/dialect.ts"
import { adoptPlugin, detectDialect, dialectNamed } from "../dialects/index.ts"
import { markNestedHooks } from "../hooks/guard-hooks.ts"
import type { Lifetimes } from "./lifetimes.ts"
import {
  type ContextFor,
  failedModule,
  type ModuleInfo,
  pluginToInfo,
  type Module,
  toOwner,
  type PluginRuntime,
  type ServicesFor,
  type Sources,
  unloadedModule,
} from "./runtime.ts"
import { findExportedTools } from "./tool-files.ts"

export class InProcessRuntime implements PluginRuntime {
  readonly #watchdog: Watchdog
  readonly #lifetimes: Lifetimes
  readonly #onHooksChanged: (instance: Instance) => Promise<void>
  readonly #report: Report
  readonly #files = new Set<string>()
  #approval: Approval | undefined
  #differences: Sources["departures"]

  /** `onHooksChanged` is called when an instance has replaced its hooks. */
  constructor(
    watchdog: Watchdog,
    lifetimes: Lifetimes,
    onHooksChanged: (instance: Instance) => Promise<void>,
    report: Report,
  ) {
    this.#report = report
    this.#watchdog = watchdog
    this.#lifetimes = lifetimes
    this.#onHooksChanged = onHooksChanged
  }

  refresh(sources: Sources): void {
    this.restore(sources)
    this.#differences = sources.departures
    this.#files.clear()
    for (const file in sources.revisions) this.#files.add(file)
    refresh(sources.revisions, sources.layout.ownCacheDir)
  }

  restore({ layout, approved }: Sources): void {
    const previous = this.#approval
    this.#approval = new (addon().Approval)(layout.root, approved?.digests)
    previous?.release()
  }

  close(): void {
    this.#approval?.release()
  }

  /** Starts a plugin that was passed as a value. `position` names a plugin that has no name of its own. */
  async start(plugin: unknown, position: string, contextFor: ContextFor): Promise<Module> {
    // The options have been checked, so some dialect claims the plugin.
    const name = adoptPlugin(plugin)!.name || position
    const owner = { plugin: name, name }
    const audit = this.#differences && (await this.#audit(owner))
    const { id, factory, dialect, source } = adoptPlugin(plugin, audit?.factoryOf)!
    const module = await this.#start(
      { spec: name, ...(id && { id }) },
      owner,
      { factories: [factory], dialect },
      contextFor,
    )
    return { ...module, source: source.toWellFormed() }
  }

  /** Starts a plugin that has no module to import. */
  startDeclared(planned: Planned, contextFor: ContextFor, servicesFor: ServicesFor): Promise<Module> {
    const dialect = dialectNamed(planned.declared?.dialect)
    const factory: Factory = async (...args) => {
      if (!dialect?.declared) throw new Error(`the dialect "${planned.declared?.dialect}" is not registered`)
      return dialect.declared(planned.declared?.definition, servicesFor(planned.spec))(...args)
    }
    return this.#start(
      pluginToInfo(planned),
      toOwner(planned),
      { factories: [factory], dialect },
      contextFor,
      planned.options,
    )
  }

  preparePlugin(planned: Planned, contextFor: ContextFor): () => Promise<Module> {
    if (planned.status !== "ready") return async () => unloadedModule(planned)
    const info = pluginToInfo(planned)
    const owner = toOwner(planned)
    const load = async () => {
      const audit = this.#differences && (await this.#audit(owner))
      const started = now()
      const found = await this.#import(owner, (exports) =>
        (audit?.detectDialect ?? detectDialect)({ exports, planned, files: this.#files }),
      )
      return { found, timedInfo: { ...info, loadTime: now() - started } }
    }
    // Overlapping imports would count each other's time, so exact timings import one module at a time.
    const imported = this.#watchdog.exact ? undefined : load()
    return async () => {
      const { found, timedInfo } = await (imported ?? load())
      if ("fault" in found) return failedModule(timedInfo, [found.fault])
      if ("unsupported" in found) return skippedModule(timedInfo, owner, "unsupported", found.unsupported)
      const moduleInfo = { ...timedInfo, ...(found.id && { id: found.id }) }
      if ("passedOver" in found) {
        const { passedOver: reason, skipCause, dialect } = found
        const skippedInfo = { ...moduleInfo, status: "skipped", reason, ...(skipCause && { skipCause }) } as const
        return { info: skippedInfo, instances: [], diagnostics: [], dialect: found.id && dialect?.name }
      }
      const module = await this.#start(moduleInfo, owner, found, contextFor, planned.options)
      if (!planned.helper || module.faults?.[0]?.code !== "plugin-empty") return module
      return { ...module, info: { ...module.info, status: "skipped" }, diagnostics: [] }
    }
  }

  async loadToolFile(toolFile: ToolFile): Promise<Module> {
    const { name, entry: file } = toolFile
    const owner = toOwner(toolFile)
    const found = await this.#import(owner, (exports) => findExportedTools(name, file, exports))
    if ("fault" in found) return failedModule({ spec: file }, [found.fault])
    const { tools, diagnostics } = found
    const module = { info: { spec: file, status: "loaded" }, diagnostics } satisfies Partial<Module>
    if (Object.keys(tools).length > 0) {
      const hooks = new Map([["tool", tools]])
      const auditedHooks = this.#differences && (await this.#audit(owner)).hooks(hooks)
      return { ...module, instances: [createInstance(owner, auditedHooks ?? hooks)] }
    }
    const message = "the tool file no longer exports a tool"
    const help = "If that is meant, delete the file."
    return {
      ...module,
      instances: [],
      faults: [...diagnostics, { severity: "warning", code: "file-empty", message, file, help }],
    }
  }

  async #audit(owner: Owner): Promise<Audit> {
    return new (await import("../audit/index.ts")).Audit(owner, this.#differences ?? [], this.#report)
  }

  async #import<Found>(
    owner: Required<Owner>,
    read: (exports: Record<string, unknown>) => Found,
  ): Promise<Found | { fault: Diagnostic }> {
    try {
      return read(await this.#watchdog.guard(owner, "import", () => importModule(owner.file)))
    } catch (error) {
      const fault = diagnoseThrown(owner, "import", error)
      // A runtime remembers a failed import, though its cause may lie elsewhere and be fixed.
      forget([owner.file])
      return { fault }
    }
  }

  async #start(
    moduleInfo: ModuleInfo,
    owner: Owner,
    { factories, dialect }: { factories: Factory[]; dialect?: Dialect },
    contextFor: ContextFor,
    options?: Record<string, unknown>,
  ): Promise<Module> {
    const started = now()
    const context = contextFor(owner.plugin)
    const instances: Instance[] = []
    const diagnostics: Diagnostic[] = []
    for (const factory of factories) {
      let creating: Promise<Instance | undefined> | undefined
      const update = async (hooks: Instance["hooks"]): Promise<void> => {
        const created = await creating?.catch(() => {})
        if (!created) return
        created.hooks = hooks
        await this.#onHooksChanged(created)
      }
      const create = () => {
        creating = factory(context, options, update).then(
          (hooks) => hooks && this.#lifetimes.add({ ...createInstance(owner, withNestedHooksMarked(hooks)), dialect }),
        )
        return creating
      }
      try {
        const created = await this.#watchdog.guard(owner, "factory", create)
        if (created) instances.push(created)
      } catch (error) {
        diagnostics.push(diagnoseThrown(owner, "factory", error))
        // A factory that timed out may still return, and its instance must then be disposed of.
        creating?.then((lateInstance) => lateInstance && this.#lifetimes.dispose([lateInstance])).catch(() => {})
      }
    }
    const info = { ...moduleInfo, loadTime: (moduleInfo.loadTime ?? 0) + now() - started }
    const faults = diagnostics.length > 0 ? diagnostics : undefined
    if (instances.length > 0)
      return { info: { ...info, status: "loaded" }, instances, diagnostics, faults, dialect: dialect?.name }
    if (faults) return { ...failedModule(info, faults), dialect: dialect?.name }
    const emptyModule =
      factories.length > 0
        ? moduleWithoutHooks(info, owner)
        : skippedModule(info, owner, "plugin-empty", "it exports no function")
    return { ...emptyModule, faults: emptyModule.diagnostics }
  }
}

/** In milliseconds. The first use of `performance` costs Node 2 ms. */
function now(): number {
  return process.uptime() * 1000
}

function withNestedHooksMarked(hooks: Instance["hooks"]): Instance["hooks"] {
  const markedHooks = new Map(hooks)
  markNestedHooks(markedHooks)
  return markedHooks
}

function createInstance(owner: Owner, hooks: Instance["hooks"]): Instance {
  return { owner, hooks, diagnose: (hook, thrown) => diagnoseThrown(owner, hook, thrown) }
}

function skippedModule(info: ModuleInfo, { plugin, name, file }: Owner, code: DiagnosticCode, reason: string): Module {
  const message = `${name} is skipped: ${reason}`
  const help =
    "Export an async function that returns an object of hooks, or a default object with such a `server` function."
  const warning: Diagnostic = { severity: "warning", code, message, plugin, file, stage: "import", help }
  return { info: { ...info, status: "skipped", reason }, instances: [], diagnostics: [warning] }
}

/** The factory has run, so the module counts as loaded and not as skipped. */
function moduleWithoutHooks(info: ModuleInfo, { plugin, name, file }: Owner): Module {
  const reason = "returned no hooks"
  const help = "If its effects are all that it is for, end it with `return {}`."
  const message = `${name} has run, and ${reason}`
  const warning: Diagnostic = {
    severity: "warning",
    code: "plugin-empty",
    message,
    plugin,
    file,
    stage: "factory",
    help,
  }
  return { info: { ...info, status: "loaded", reason: `it ${reason}` }, instances: [], diagnostics: [warning] }
}
