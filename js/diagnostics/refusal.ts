// Creates the errors for refused requests. The embedding program catches them as `HostError`s, and plugins get them as
// OpenCode's error bodies.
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
  for (const [name, declaredKind] of Object.entries(shape)) {
    const actualKind = kindOf(Reflect.get(value as object, name))
    const kind = declaredKind.replace("?", "")
    const isOptional = declaredKind !== kind
    const isAbsent = actualKind === "undefined" || actualKind === "null"
    if (actualKind === kind || (isOptional && isAbsent)) continue
    throw badRequest(`${what} needs \`${name}\` of type ${kind}, not ${actualKind}.`)
  }
}

function kindOf(value: unknown): string {
  if (value === null) return "null"
  return Array.isArray(value) ? "array" : typeof value
}
