// Imports plugins and tool files, and runs factories. A failure costs only the module that it happens in.
import type { PluginInput } from "@opencode-ai/plugin"
import { basename } from "node:path"
import type { Diagnostic, Plugin, PluginInfo } from "../../index.js"
import type { Owner, Watchdog } from "../dispatch/watchdog.ts"
import { forget, importModule } from "../loader/index.ts"
import type { Plan, PlannedPlugin } from "../native.ts"
import { toolsInFile } from "../tools/index.ts"
import { blame } from "./blame.ts"
import { factoriesIn, type Instance, instanceOf } from "./instance.ts"

export interface PluginModule {
  info: Omit<PluginInfo, "hooks" | "tools">
  /** Of a package: the same at every version. */
  identity?: string
  /** The same for as long as running its factories again would change nothing. */
  revision: string
  instances: Instance[]
  diagnostics: Diagnostic[]
}

export interface ToolModule {
  file: string
  revision: string
  tools: Record<string, unknown>
  diagnostics: Diagnostic[]
}

export const revisionOf = ({ status, revision, options }: PlannedPlugin): string =>
  JSON.stringify([status, revision, options])

export class Modules {
  readonly #watchdog: Watchdog
  readonly #contextFor: (plugin: string) => PluginInput

  constructor(watchdog: Watchdog, contextFor: (plugin: string) => PluginInput) {
    this.#watchdog = watchdog
    this.#contextFor = contextFor
  }

  async own(factory: Plugin, index: number): Promise<PluginModule> {
    const spec = factory.name || `plugins[${index}]`
    const module: PluginModule = {
      info: { spec, status: "loaded", loadTime: 0 },
      revision: "",
      instances: [],
      diagnostics: [],
    }
    return this.#instantiate(module, { plugin: spec, name: spec }, [factory])
  }

  /** Starts the import at once, and gives the function that runs the factories: imports overlap, factories do not. */
  prepare(planned: PlannedPlugin): () => Promise<PluginModule> {
    const { name, identity, status, options, revision: _, ...known } = planned
    const info: PluginModule["info"] = { ...known, status: status === "skipped" ? status : "failed" }
    const module: PluginModule = { info, identity, revision: revisionOf(planned), instances: [], diagnostics: [] }
    if (status !== "ready") return async () => module
    const owner = { plugin: info.spec, name, file: info.entry! }
    const load = () => {
      const started = performance.now()
      return this.#import(owner, module.diagnostics, factoriesIn).finally(
        () => (info.loadTime = performance.now() - started),
      )
    }
    // Imports that overlap are charged each other's time.
    const imported = this.#watchdog.exact ? undefined : load()
    return async () => {
      const factories = await (imported ?? load())
      if (Array.isArray(factories)) return this.#instantiate(module, owner, factories, options)
      if (factories) skip(module, owner, "unsupported", factories.unsupported)
      else info.reason = module.diagnostics[0]!.message
      return module
    }
  }

  async toolFile({ name, entry }: Plan["toolFiles"][number], revision: string): Promise<ToolModule> {
    const diagnostics: Diagnostic[] = []
    const owner = { plugin: entry, name: `the tool file ${basename(entry)}`, file: entry }
    const tools = await this.#import(owner, diagnostics, (exports) => toolsInFile(name, exports))
    return { file: entry, revision, tools: tools ?? {}, diagnostics }
  }

  async #import<Found>(
    owner: Required<Owner>,
    diagnostics: Diagnostic[],
    read: (exports: Record<string, unknown>) => Found,
  ): Promise<Found | undefined> {
    try {
      return read(await this.#watchdog.guard(owner, "import", () => importModule(owner.file)))
    } catch (error) {
      diagnostics.push(blame(owner, "import", error))
      // A runtime remembers a failed import, though its cause may lie elsewhere and be mended.
      forget([owner.file])
      return undefined
    }
  }

  async #instantiate(
    module: PluginModule,
    owner: Owner,
    factories: Plugin[],
    options?: Record<string, unknown>,
  ): Promise<PluginModule> {
    const { info, instances, diagnostics } = module
    const started = performance.now()
    const context = this.#contextFor(owner.plugin)
    for (const factory of factories) {
      try {
        const instance = instanceOf(
          await this.#watchdog.guard(owner, "factory", () => factory(context, options)),
          owner,
        )
        if (instance) instances.push(instance)
      } catch (error) {
        diagnostics.push(blame(owner, "factory", error))
      }
    }
    info.loadTime! += performance.now() - started
    if (instances.length > 0) info.status = "loaded"
    else if (diagnostics[0]) Object.assign(info, { status: "failed", reason: diagnostics[0].message })
    else skip(module, owner, "plugin-empty", "it exports no function that returns hooks")
    return module
  }
}

function skip(module: PluginModule, { plugin, name, file }: Owner, code: string, reason: string): void {
  Object.assign(module.info, { status: "skipped", reason })
  const help =
    "Export an async function that returns an object of hooks, or a default object with such a `server` function."
  module.diagnostics.push({
    severity: "warning",
    code,
    message: `${name} is skipped: ${reason}`,
    plugin,
    file,
    stage: "import",
    help,
  })
}
