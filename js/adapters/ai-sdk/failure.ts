// The adapter's own errors, and the text of anyone else's.
import { inspect } from "node:util"
import { HostError } from "../../index.ts"

export function failure(code: string, message: string, help: string): Error {
  return new HostError({ severity: "error", code, message, help })
}

export function messageOf(thrown: unknown): string {
  if (typeof thrown === "string") return thrown
  const message = (thrown as { message?: unknown } | null | undefined)?.message
  return typeof message === "string" && message !== "" ? message : inspect(thrown)
}
