// Defines the state that the modules of the pi extension share.
import type { Host } from "opencode-plugin-host"
import type { Context, Pi, Sdk } from "./api.ts"
import type { UserInterface } from "./interface.ts"

/** One session of pi, and the host that serves it. pi makes a new extension for each session and each reload. */
export interface ExtensionState {
  pi: Pi
  sdk: Sdk
  /** Its fields are getters, so they stay current for the whole session. */
  context: Context
  host: Host
  ui: UserInterface
  sessionID: string
  /** The OpenCode agent that a command or a plugin's prompt chose for the running turn. */
  agent?: string
}
