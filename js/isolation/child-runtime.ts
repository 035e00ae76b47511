// Implements `PluginRuntime` with a child process. It loads modules there, and returns instances whose hooks are
// proxies.
import { HostError } from "../diagnostics/error.ts"
import { settlesSoon } from "../lib/abort.ts"
import { Chains } from "../hooks/chains.ts"
import type { Instance } from "../hooks/instance.ts"
import type { Plugin as Planned, ToolFile } from "../native/generated/data.ts"
import type { Plan } from "../native/plan.ts"
import { ANSWER, CALL_HOST } from "../dialects/context.ts"
import type { Dialect } from "../dialects/dialect.ts"
import { dialectNamed } from "../dialects/index.ts"
import type { Lifetimes } from "../plugins/lifetimes.ts"
import {
  type ContextFor,
  failedModule,
  type ModuleInfo,
  pluginToInfo,
  type Module,
  type PluginRuntime,
  unloadedModule,
} from "../plugins/runtime.ts"
import { RemoteCalls } from "./calls.ts"
import type { Child } from "./child-process.ts"
import { readAmount, readList, readText } from "./rpc/limits.ts"
import type { Loaded } from "./rpc/protocol.ts"
import { RemoteModule } from "./remote-module.ts"
import { asHostError, Supervisor, type SupervisorDeps } from "./supervisor.ts"

export interface ChildRuntimeDeps extends SupervisorDeps {
  lifetimes: Lifetimes
  changed(instance: Instance): Promise<void>
}

/** Neither Node nor Bun unloads a module, so the child is replaced once reloads have let it grow by this much. */
const MAX_MEMORY_GROWTH_BYTES = 32 * 2 ** 20

export class ChildRuntime implements PluginRuntime {
  readonly #deps: ChildRuntimeDeps
  readonly #supervisor: Supervisor
  readonly #calls: RemoteCalls
  #plan!: Plan
  /** The resident memory of each child when its first modules had been loaded. */
  readonly #initialMemory = new WeakMap<Child, Promise<number>>()

  constructor(deps: ChildRuntimeDeps) {
    this.#deps = deps
    this.#supervisor = new Supervisor(deps, (...change) => this.#onHooksChanged(...change))
    this.#calls = new RemoteCalls(this.#supervisor, deps.watchdog)
  }

  refresh(plan: Plan): void {
    const { child } = this.#supervisor
    if (child && !this.#initialMemory.has(child)) this.#initialMemory.set(child, residentMemory(child))
    this.#plan = plan
    this.#supervisor.sendSources("refresh", plan)
  }

  restore(plan: Plan): void {
    this.#supervisor.sendSources("restore", plan)
  }

  close(): Promise<void> {
    return this.#supervisor.close()
  }

  /** Imports run one at a time here, so that a crash of the child can be attributed to one of them. */
  preparePlugin(plugin: Planned, contextFor: ContextFor): () => Promise<Module> {
    return async () => {
      if (plugin.status !== "ready") return unloadedModule(plugin)
      const {
        client: _client,
        serverUrl: _url,
        $: _shell,
        [ANSWER]: answer,
        [CALL_HOST]: callHost,
        ...members
      } = contextFor(plugin.spec)
      return this.#loadModule(
        pluginToInfo(plugin),
        new RemoteModule({ plugin }, this.#plan, { members, answer: answer!, callHost: callHost! }),
      )
    }
  }

  loadToolFile(toolFile: ToolFile): Promise<Module> {
    return this.#loadModule({ spec: toolFile.entry }, new RemoteModule({ toolFile }, this.#plan))
  }

  async #loadModule(baseInfo: ModuleInfo, remote: RemoteModule): Promise<Module> {
    const loaded = await this.#supervisor.loadModule(remote)
    try {
      if (loaded instanceof HostError) throw loaded
      const module = this.#readModule(loaded, baseInfo, remote)
      remote.instances = module.instances.map((instance) => this.#deps.lifetimes.add(instance))
      return module
    } catch (error) {
      return failedModule(baseInfo, [{ ...asHostError(error).diagnostic, plugin: remote.owner.plugin }])
    } finally {
      if (remote.instances.length === 0) this.#supervisor.modules.delete(remote.id)
    }
  }

  #readModule(loaded: Loaded, baseInfo: ModuleInfo, remote: RemoteModule): Module {
    const diagnostics = (values: unknown[]) => readList(values).map((value) => remote.toDiagnostic(value))
    const dialect = dialectNamed(loaded.dialect)
    return {
      dialect: dialect?.name,
      info: { ...baseInfo, ...readLoadOutcome(loaded.info) },
      instances: readList(loaded.instances).map((hooks) => this.#createInstance(remote, hooks, dialect)),
      diagnostics: diagnostics(loaded.diagnostics),
      faults: loaded.faults && diagnostics(loaded.faults),
    }
  }

  #createInstance(remote: RemoteModule, registration: unknown, dialect?: Dialect): Instance {
    const { owner, diagnose } = remote
    const hooks = remote.readHooks(registration, this.#calls.createProxy)
    return { owner, dialect, diagnose, hooks, remote: this.#calls, release: () => this.#release(remote) }
  }

  async #onHooksChanged(module: number, index: number, registration: unknown): Promise<void> {
    // This notification may arrive together with the reply to the load, which must be handled first.
    await new Promise(setImmediate)
    const remote = this.#supervisor.modules.get(module)
    const instance = remote?.instances[Number(index)]
    if (!instance) return
    instance.hooks = remote.readHooks(registration, this.#calls.createProxy)
    remote.hasChanged = true
    await this.#deps.changed(instance)
  }

  /**
   * Called once for each instance of the module. The last call releases the module, and replaces the child if reloads
   * have made it grow too much.
   */
  async #release(remote: RemoteModule): Promise<void> {
    remote.released++
    if (remote.released < remote.instances.length) return
    this.#supervisor.modules.delete(remote.id)
    void remote.child?.channel.call("release", [remote.id])
    const { child } = this.#supervisor
    if (!child || remote.matchesPlan(this.#plan) || !this.#initialMemory.has(child)) return
    if ((await residentMemory(child)) - (await this.#initialMemory.get(child)!) < MAX_MEMORY_GROWTH_BYTES) return
    const idle = child.idle()
    const replacement = idle.then(() => this.#supervisor.runExclusive(() => this.#replaceChild(child))).catch(() => {})
    if (await settlesSoon(idle)) await replacement
  }

  /** Restarts the child, unless a plugin is running old code because its reload failed. Only this child has that code. */
  async #replaceChild(child: Child): Promise<void> {
    const remotes = [...this.#supervisor.modules.values()]
    const canBeLoadedAgain = remotes.every((remote) => remote.matchesPlan(this.#plan))
    if (child.exitError || !canBeLoadedAgain || !(await settlesSoon(child.idle()))) return
    const instances = remotes.flatMap((remote) => remote.instances)
    for (const { call } of new Chains(instances, this.#deps.watchdog).subscribers("dispose"))
      await call(undefined, this.#deps.report)
    await child.close()
    this.#deps.onEnd()
    await this.#supervisor.ensureChild([])
  }
}

function residentMemory(child: Child): Promise<number> {
  return child.channel.call("memory", []).then(readAmount, () => 0)
}

function readLoadOutcome(
  info: Loaded["info"],
): Pick<Module["info"], "status" | "id" | "reason" | "skipCause" | "loadTime"> {
  const { status, id, reason, skipCause, loadTime } = { ...info }
  return {
    status: status === "loaded" || status === "skipped" ? status : "failed",
    ...(id !== undefined && { id: readText(id) }),
    ...(reason !== undefined && { reason: readText(reason) }),
    ...(skipCause === "bridge" && { skipCause }),
    ...(loadTime !== undefined && { loadTime: readAmount(loadTime) }),
  }
}
