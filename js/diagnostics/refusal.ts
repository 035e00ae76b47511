// Creates the errors for refused requests. The agent catches them as errors, and plugins get OpenCode's error bodies.
import { describeThrown, hostError, HostError } from "./error.ts"

export function badRequest(message: string, help?: string): HostError {
  return hostError("bad-request", message, help)
}

export function notFound(message: string, help?: string): HostError {
  return hostError("not-found", message, help)
}

export function noBackend(member: string, message: string): HostError {
  const help = `Give createHost a \`backend\` with \`${member}\`, or add one with host.sessions.attach().`
  return hostError("no-backend", message, help)
}

export function errorMessage(thrown: unknown): string {
  if (thrown instanceof HostError) return [thrown.diagnostic.message, thrown.diagnostic.help].filter(Boolean).join(" ")
  return describeThrown(thrown)
}

type Kind = "string" | "number" | "boolean" | "object" | "array"

/** The type of each field. A `?` lets it be absent. */
export type Shape = Record<string, Kind | `${Kind}?`>

/** Throws unless the value has the shape. Extra fields are allowed. */
export function checkShape(what: string, value: unknown, shape: Shape): void {
  if (kindOf(value) !== "object") throw badRequest(`${what} must be an object, not ${kindOf(value)}.`)
  for (const [name, wanted] of Object.entries(shape)) {
    const found = kindOf(Reflect.get(value as object, name))
    const kind = wanted.replace("?", "")
    if (found === kind || (wanted !== kind && (found === "undefined" || found === "null"))) continue
    throw badRequest(`${what} needs \`${name}\` of type ${kind}, not ${found}.`)
  }
}

function kindOf(value: unknown): string {
  if (value === null) return "null"
  return Array.isArray(value) ? "array" : typeof value
}
