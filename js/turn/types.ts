// What the parts of a turn share. A turn knows no model client: a driver brings the models.
import type {
  AgentInfo,
  Host,
  ModelReply,
  ModelRequest,
  ModelSettings,
  PermissionAnswer,
  TurnEvent,
  TurnRequest,
} from "../../index.js"
import type { Report } from "../diagnostics/error.ts"
import type { ModelName } from "../formats/messages.ts"
import type { InternalHook } from "../hooks/points.ts"
import type { RequestOrigin, TriggerTurnHook } from "../hooks/turn-points.ts"
import type { RunningCall, TurnCalls } from "../permissions/turn-calls.ts"
import type { ConnectionSettings } from "../providers/auth.ts"
import type { ModelFacts } from "../providers/describe.ts"
import type { Redirect } from "../providers/redirect.ts"
import type { RequestContent } from "../requests/prepare.ts"
import type { WriterDeps } from "../requests/reply-writer.ts"

/** What a turn needs of its host. */
export interface TurnServices extends WriterDeps {
  host: Host
  turnCalls: TurnCalls
  report: Report
  triggerTurnHook: TriggerTurnHook
  /** The list is shared, so it must not be changed. */
  agents(): AgentInfo[]
  isHooked(hook: InternalHook): boolean
  hasTool(id: string): boolean
  parseCommand(text: string): { command: string; arguments: string } | undefined
  prepare(request: ModelRequest, question?: string): Promise<RequestContent>
  /** `AGENTS.md` and the config's `instructions`. */
  instructions(): Promise<string[]>
  /** Throws if a policy forbids the provider. */
  requireAllowedProvider(providerID: string): void
  connection(providerID: string): Promise<ConnectionSettings | undefined>
  fetchFor(origin: RequestOrigin, redirect?: Redirect): typeof fetch
}

export interface Model extends ModelFacts {
  /** Where each request starts from. */
  settings: ModelSettings
  /** Its client was given the auth plugin's key, so only a plugin's own `fetch` still needs `request.fetch`. */
  hasApiKey?: boolean
  /** A test's script may call a tool that was not offered, to see how the host refuses it. */
  mayCallAnyTool?: boolean
  send(request: TurnRequest): Promise<DriverReply>
}

export interface DriverReply extends ModelReply {
  /** By call id, why the client could not read a call. */
  callErrors?: Map<string, unknown>
  /** Runs the calls in whatever context the client's own tools expect. */
  aroundCalls?<Result>(run: () => Result): Result
}

/** The models and settings that a turn runs on. The turn's subagents use the same driver. */
export interface Driver {
  /** The model to name in a prompt, given the one that was asked for and the config's. */
  nameModel(wanted: ModelName | undefined, configured: ModelName | undefined): ModelName
  findModel(name: ModelName): Promise<Model>
  /** A list always opens the system prompt. A string stands in for the prompt of an agent that has none. */
  system?: string | string[]
  maxSteps?: number
  maxRetries?: number
  titles?: boolean
}

/** By model, the keys of the files and reasoning that a request had to lose before it was accepted. */
export type Omissions = Map<string, Set<string>>

export type Replies = Record<string, PermissionAnswer>

/** One running turn. */
export interface TurnContext {
  services: TurnServices
  driver: Driver
  sessionID: string
  signal: AbortSignal
  /** What the session's providers have refused to take. */
  omissions: Omissions
  /** A plugin has asked for a compaction, which follows the current step. */
  wantsCompaction: boolean
  show(event: TurnEvent): void
}

/** A running call, with what the `task` tool needs to start or resume a subagent. */
export interface CallInTurn extends RunningCall {
  driver: Driver
  resumes?: { childID: string; replies: Replies }
}
