// What a route is given, and what it gives back.
import type { PermissionRequest, Reply } from "../../../index.js"
import type { Core } from "../../core.ts"
import type { PluginAuth } from "../auth.ts"
import type { Backends } from "../backends.ts"
import type { SessionService } from "../sessions/index.ts"

/** The questions that wait for a person. */
export interface Permissions {
  pending(): PermissionRequest[]
  /** False if no such request is waiting. */
  reply(requestID: string, reply: Reply, message?: string): boolean
}

/** The parts of one host that routes answer from. */
export interface Services {
  core: Core
  backends: Backends
  sessions: SessionService
  auth: PluginAuth
  permissions: Permissions
  /** For each open event stream, the function that ends it. */
  streams: Set<() => void>
}

export interface Call extends Services {
  /** Unknown for a request that came through `serverUrl`. */
  plugin: string | undefined
  query: URLSearchParams
  /** As parsed, or `{}` if there is none. */
  // oxlint-disable-next-line typescript/no-explicit-any -- each route checks its own
  body: any
  signal: AbortSignal
}

/** By "METHOD /path". Each `:name` in the path becomes an argument. The result is sent as JSON, unless it is a `Response`. */
export type Routes = Record<string, (call: Call, ...parameters: string[]) => unknown>
