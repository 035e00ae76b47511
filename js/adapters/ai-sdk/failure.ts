// The adapter's own errors.
import { HostError } from "../../index.ts"

export function failure(code: string, message: string, help: string): Error {
  return new HostError({ severity: "error", code, message, help })
}
