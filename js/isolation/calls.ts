// Calls plugins' functions in the child process. Consecutive hooks of a chain are sent together, and other functions
// one by one.
import { HostError } from "../diagnostics/error.ts"
import type { RemoteHookRunner, RemoteRun } from "../hooks/remote-steps.ts"
import type { Step } from "../hooks/hook-call.ts"
import type { Watchdog } from "../hooks/watchdog.ts"
import type { Role } from "../native/generated/data.ts"
import type { Child } from "./child-process.ts"
import type { Any, Callable } from "./rpc/kinds.ts"
import { readAmount } from "./rpc/limits.ts"
import { markHandled } from "./rpc/handles.ts"
import type { Outcome } from "./rpc/protocol.ts"
import type { Ticket } from "./rpc/progress-file.ts"
import type { RemoteFunction } from "./remote-module.ts"
import type { Supervisor } from "./supervisor.ts"

interface StepListeners {
  onStep?(index: number): void
  onTime?(index: number, milliseconds: number): void
}

export class RemoteCalls implements RemoteHookRunner {
  readonly #supervisor: Supervisor
  readonly #watchdog: Watchdog
  readonly #targets = new WeakMap<object, RemoteFunction>()

  constructor(supervisor: Supervisor, watchdog: Watchdog) {
    this.#watchdog = watchdog
    this.#supervisor = supervisor
  }

  /** Returns a local proxy for a plugin's function in the child. */
  readonly createProxy = (target: RemoteFunction): Callable => {
    const call = (...args: unknown[]) => markHandled(this.#run([target], "entry", args).done)
    const isAuthLoader = target.hook === "auth" && target.address.endsWith('"loader"')
    const callable = isAuthLoader ? reloadAfterRestart(target, call) : call
    this.#targets.set(callable, target)
    return callable
  }

  ready(steps: Step[]): Promise<void> | undefined {
    return this.#ready(this.#stepsToTargets(steps), steps[0]!.role)
  }

  send(steps: Step[], input: unknown, output: unknown, onStep: (index: number) => void): RemoteRun {
    return this.#run(this.#stepsToTargets(steps), steps[0]!.role, [input, output], {
      onStep,
      onTime(index, milliseconds) {
        steps[index]!.stats.calls++
        steps[index]!.stats.milliseconds += milliseconds
      },
    })
  }

  #run(targets: RemoteFunction[], role: Role, args: unknown[], { onStep, onTime }: StepListeners = {}): RemoteRun {
    const { remote: firstModule, address, hook } = targets[0]!
    // This turns false when the caller abandons the run, so that a late result changes nothing.
    let isWanted = true
    let inFlight: { child: Child; ticket: Ticket } | undefined

    const run = async (): Promise<unknown> => {
      const child = firstModule.child!
      // If the plugin's process has ended, there is nothing left to dispose of.
      if (!isWanted || (hook === "dispose" && child.exitError)) return undefined
      const addresses = targets.map((target) => target.address).join("\n")
      const takesEdits = role === "broadcast" ? undefined : () => isWanted
      const timeoutMs = role === "lifecycle" ? this.#watchdog.deadline(hook) : undefined
      const pendingOutcome = child.send({ steps: targets, onStep, timeoutMs }, (ticket) => {
        inFlight = { child, ticket }
        return child.channel.call("run", [ticket, addresses, role, ...args], takesEdits)
      })
      const outcome = ((await pendingOutcome) ?? {}) as Outcome
      targets.slice(0, outcome.microseconds?.length ?? 0).forEach((target, index) => {
        onTime?.(index, readAmount(outcome.microseconds[index]) / 1000)
        if (isWanted) target.remote.backoff.countSuccess(target.address)
      })
      if ("blame" in outcome) throw new HostError(firstModule.toDiagnostic(outcome.blame))
      if ("thrown" in outcome) throw outcome.thrown
      if (hook === "config") firstModule.configs.set(address, args[0])
      return outcome.value
    }

    const readiness = this.#ready(targets, role)
    return {
      done: readiness ? readiness.then(run) : run(),
      abandon() {
        isWanted = false
        inFlight?.child.abandon(inFlight.ticket)
      },
    }
  }

  #stepsToTargets(steps: Step[]): RemoteFunction[] {
    return steps.map(({ callee }) => this.#targets.get(callee)!)
  }

  #ready(targets: RemoteFunction[], role: Role): Promise<void> | undefined {
    const { hook } = targets[0]!
    if (hook === "dispose") return undefined
    // A `config` hook runs even while its plugin is suspended. Otherwise the config would lack the plugin's rules.
    const options = { isBackground: role === "broadcast", ignoresSuspension: hook === "config" }
    return this.#supervisor.ready(
      targets.map(({ remote: remoteModule }) => remoteModule),
      options,
    )
  }
}

/**
 * Wraps an auth loader. The embedding program keeps the functions that a loader returns, such as `fetch`. A restart of
 * the child invalidates them, so the loader is then run again.
 */
function reloadAfterRestart(
  { remote: remoteModule }: RemoteFunction,
  load: (...args: unknown[]) => Promise<Any>,
): Callable {
  return async (...args) => {
    const reload = async () => ({ options: await load(...args), child: remoteModule.child! })
    let loaded = await reload()
    async function call(key: string, callArgs: unknown[]): Promise<unknown> {
      if (loaded.child.exitError) loaded = await reload()
      return loaded.options[key](...callArgs)
    }
    const keys = Object.keys(loaded.options ?? {}).filter((key) => typeof loaded.options[key] === "function")
    const functions = keys.map((key) => [key, (...callArgs: unknown[]) => call(key, callArgs)])
    return keys.length > 0 ? { ...loaded.options, ...Object.fromEntries(functions) } : loaded.options
  }
}
