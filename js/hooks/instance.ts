// Describes a running plugin to the hook layer, whatever its dialect and wherever its code runs.
import type { Diagnostic } from "../diagnostics/error.ts"
import type { Site } from "../native/generated/data.ts"
import type { RemoteHookRunner } from "./remote-steps.ts"

/** The plugin that is named when a call fails or times out. */
export type Owner = Omit<Site, "stage">

/** The ways in which a plugin format needs the host to behave differently. */
export interface DialectTraits {
  readonly name: string
  /** The dialect's plugins were written for another program, and run after OpenCode's. */
  readonly isForeign?: boolean
  /** The dialect's plugins are disposed of after all others, in reverse load order. */
  readonly disposesInReverse?: boolean
  /** The dialect's tool hooks need the agent and the message of a call. */
  readonly needsCaller?: boolean
  /** The dialect's before hooks may send a call to another tool, so they also hear of calls to unknown tools. */
  readonly redirectsCalls?: boolean
}

/** What one factory registered, under the host's names for the hooks. */
export interface Instance {
  readonly owner: Owner
  /** Absent for a tool file. */
  readonly dialect?: DialectTraits
  /** A plugin may replace its hooks. Chains keep the hooks that they were made with. */
  hooks: ReadonlyMap<string, unknown>
  /** Present if the plugin's code runs in another process. */
  readonly remote?: RemoteHookRunner
  /** Called once the instance has been disposed of. Never rejects. */
  release?(): Promise<void>
  /** Names the plugin, and the place in its source, for what one of its hooks threw. */
  diagnose(hook: string, thrown: unknown): Diagnostic
}

/**
 * The key under which an instance lists its {@link MisnamedHook}s. It is among the hooks so that an isolated child
 * sends it with them.
 */
export const MISNAMED_HOOKS = "hooks.misnamed"

/** The key under which an instance lists the hooks that it can do without, so that nobody is warned if they never fire. */
export const OPTIONAL_HOOKS = "hooks.optional"

/** A hook that a plugin registered under a name that its dialect does not have. */
export interface MisnamedHook {
  written: string
  /** The host's hook point that was probably meant. */
  meant: string | null
}

/** The key under which an instance has a {@link Forecaster}, if its guards say beforehand which calls they see. */
export const FORECASTER = "hooks.forecaster"

export interface Forecaster {
  /** The guards that would see a tool call. Runs none of them. */
  forecast(tool: string, args: object): Forecast[]
}

export interface Forecast {
  /** The dialect's own name for the hook. */
  hook: string
  file: string
  line?: number
  /** Present if the guard is sure to refuse the call. */
  refusal?: string
}
