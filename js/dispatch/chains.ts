// The chains that the core compiled for one set of plugins, joined to the functions that they stand for.
import type { Diagnostic } from "../../index.js"
import { blame } from "../plugins/blame.ts"
import type { Instance } from "../plugins/instance.ts"
import type { Callee, Step } from "./walk.ts"
import type { Watchdog } from "./watchdog.ts"

interface Chain {
  timed: boolean
  steps: Step[]
  instances: Instance[]
}

/** One plugin's hook, to be called by itself. */
export interface Subscriber {
  instance: Instance
  /** Never rejects: a failure is handed to `report`. */
  call(input: unknown, report: (diagnostic: Diagnostic) => void): Promise<unknown>
}

export class Chains {
  readonly diagnostics: Diagnostic[]
  readonly #hooks: Map<Instance, string[]>
  readonly #chains = new Map<string, Chain>()
  readonly #watchdog: Watchdog

  constructor(instances: Instance[], watchdog: Watchdog) {
    const types = (instance: Instance) =>
      Object.fromEntries([...instance.values].map(([key, value]) => [key, typeof value]))
    const compiled = watchdog.compile(instances.map((instance) => ({ ...instance.owner, keys: types(instance) })))
    for (const [hook, { role, timed, steps }] of Object.entries(compiled.chains)) {
      const chain: Chain = { timed, steps: [], instances: steps.map(([index]) => instances[index]!) }
      for (const [index, site] of role === "entry" ? [] : steps) {
        const { owner, hooks, values } = instances[index]!
        const callee = values.get(hook) as Callee
        // OpenCode calls only `config`, `event` and `dispose` as methods.
        chain.steps.push(
          watchdog.step(
            site,
            owner,
            hook,
            role === "chain" ? callee : (input) => Reflect.apply(callee, hooks, [input]),
          ),
        )
      }
      this.#chains.set(hook, chain)
    }
    this.diagnostics = compiled.diagnostics
    this.#hooks = new Map(instances.map((instance, index) => [instance, compiled.hooks[index]!]))
    this.#watchdog = watchdog
  }

  readonly trigger = <Output>(hook: string, input: unknown, output: Output): Promise<Output> => {
    const chain = this.#chains.get(hook)
    return chain ? this.#watchdog.walk(chain.steps, chain.timed, input, output) : Promise.resolve(output)
  }

  /** The keys of the `Hooks` type that an instance registered. */
  hooksOf(instance: Instance): string[] {
    return this.#hooks.get(instance) ?? []
  }

  /** The values under `tool`, `auth` or `provider`, in load order. */
  entries<Entry>(key: string): [Instance, Entry][] {
    return (this.#chains.get(key)?.instances ?? []).map((instance) => [instance, instance.values.get(key) as Entry])
  }

  subscribers(hook: string): Subscriber[] {
    const { steps = [], instances = [], timed = false } = this.#chains.get(hook) ?? {}
    return steps.map((step, index) => {
      const [instance, alone] = [instances[index]!, [step]]
      const call: Subscriber["call"] = (input, report) =>
        this.#watchdog.walk(alone, timed, input, undefined).catch((error) => report(blame(instance.owner, hook, error)))
      return { instance, call }
    })
  }
}
