// Links the hook chains that the Rust core compiled to the plugins' functions, and runs them.
import type { Diagnostic, Report } from "../diagnostics/error.ts"
import type { Phase } from "../native/generated/data.ts"
import type { Instance, Owner } from "./instance.ts"
import { type ChainRunner, withRemoteSteps } from "./remote-steps.ts"
import type { HookFunction, Step } from "./hook-call.ts"
import type { Watchdog } from "./watchdog.ts"

interface Chain {
  /** Whether the hook has a deadline. */
  timed: boolean
  steps: Step[]
  instances: Instance[]
  /** Present if some of the steps run in another process. */
  runWithRemoteSteps?: ChainRunner
}

/** One plugin's hook, to be called by itself. */
export interface Subscriber {
  instance: Instance
  /** Never rejects: a failure is handed to `report`. */
  call(input: unknown, report: Report, output?: unknown): Promise<unknown>
}

/** Wraps the call of each plugin in a chain, for a caller that needs to know which plugin did what. */
export type Around = (owner: Owner, call: () => Promise<unknown>) => Promise<unknown>

export type Trigger = <Output>(hook: string, input: unknown, output: Output, around?: Around) => Promise<Output>

/** A way to fire hooks, for all plugins or for some. */
export interface Dispatcher {
  readonly trigger: Trigger
  isHooked(hook: string): boolean
}

/**
 * Splits the plugins for work that fires several hooks. All those hooks run for the ordinary plugins first, and then
 * for `enforce.plugins`.
 */
export interface Phases {
  readonly unenforced: Dispatcher
  /** Absent if `enforce.plugins` has no hooks. */
  readonly enforced?: Dispatcher
}

export class Chains {
  readonly trigger: Trigger
  readonly phases: Phases
  readonly diagnostics: Diagnostic[]
  readonly #hooks: Map<Instance, string[]>
  readonly #chains = new Map<string, Chain>()
  readonly #watchdog: Watchdog
  readonly #compiledFrom: Map<Instance, Instance["hooks"]>

  constructor(instances: Instance[], watchdog: Watchdog, phaseOf: (instance: Instance) => Phase = () => "discovered") {
    this.#watchdog = watchdog
    this.#compiledFrom = new Map(instances.map((instance) => [instance, instance.hooks]))
    const hookTypes = ({ hooks }: Instance) => Object.fromEntries([...hooks].map(([key, value]) => [key, typeof value]))
    const compiled = watchdog.compile(
      instances.map((instance) => ({ ...instance.owner, phase: phaseOf(instance), keys: hookTypes(instance) })),
    )
    const unenforcedChains = new Map<string, Chain>()
    const enforced = new Map<string, Chain>()
    for (const [hook, { role, timed, steps, unenforced }] of Object.entries(compiled.chains)) {
      const step = ([index, site]: [number, number]): Step => {
        const { owner, hooks } = instances[index]!
        return { site, callee: hooks.get(hook) as HookFunction, stats: watchdog.statsFor(site, owner, hook), role }
      }
      const link = (someSteps: typeof steps): Chain => {
        const subscribers = someSteps.map(([index]) => instances[index]!)
        return this.#createChain(role === "entry" ? [] : someSteps.map(step), subscribers, timed)
      }
      const fullChain = link(steps)
      this.#chains.set(hook, fullChain)
      // `unenforced` counts the steps that come before those of `enforce.plugins`.
      if (unenforced > 0)
        unenforcedChains.set(hook, unenforced === steps.length ? fullChain : link(steps.slice(0, unenforced)))
      if (unenforced < steps.length) enforced.set(hook, link(steps.slice(unenforced)))
    }
    this.trigger = this.#createDispatcher(this.#chains).trigger
    this.phases = {
      unenforced: this.#createDispatcher(unenforcedChains),
      enforced: enforced.size > 0 ? this.#createDispatcher(enforced) : undefined,
    }
    this.diagnostics = compiled.diagnostics
    this.#hooks = new Map(instances.map((instance, index) => [instance, compiled.hooks[index]!]))
  }

  #createDispatcher(chains: Map<string, Chain>): Dispatcher {
    return {
      isHooked: (hook) => chains.has(hook),
      trigger: (hook, input, output, around) => {
        const chain = chains.get(hook)
        if (!chain) return Promise.resolve(output)
        if (around) return this.#runEachWrapped(chain, input, output, around)
        return this.#run(chain, input, output)
      },
    }
  }

  #createChain(steps: Step[], instances: Instance[], timed: boolean): Chain {
    const remoteRunners = instances.map(({ remote: runner }) => runner)
    if (!remoteRunners.some(Boolean)) return { timed, steps, instances, runWithRemoteSteps: undefined }
    const runWithRemoteSteps = withRemoteSteps(steps, remoteRunners, (localSteps, input, output) =>
      this.#watchdog.runChain(localSteps, timed, input, output),
    )
    return { timed, steps, instances, runWithRemoteSteps }
  }

  #run<Output>({ steps, timed, runWithRemoteSteps }: Chain, input: unknown, output: Output): Promise<Output> {
    return runWithRemoteSteps ? runWithRemoteSteps(input, output) : this.#watchdog.runChain(steps, timed, input, output)
  }

  /** Splits a chain into chains of one step each. */
  #splitSteps({ steps, instances, timed }: Chain): [Instance, Chain][] {
    return steps.map((step, index) => [instances[index]!, this.#createChain([step], [instances[index]!], timed)])
  }

  async #runEachWrapped<Output>(chain: Chain, input: unknown, output: Output, around: Around): Promise<Output> {
    for (const [{ owner }, singleStep] of this.#splitSteps(chain))
      await around(owner, () => this.#run(singleStep, input, output))
    return output
  }

  /** Whether a plugin has replaced its hooks since these chains were compiled. */
  isOutdated(): boolean {
    return [...this.#compiledFrom].some(([instance, hooks]) => instance.hooks !== hooks)
  }

  has(hook: string): boolean {
    return this.#chains.has(hook)
  }

  /** The keys of the `Hooks` type that an instance registered. */
  registeredHooks(instance: Instance): string[] {
    return this.#hooks.get(instance) ?? []
  }

  /** The values under `tool`, `auth` or `provider`, in load order. */
  entries<Entry>(key: string): [Instance, Entry][] {
    return (this.#chains.get(key)?.instances ?? []).map((instance) => [instance, instance.hooks.get(key) as Entry])
  }

  subscribers(hook: string): Subscriber[] {
    const chain = this.#chains.get(hook)
    return (chain ? this.#splitSteps(chain) : []).map(([instance, singleStep]) => ({
      instance,
      call: (input, report, output) =>
        this.#run(singleStep, input, output).catch((error) => report(instance.diagnose(hook, error))),
    }))
  }
}
