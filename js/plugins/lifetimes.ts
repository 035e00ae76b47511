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

  except(kept: Instance[]): Instance[] {
    const keep = new Set(kept)
    return [...this.#alive].filter((instance) => !keep.has(instance))
  }

  /** Disposes of the instances one after another. Never rejects. */
  async dispose(instances: Instance[]): Promise<void> {
    const leaving: Instance[] = []
    for (const instance of instances) {
      const wasAlive = this.#alive.delete(instance)
      if (wasAlive) leaving.push(instance)
    }
    const isReversed = ({ dialect }: Instance) => dialect?.disposesInReverse
    const ordered = [...leaving.filter((instance) => !isReversed(instance)), ...leaving.filter(isReversed).reverse()]
    for (const { call } of new Chains(ordered, this.#watchdog).subscribers("dispose"))
      await call(undefined, this.#report)
    for (const instance of leaving) await instance.release?.()
  }

  /** Disposes of `first`, then of all other instances, and of any instance that is added later. */
  close(first: Instance[]): Promise<void> {
    this.#closed = true
    return this.dispose([...first, ...this.#alive])
  }
}
