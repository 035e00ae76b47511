// What the host offers to dialects. These objects stay in the host's process: a dialect whose plugins may be isolated
// uses them in its `answer` function, which its plugin side reaches through `CALL_HOST`.
import type {
  Auth,
  Config,
  McpServerStatus,
  PluginInfo,
  ProviderHook,
  Session,
  StoredMessage,
  ToolInfo,
} from "../../index.js"
import type { McpCommand } from "../commands/index.ts"
import type { Report } from "../diagnostics/error.ts"
import type { ToolOptions } from "../formats/tool-edits.ts"
import type { Trigger } from "../hooks/chains.ts"
import type { Contributions } from "../hooks/contributions.ts"
import type { Layout } from "../native/generated/data.ts"
import type { Policy } from "../native/policy.ts"
import type { Permissions } from "../permissions/index.ts"
import type { Backends } from "../sessions/backends.ts"
import type { SessionService } from "../sessions/index.ts"
import type { PluginValues } from "../storage/values.ts"

/** The parts of a generation that plugins may see. */
export interface View {
  readonly config: Config
  readonly contributions: Contributions
  readonly policy: Policy
  /** The policy before the `config` hooks. */
  readonly unedited: Policy
  readonly plugins: PluginInfo[]
  readonly trigger: Trigger
  isHooked(hook: string): boolean
  readonly executor: {
    list(): Promise<ToolInfo[]>
    registry: { current: { tools: Map<string, { definition: ToolOptions }> } }
  }
  readonly providers: ProviderHook[]
  mcpCommands(): McpCommand[]
}

/** Session operations that also reach the embedding program's store, as the SDK client's do. An unknown id rejects. */
export interface SessionApi {
  list(): Promise<Session[]>
  get(sessionID: string): Promise<Session>
  create(fields: object): Promise<Session>
  update(sessionID: string, changes: object): Promise<Session>
  remove(sessionID: string): Promise<void>
  messages(sessionID: string): Promise<StoredMessage[]>
  compact(sessionID: string): Promise<void>
  abort(sessionID: string): Promise<void>
  /** Raises `session.error` for a turn that nobody waits for. */
  announceFailure(sessionID: string, thrown: unknown): void
}

export interface HostServices {
  /** The spec of the plugin that these services were made for. */
  plugin: string
  layout: Layout
  env: Record<string, string>
  backends: Backends
  sessions: SessionService
  sessionApi: SessionApi
  permissions: Permissions
  values: PluginValues
  auth: Auth
  mcpStatus(): McpServerStatus[]
  /** Runs the `config` hooks again. */
  reconfigure(): Promise<void>
  /** The active generation or, while the plugin loads, the one that it is loaded with. */
  view(): View
  /** The active generation, whichever one the plugin was loaded with. */
  current(): View
  /** Tells a plugin that is disposed of whether the host closes or only reloads. */
  isClosing(): boolean
  /** `isolate.wrap`, for the commands that a dialect starts. */
  wrapCommand?(command: string[]): string[]
  /** Shows the user a message. */
  notify(title: string, message: string): void
  on(type: "*", listener: (event: { type: string; properties?: unknown }) => void): () => void
  report: Report
}
