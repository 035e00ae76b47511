// Converts a database's errors to host errors, and retries those that may be temporary.
import type { Awaitable, DiagnosticCode } from "../../index.js"
import { describeThrown, hostError, HostError } from "../diagnostics/error.ts"

export const DEFAULT_TIMEOUT_MS = 5000
const LONGEST_PAUSE_MS = 200

export function databaseError(thrown: unknown): HostError {
  if (thrown instanceof HostError) return thrown
  // A refused connection to a name with several addresses has no message of its own.
  const cause = describeThrown(thrown instanceof AggregateError ? (thrown.errors[0] ?? thrown) : thrown)
  const help = "Check that the database can be reached and has room, and that you have permission to use it."
  return Object.assign(hostError("database-failed", `the database cannot be used: ${cause}`, help), { cause: thrown })
}

export async function withDatabaseErrors<Result>(work: () => Awaitable<Result>): Promise<Result> {
  try {
    return await work()
  } catch (thrown) {
    throw databaseError(thrown)
  }
}

/** Retries after a temporary failure, for up to `timeoutMs`. */
export async function retry<Result>(
  timeoutMs: number,
  work: () => Awaitable<Result>,
  retryableCodes: DiagnosticCode[] = ["database-busy", "database-failed"],
): Promise<Result> {
  const deadline = performance.now() + timeoutMs
  for (let tries = 0; ; tries++) {
    try {
      return await work()
    } catch (thrown) {
      const error = databaseError(thrown)
      if (!retryableCodes.includes(error.code) || performance.now() >= deadline) throw error
    }
    await backOff(tries)
  }
}

/** Waits with exponential backoff. The jitter keeps competing processes from retrying in step. */
export function backOff(tries: number): Promise<void> {
  const longest = Math.min(2 ** (tries + 1), LONGEST_PAUSE_MS)
  return new Promise((resolve) => setTimeout(resolve, longest * (1 - Math.random() / 2)))
}
