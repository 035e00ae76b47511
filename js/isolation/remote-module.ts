// Represents, in the host, a module that runs in the child. It survives a restart of the child, because its functions
// are called by address.
import { type Diagnostic, describeThrown, HostError } from "../diagnostics/error.ts"
import type { Instance, Owner } from "../hooks/instance.ts"
import type { Plan } from "../native/plan.ts"
import { toOwner } from "../plugins/runtime.ts"
import { Backoff } from "./backoff.ts"
import type { Child } from "./child-process.ts"
import { type Callable, isPlain } from "./rpc/kinds.ts"
import { readDiagnostic, readList, readText } from "./rpc/limits.ts"
import type { Address, Loadable, PluginContext } from "./rpc/protocol.ts"

/** One function of a remote module. */
export interface RemoteFunction {
  remote: RemoteModule
  module: number
  address: string
  hook: string
}

let lastId = 0

export class RemoteModule {
  readonly id = ++lastId
  readonly owner: Required<Owner>
  readonly backoff: Backoff
  /** The child that the module is loaded in. */
  child: Child | undefined
  /** The last child that failed to load the module. */
  failedIn: Child | undefined
  instances: Instance[] = []
  /** Whether the module has replaced its hooks since it was loaded. */
  hasChanged = false
  /**
   * The config that each `config` hook last received, by address. Plugins hold on to the config, so a new child calls
   * these hooks with it again.
   */
  readonly configs = new Map<string, unknown>()
  /** How many of its instances have been released. */
  released = 0
  readonly #revision: string | undefined

  constructor(
    readonly loadable: Loadable,
    plan: Plan,
    readonly context?: PluginContext,
  ) {
    this.owner = toOwner("plugin" in loadable ? loadable.plugin : loadable.toolFile)
    this.backoff = new Backoff(this.owner)
    this.#revision = this.#findRevision(plan)
  }

  /** Whether the plan would load the same code. */
  matchesPlan(plan: Plan): boolean {
    return this.#findRevision(plan) === this.#revision
  }

  #findRevision({ plugins, revisions }: Plan): string | undefined {
    if ("toolFile" in this.loadable) return revisions[this.owner.file]
    return plugins.find(({ spec }) => spec === this.owner.plugin)?.revision
  }

  /** Rebuilds the hooks that the child sent. `createProxy` makes the local stand-in for each function. */
  readHooks(registration: unknown, createProxy: (target: RemoteFunction) => Callable): Map<string, unknown> {
    const restore = (hook: string, value: unknown, ancestors: unknown[] = []): unknown => {
      if (typeof value !== "object" || value === null || ancestors.includes(value)) return value
      const address = (value as Address).$address
      if (typeof address === "string") return createProxy({ remote: this, module: this.id, address, hook })
      const restoreMember = (member: unknown) => restore(hook, member, [...ancestors, value])
      if (Array.isArray(value)) return value.map(restoreMember)
      return isPlain(value)
        ? Object.fromEntries(Object.entries(value).map(([key, member]) => [key, restoreMember(member)]))
        : value
    }
    const entries = readList(registration instanceof Map ? [...registration] : []).filter(([, value]) => value)
    return new Map(entries.map(([key, value]) => [readText(key) ?? "", restore(readText(key) ?? "", value)]))
  }

  /** Reads a diagnostic from the child, which must not be able to blame another plugin. */
  toDiagnostic(value: unknown): Diagnostic {
    const diagnostic = readDiagnostic(value)
    return diagnostic.plugin === undefined ? diagnostic : { ...diagnostic, plugin: this.owner.plugin }
  }

  /** The child has already located the error. The host must not read a file that the child's error names. */
  readonly diagnose: Instance["diagnose"] = (hook, thrown) => {
    const { plugin, name, file } = this.owner
    const hostDiagnostic = thrown instanceof HostError ? thrown.diagnostic : undefined
    if (hostDiagnostic?.plugin === plugin) return hostDiagnostic
    const message = `${name} failed in its "${hook}" hook: ${hostDiagnostic?.message ?? describeThrown(thrown)}`
    const help = hostDiagnostic?.help ?? "Correct the plugin, or disable it."
    return { severity: "error", code: "hook-failed", message, plugin, stage: hook, file, help }
  }
}
