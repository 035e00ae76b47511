// Runs, inside the child, a batch of consecutive hooks from one chain.
import { hostError } from "../../diagnostics/error.ts"
import type { Role } from "../../native/generated/data.ts"
import type { Ending, Outcome } from "../rpc/protocol.ts"
import type { Ticket } from "../rpc/progress-file.ts"
import { runAsModule } from "./culprit.ts"
import type { Registry } from "./registry.ts"

/** One batch of hooks. `call` is the id of the RPC call, and `ticket` identifies the batch in the progress file. */
export interface Run {
  call: number
  ticket: Ticket
  addresses: string[]
  role: Role
  args: unknown[]
}

export class Runs {
  readonly #registry: Registry
  readonly #makeOutputPortable: (hook: string, args: unknown[]) => Promise<void> | undefined
  /** The function that ends each run in flight. */
  readonly #inFlight = new Map<Ticket, () => void>()
  /** The module of each call that runs a single hook, by call id. */
  readonly #moduleByCall = new Map<number, number>()

  /** `makeOutputPortable` is called with the arguments before they are sent back to the host. */
  constructor(registry: Registry, makeOutputPortable: (hook: string, args: unknown[]) => Promise<void> | undefined) {
    this.#registry = registry
    this.#makeOutputPortable = makeOutputPortable
  }

  start(run: Run): Promise<Outcome> {
    return new Promise((resolve, reject) => {
      const microseconds: number[] = []
      let calledAt = performance.now()
      function recordTime(): void {
        const now = performance.now()
        microseconds.push(Math.ceil((now - calledAt) * 1000))
        calledAt = now
      }
      const end = (ending: Ending): void => {
        this.#inFlight.delete(run.ticket)
        resolve({ microseconds, ...ending })
      }
      this.#inFlight.set(run.ticket, () => {
        recordTime()
        end({})
      })
      this.#callHooks(run, recordTime).then(end, reject)
    })
  }

  /**
   * Returns and forgets the module that owns the functions in a call's reply, such as the tools that a transform adds.
   */
  takeReplyOwner(call: number): number | undefined {
    const module = this.#moduleByCall.get(call)
    this.#moduleByCall.delete(call)
    return module
  }

  /** Resolves a run now, and skips its remaining hooks. */
  abandon(ticket: Ticket): void {
    this.#inFlight.get(ticket)?.()
  }

  async #callHooks({ call, ticket, addresses, role, args }: Run, recordTime: () => void): Promise<Ending> {
    for (let step = 0; this.#inFlight.has(ticket); step++) {
      const registered = this.#registry.find(addresses[step]!)
      if (!registered) return { thrown: noLongerRegistered(addresses[step]!) }
      const { module, instance, hook, callable } = registered
      if (addresses.length === 1) this.#moduleByCall.set(call, module)
      try {
        const value = await runAsModule({ module, call }, ticket, step, () => callable(...args))
        if (step < addresses.length - 1) continue
        await this.#makeOutputPortable(hook, args)
        return role === "entry" ? { value } : {}
      } catch (thrown) {
        return role === "chain" || role === "entry" ? { thrown } : { blame: instance.diagnose(hook, thrown) }
      } finally {
        recordTime()
      }
    }
    return {}
  }
}

function noLongerRegistered(address: string): Error {
  const path = address.split(" ").slice(2).join(" ")
  const help = "If its file has changed since it was loaded, reload."
  return hostError("plugin-suspended", `a plugin was started again, and no longer registers ${path}`, help)
}
