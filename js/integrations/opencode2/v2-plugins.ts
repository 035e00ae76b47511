// Watches the plugins that OpenCode 2 runs itself: those written for both versions, and the entries of `plugins`.
// OpenCode silently continues when one fails to start. The bridge treats that like a failed version 1 plugin, and
// refuses the calls that the plugin may have guarded.
import { fileURLToPath } from "node:url"
import { SERVICE } from "../../diagnostics/journal.ts"
import type { Generation } from "../../host/generation.ts"
import { type Suspension, suspendFailed } from "../../host/suspensions.ts"
import type { Plugin as Planned } from "../../native/generated/data.ts"
import { makePlan, placeToEnvironment, type Plan } from "../../native/plan.ts"
import { isLeftToOpenCode, type Module, unloadedModule } from "../../plugins/runtime.ts"
import type { Context, ListedPlugin } from "./api.ts"
import type { Settings } from "./options.ts"
import type { SplitPackage } from "./split-packages.ts"

const NOT_VERSION_2 = /must export a default definition/

interface PlannedModule {
  plan: Plan
  module: Module
}

export class V2PluginMonitor {
  readonly #opencode: Context
  readonly #settings: Settings
  readonly #plan: Plan
  /** The plugins for both versions, which the host skipped because OpenCode runs them. */
  readonly #dualVersion: PlannedModule[]
  /** The entries of `plugins` are not in the host's plan. They are located only once one has failed. */
  #entries: Promise<{ plan: Plan; modules: Map<string, Module> }> | undefined

  constructor(opencode: Context, settings: Settings, { plan, discovered }: Generation, splitPackages: SplitPackage[]) {
    this.#opencode = opencode
    this.#settings = settings
    this.#plan = plan
    const singleEntry = discovered.map(({ version }) => version.module).filter(isLeftToOpenCode)
    this.#dualVersion = [...singleEntry.map((module) => ({ plan, module })), ...splitPackages.map(splitPackageToModule)]
  }

  get hasPlugins(): boolean {
    return this.#dualVersion.length > 0 || this.#plan.listsVersion2
  }

  /** OpenCode lists no plugin until all are set up, and may load one again later. So it is asked at each call. */
  async suspensions(): Promise<Suspension[]> {
    const { data: listed } = await this.#opencode.plugin.list()
    const isRunning = (id?: string) => listed.some((each) => each.id === id && each.state.status === "active")
    const dualVersionFailures = this.#dualVersion
      .filter(({ module }) => !isRunning(module.info.id))
      .flatMap(({ plan, module }) => {
        // A package that OpenCode could not install or import is listed without an id.
        const isModule = (each: ListedPlugin) =>
          each.id === module.info.id || listedSource(each) === plannedSource(module.info)
        const cause = describeFailure(listed.find(isModule))
        return suspendFailed(plan, module, cause, this.#isRequired(module))
      })
    const hasFailed = ({ id, state }: ListedPlugin) => state.status === "failed" && !(id && isRunning(id))
    return [
      ...dualVersionFailures,
      ...(this.#plan.listsVersion2 ? await this.#entrySuspensions(listed.filter(hasFailed)) : []),
    ]
  }

  async #entrySuspensions(failed: ListedPlugin[]): Promise<Suspension[]> {
    const known = new Set(this.#plan.plugins.map(plannedSource))
    const others = failed.filter((listed) => !known.has(listedSource(listed)))
    if (others.length === 0) return []
    const { plan, modules } = await (this.#entries ??= this.#locateEntries(others.map(listedSource)))
    return others.flatMap((listed) => {
      const module = modules.get(listedSource(listed))
      return module ? suspendFailed(plan, module, describeFailure(listed), false) : []
    })
  }

  async #locateEntries(failed: string[]): Promise<{ plan: Plan; modules: Map<string, Module> }> {
    const { disable, offline, timeouts } = this.#settings.options
    const environment = placeToEnvironment({ directory: this.#opencode.location.directory })
    const request = {
      environment,
      disable,
      installTimeout: timeouts?.install ?? timeouts?.load,
      skipUnusableConfig: true,
    }
    const inspected = await makePlan({ ...request, install: "inspect" })
    // OpenCode keeps its packages elsewhere, so the code of one that has failed may have to be fetched.
    const lacksCode = (planned: Planned) => planned.status === "missing" && failed.includes(plannedSource(planned))
    const plan =
      !offline && inspected.plugins.some(lacksCode) ? await makePlan({ ...request, install: "missing" }) : inspected
    const entries = plan.plugins.filter(
      ({ versions, status, name }) => versions === "second" && status !== "skipped" && name !== SERVICE,
    )
    return { plan, modules: new Map(entries.map((planned) => [plannedSource(planned), unloadedModule(planned)])) }
  }

  #isRequired({ info }: Module): boolean {
    const isNamedIn = (required: string[]) => required.some((name) => this.#plan.native.named(name).includes(info.spec))
    return this.#settings.requirements.some((required) => required === true || (required && isNamedIn(required)))
  }
}

function splitPackageToModule({ plan, planned, id }: SplitPackage): PlannedModule {
  const module = unloadedModule({ ...planned, status: "skipped" })
  return { plan, module: { ...module, info: { ...module.info, id } } }
}

function listedSource({ source }: ListedPlugin): string {
  return source.path ?? source.target ?? ""
}

/** Returns a plugin's source in the form that OpenCode lists. */
function plannedSource({ spec }: Pick<Planned, "spec">): string {
  return spec.startsWith("file:///") ? fileURLToPath(spec) : spec
}

function describeFailure(listed: ListedPlugin | undefined): string {
  const error = listed?.state.error?.split("\n")[0] ?? "it is not among its plugins"
  if (NOT_VERSION_2.test(error)) return "`plugins` is for OpenCode 2's plugins, so list it under `plugin`"
  return `OpenCode 2 did not start it: ${error}`
}
