// Describes the connection between one plugin's `client` and its host.
import type { Log } from "../diagnostics/journal.ts"

export interface Connection {
  plugin: string
  directory: string
  log: Log
  /** Handles an API request without a network connection. */
  answer(request: Request): Promise<Response>
  /** Returns the address of the HTTP listener, which it starts if need be. */
  origin(): string
}

/** The address of requests that never leave the process. */
export const IN_PROCESS = "http://plugin-host.invalid"
