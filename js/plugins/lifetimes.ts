// Tracks the live plugin instances of a host, so that each is disposed of exactly once.
import type { Report } from "../diagnostics/error.ts"
import { Chains } from "../hooks/chains.ts"
import type { Instance } from "../hooks/instance.ts"
import type { Watchdog } from "../hooks/watchdog.ts"

export class Lifetimes {
  readonly #alive = new Set<Instance>()
  readonly #watchdog: Watchdog
  readonly #report: Report
  #closed = false

  constructor(watchdog: Watchdog, report: Report) {
    this.#watchdog = watchdog
    this.#report = report
  }

  add(instance: Instance): Instance {
    this.#alive.add(instance)
    if (this.#closed) void this.dispose([instance])
    return instance
  }

  /** Stops tracking an instance that was disposed of elsewhere. */
  forget(instance: Instance): void {
    this.#alive.delete(instance)
  }

  except(excluded: Instance[]): Instance[] {
    const excludedSet = new Set(excluded)
    return [...this.#alive].filter((instance) => !excludedSet.has(instance))
  }

  /** Disposes of the instances one after another. Never rejects. */
  async dispose(instances: Instance[]): Promise<void> {
    const toDispose: Instance[] = []
    for (const instance of instances) {
      const wasAlive = this.#alive.delete(instance)
      if (wasAlive) toDispose.push(instance)
    }
    const isReversed = ({ dialect }: Instance) => dialect?.disposesInReverse
    const ordered = [
      ...toDispose.filter((instance) => !isReversed(instance)),
      ...toDispose.filter(isReversed).reverse(),
    ]
    for (const { call } of new Chains(ordered, this.#watchdog).subscribers("dispose"))
      await call(undefined, this.#report)
    for (const instance of toDispose) await instance.release?.()
  }

  /** Disposes of `first`, then of all other instances, and of any instance that is added later. */
  close(first: Instance[]): Promise<void> {
    this.#closed = true
    return this.dispose([...first, ...this.#alive])
  }
}
