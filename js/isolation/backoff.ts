// Suspends a plugin that keeps crashing the child process, since each restart is slow and loses every plugin's state.
import type { HostError } from "../diagnostics/error.ts"
import type { Owner } from "../hooks/instance.ts"
import { suspendedError } from "../hooks/suspension.ts"

const FAULTS_BEFORE_SUSPENSION = 2
const FIRST_PAUSE_MS = 1000
const LONGEST_PAUSE_MS = 60_000
const RESET_AFTER_MS = 60_000

export class Backoff {
  readonly #owner: Owner | undefined
  #faults = 0
  #suspendedUntil = 0
  #refusal: HostError | undefined
  /** The addresses of the functions that were running when the child crashed. */
  readonly #crashedAddresses = new Set<string>()

  /** Without an owner, the backoff counts the crashes that no plugin is blamed for, and suspends all plugins. */
  constructor(owner?: Owner) {
    this.#owner = owner
  }

  /** The error with which to reject calls while the plugin is suspended. */
  get refusal(): HostError | undefined {
    if (this.#refusal && performance.now() >= this.#suspendedUntil) this.#refusal = undefined
    return this.#refusal
  }

  /** Records a crash or a failed reload. After the first few, each one suspends the plugin for twice as long. */
  countFault(cause: HostError, addresses: string[] = []): void {
    const now = performance.now()
    if (now > this.#suspendedUntil + RESET_AFTER_MS) this.#reset()
    for (const address of addresses) this.#crashedAddresses.add(address)
    this.#faults++
    const excess = this.#faults - FAULTS_BEFORE_SUSPENSION
    const pause = excess > 0 ? Math.min(FIRST_PAUSE_MS * 2 ** (excess - 1), LONGEST_PAUSE_MS) : 0
    this.#suspendedUntil = now + pause
    if (pause === 0) return
    const name = this.#owner?.name ?? "each isolated plugin"
    this.#refusal = suspendedError(
      this.#owner,
      `${name} is suspended for ${pause / 1000} s after ${this.#faults} faults, and calls that need it are refused. The last: ${cause.diagnostic.message}`,
    )
  }

  /** Resets the count, but only when a function that crashed earlier succeeds. */
  countSuccess(address: string): void {
    if (this.#crashedAddresses.has(address)) this.#reset()
  }

  #reset(): void {
    this.#faults = 0
    this.#crashedAddresses.clear()
  }
}
