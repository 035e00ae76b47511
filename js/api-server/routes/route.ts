// Defines the types of a route handler and of its arguments.
import type { ServerDeps } from "../services.ts"

/** The host's services, as seen by the plugin that sent a request. */
export interface Caller extends ServerDeps {
  /** Unknown for a request that came through `serverUrl`. */
  plugin: string | undefined
  /** For each open event stream, the function that ends it. */
  streams: Set<() => void>
}

/** One request, with the services that its handler may use. */
export interface Call extends Caller {
  query: URLSearchParams
  /** The parsed JSON body, or `{}` if there is none. */
  // oxlint-disable-next-line typescript/no-explicit-any -- each route checks its own
  body: any
  signal: AbortSignal
}

/**
 * Route handlers by "METHOD /path". Each `:name` in the path becomes an argument. The result is sent as JSON, unless it
 * is a `Response`.
 */
export type Routes = Record<string, (call: Call, ...parameters: string[]) => unknown>
