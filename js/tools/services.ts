// What the standard tools use of the host that calls them. It is looked up by the call's context, so one set of tools
// serves any number of hosts, and no other tool can reach it.
import type { Sessions, ToolCallContext } from "../../index.js"
import { hostError, type Report } from "../diagnostics/error.ts"
import type { Trigger } from "../hooks/chains.ts"
import type { Events } from "../hooks/events.ts"
import type { Policy } from "../native/policy.ts"
import type { SessionReader } from "../permissions/ancestors.ts"
import type { Review } from "../permissions/check.ts"
import type { Permissions } from "../permissions/index.ts"

export interface ToolServices {
  policy: Policy
  permissions: Permissions
  sessions: SessionReader & Pick<Sessions, "setTodos">
  events: Pick<Events, "emit">
  trigger: Trigger
  report: Report
  /** The host's `env` option. Without it, commands follow the process's variables. */
  env?: Record<string, string>
  /** Fires when the host closes. */
  closed?: AbortSignal
  /** What a person has approved of this call's change, if anyone was asked. */
  review?(): Review | undefined
}

const FINAL = Symbol("final result")

/** By the context's `ask`, which is made for one call, and survives when a wrapping tool copies the context. */
const servicesByCall = new WeakMap<ToolCallContext["ask"], ToolServices>()

/** Attaches services to a context that has none, such as a context that has passed through an isolated plugin. */
export function withServices(context: ToolCallContext, services: ToolServices): ToolCallContext {
  if (!servicesByCall.has(context.ask)) servicesByCall.set(context.ask, services)
  return context
}

export function getServices(context: ToolCallContext): ToolServices {
  const services = servicesByCall.get(context.ask)
  if (services) return services
  const help = "Call it with `host.callTool`, or hand it the context that the host gave your own tool."
  throw hostError("tool-invalid", "a standard tool was called without a host", help)
}

/** Marks a result that has a limited size and shows no protected file, so the host need not cut or filter it. */
export function asFinal<Result extends object>(result: Result): Result {
  return { ...result, [FINAL]: true }
}

export function isFinal(result: unknown): boolean {
  return typeof result === "object" && result !== null && FINAL in result
}
