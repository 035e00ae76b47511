import type { AuthHook, Config, Hooks, Plugin, ProviderHook, ToolAttachment, ToolContext } from "#plugin-sdk"
import type { EventLspClientDiagnostics, Project } from "@opencode-ai/sdk"
import type { Command, Event as SdkEvent } from "@opencode-ai/sdk/v2"
import type { Auth, Awaitable, Backend, Sessions } from "./types/backend.js"
import type { DiagnosticCode } from "./types/codes.js"
import type { McpClient } from "./types/mcp-client.js"
import type { CompactionRequest, ModelRequest, PreparedCompaction, PreparedRequest } from "./types/model.js"
import type { PermissionAnswer, RunTurnOptions, TurnResult } from "./types/turn.js"
import type { Database, PluginStorage } from "./types/database.js"

export type * from "./types/backend.js"
export type * from "./types/database.js"
export type * from "./types/mcp-client.js"
export type * from "./types/model.js"
export type * from "./types/turn.js"
export type { Command, Config, DiagnosticCode, Hooks, Plugin }

/**
 * Loads a project's plugins, tools and skills. Rejects if the config or options are invalid, or a required plugin fails
 * to load.
 */
export function createHost(options?: HostOptions): Promise<Host>

/** Reads the config, the plugin order and the skills. Runs no plugin code and installs nothing. */
export function discover(options?: Place & Pick<HostOptions, "versions" | "claudeCode">): Promise<Discovery>

/**
 * Says which calls the configured plugins and rules may guard. If `createHost` rejects and your agent goes on, refuse
 * these. It reads past a broken config file, runs no plugin code and installs nothing. If it rejects too, refuse both.
 */
export function findGuardedCalls(
  options?: Place & Pick<HostOptions, "claudeCode" | "disable" | "required">,
): Promise<GuardedCalls[]>

/**
 * Installs the packages that the config needs. With `update`, resolves tags, ranges and URLs again. Runs no plugin
 * code.
 */
export function install(options?: InstallOptions): Promise<InstallReport>

/**
 * Builds the compaction prompt from the output of `experimental.session.compacting`: its `prompt` if set, otherwise the
 * default followed by its `context`.
 */
export function compactionPrompt(defaultPrompt: string, output: { context: string[]; prompt?: string }): string

/** An error raised by the host itself. Errors that plugins throw are never wrapped in one. */
export class HostError extends Error {
  constructor(diagnostic: Diagnostic)
  /** The same as `diagnostic.code`. */
  readonly code: Diagnostic["code"]
  readonly diagnostic: Diagnostic
}

/** The working directory and environment variables. */
export interface Place {
  /** Default: `process.cwd()`. */
  directory?: string
  /** Default: `process.env`. The installer and the plugins' `$` get it too. */
  env?: Record<string, string | undefined>
}

/** Options of {@link createHost}. */
export interface HostOptions extends Place {
  /** Your program's own plugins. They run first. */
  plugins?: OwnPlugin[]
  /** Your program's built-in tools. */
  tools?: Record<string, ToolDefinition>
  /** Names of packages or files not to import. They are listed as "skipped". */
  disable?: string[]
  /** Rules and plugins that no project or plugin can override. */
  enforce?: Enforcement
  /**
   * Plugins that must load for the host to start, named as in `disable`. `true` means every plugin.
   * Any other plugin that fails to load blocks the calls that it may have guarded. With `false`, it blocks nothing.
   */
  required?: string[] | boolean
  /** Put `AGENTS.md` and the config's `instructions` into each request. Default: true. */
  instructions?: boolean
  /**
   * Run the config's MCP servers, which needs `@modelcontextprotocol/client`. If unset, configured servers cause a
   * warning.
   */
  mcp?: boolean
  /** The versions of OpenCode whose plugins run. `[1]` skips every plugin written for OpenCode 2. Default: both. */
  versions?: [1] | [1, 2]
  /**
   * Also run what Claude Code would: the hooks and rules of its settings, its enabled plugins, and the plugin folders in
   * `plugins`. Default: false.
   */
  claudeCode?: boolean | { plugins?: string[] }
  /** Run discovered plugins and tool files in a child process, so that they cannot crash or hang your program. */
  isolate?: boolean | Isolation
  /** Warn when a plugin relies on behaviour that OpenCode lacks, or loosens one of the user's rules. Slows startup. */
  audit?: boolean
  /** Never install packages. */
  offline?: boolean
  /** Watch the directory for changes. By default, watching starts only in a repository, once something listens. */
  watch?: boolean
  /** Reload when config, a plugin, a tool or a skill changes. */
  hotReload?: boolean
  /** In milliseconds. */
  timeouts?: Timeouts
  /**
   * How hooks are timed. "sampled", the default, adds no overhead. "exact" reads the clock around every call, and
   * imports plugins one at a time.
   */
  timings?: "sampled" | "exact"
  /** Answers the plugins' client requests for data that only your program has. */
  backend?: Backend
  /** Keeps sessions, approvals and plugins' values: a SQLite file's path, or another database. Default: memory. */
  database?: string | Database
  /**
   * The namespace for sessions, approvals, plugin values and saved tool output. Only hosts with the same scope share
   * them.
   * Default: the path of the checkout's root, or of the opened directory outside a repository.
   */
  scope?: string
  /**
   * Called before any of the project's files is imported, installed or merged. It does not sandbox trusted code.
   * "data" loads the project's skills, agents, commands, instructions and stricter rules, but runs none of its code.
   */
  trust?(project: TrustRequest): boolean | "data" | Promise<boolean | "data">
  /**
   * Asked when a rule says `ask` and no plugin has decided. Without it, `ask` refuses. "defer" pauses a turn until it
   * gets `replies`. `signal` fires when the question is no longer open.
   */
  onPermission?(request: PermissionRequest, options: { signal: AbortSignal }): Awaitable<PermissionAnswer | "defer">
  /**
   * Gets the plugins' `client.app.log` entries, install progress, diagnostics and what isolated plugins print.
   * Without it, errors and warnings go to standard error, once each.
   */
  onLog?(entry: LogEntry): void
}

/** How the child process is started. */
export interface Isolation {
  /**
   * Returns the command to run, such as `command` inside a sandbox. Its first item is the runtime and its last is the
   * script.
   */
  wrap?(command: string[]): string[]
}

/** Settings that no project or plugin can override. */
export interface Enforcement {
  /**
   * Evaluated separately from the config's rules, and the stricter result wins. Only `onPermission` answers an `ask`.
   */
  permission?: Action | Record<string, Action | Record<string, Action>> | Config["permission"]
  /** Plugins that run after all others. The host does not start unless they load. */
  plugins?: OwnPlugin[]
  /** Prevents plugins and tool files from replacing your program's own tools. */
  tools?: boolean
}

/** Timeouts in milliseconds. `Infinity` disables one. */
export interface Timeouts {
  /** For each import, factory and `config` hook. Default: 30 s. */
  load?: number
  /** For each hook call. Default: none. */
  hook?: number
  /** For running event handlers, then for each `dispose`. Default: 5 s. */
  close?: number
  /** For each install. Default: `load` if that is given, else 120 s. */
  install?: number
  /** How long a failed write to the `database` is retried before its caller gets the error. Default: 5 s. */
  database?: number
}

/** The project that `trust` is asked about. */
export interface TrustRequest {
  directory: string
  /** The project's files that would take effect. */
  sources: string[]
  /** Changes whenever the code or config that would run changes. */
  fingerprint: string
}

/** A loaded project: its plugins, tools, skills and permissions. */
export interface Host extends AsyncDisposable {
  /** The opened directory, with links resolved. */
  readonly directory: string
  /** The root of the checkout, or of the file system outside a repository. */
  readonly worktree: string
  /** The project, as passed to plugins. */
  readonly project: Project
  /** The merged config, after the `config` hooks have run. */
  readonly config: Config
  /** One entry for each plugin module, in load order. */
  readonly plugins: PluginInfo[]
  /** All problems found while loading, and the most recent ones found while running. */
  readonly diagnostics: Diagnostic[]
  /** The plugins' `provider` entries, in load order. */
  readonly providers: ProviderHook[]
  /** The plugins' `auth` entries, and methods to sign in with them. */
  readonly auth: Auth
  /** The state, prompts and resources of the config's MCP servers. */
  readonly mcp: McpClient
  /** The sessions that plugins see through their client. */
  readonly sessions: Sessions
  /** Returns a plugin's key-value storage. `plugin` can be any name that stays the same across restarts. */
  storage(plugin: string): PluginStorage
  /**
   * Runs a hook's subscribers in order on the same `output`, and returns it. If a plugin throws, rejects with that
   * error.
   */
  trigger<Name extends HookName, Output extends HookOutput<Name>>(
    hook: Name,
    input: HookInput<Name>,
    output: Output,
  ): Promise<Output & HookOutput<Name>>
  /** Runs a custom hook that your program defines. */
  trigger<Name extends string, Output>(
    hook: Exclude<Name, keyof Hooks>,
    input: unknown,
    output: Output,
  ): Promise<Output>
  /** Sends an event to the `event` hooks and the listeners, without waiting for them. */
  emit(event: { type: string; properties: object; id?: string }): void
  /** Listens to one type of event, or to all with "*". Returns a function that removes the listener. */
  on<Type extends Event["type"] | "*" | (string & {})>(
    type: Type,
    listener: (event: EventOf<Type>) => unknown,
  ): () => void
  /** Resolves once no event handler is running. */
  settled(): Promise<void>
  /**
   * Lists the tools, after the `tool.definition` hooks. `agent` keeps only those that it may see. `forModel` lists them
   * as a model request would.
   */
  tools(options?: { agent?: string; forModel?: boolean }): Promise<ToolInfo[]>
  /** Adds to your program's own tools. Returns a function that removes them again. */
  addTools(tools: Record<string, ToolDefinition>): () => void
  /**
   * Prepares one model request: updates the session, builds the system prompt and runs the hooks. Does not modify
   * `request`.
   */
  prepareRequest(request: ModelRequest): Promise<PreparedRequest>
  /** Runs the compaction and history hooks on messages that your program summarises itself. Stores no reply. */
  prepareCompaction(request: CompactionRequest): Promise<PreparedCompaction>
  /**
   * Asks the hooks, such as Claude Code's `Stop`, whether the session's last reply may end the turn. If it returns texts,
   * send them as the next user message. `continuations` is how often that has happened in this turn.
   */
  beforeTurnEnd(sessionID: string, options?: { continuations?: number }): Promise<string[]>
  /** Runs a whole turn around `send`: steps, tools, commands, subagents, retries, compaction and approvals. */
  runTurn(options: RunTurnOptions): Promise<TurnResult>
  /**
   * Declares hooks that your program never fires. Each plugin that uses one gets a single warning. `by` names your
   * program.
   * With `complete`, these are all of them, and the host stops guessing at others.
   */
  reportUnfired(hooks: string[], by: string, options?: { complete?: boolean }): void
  /**
   * Calls a tool: runs the before hooks, validates the arguments, checks permission, executes it, truncates the output
   * and runs the after hooks.
   */
  callTool(id: string, args: unknown, context?: CallContext): Promise<ToolOutput>
  /**
   * Returns the rules' decision for a call, which is the strictest among the permissions it needs. Runs no hook and
   * prompts nobody.
   */
  check(tool: string, args: unknown, options?: { agent?: string }): Decision
  /** The first half of `callTool`, for a program that runs the tool itself. Rejects if the call is refused. */
  authorize(tool: string, args: unknown, context?: CallContext): Promise<AuthorizedCall>
  /** Lists the skills, sorted by name. `agent` keeps only those that it may see. */
  skills(options?: { agent?: string }): Skill[]
  /** The `<available_skills>` block for a system prompt, or "" if the agent may see none. */
  skillsPrompt(options?: { agent?: string }): string
  /** `AGENTS.md` and the config's `instructions`, each as an entry of a system prompt. */
  instructions(): Promise<string[]>
  /** Lists the slash commands that `sessions.command` runs, including those of skills and MCP servers. */
  commands(): Command[]
  /** The built-in and the configured agents, the default one first. */
  agents(): AgentInfo[]
  /**
   * Returns the decision for one permission and pattern, with the rule that made it. `agent` defaults to the default
   * agent.
   */
  permission(permission: string, pattern: string, options?: { agent?: string }): Decision
  /** Which file set each value at or under a dotted config key. Substituted values show as their placeholders. */
  explain(key: string): Setting[]
  /** The time that each plugin has spent in each hook. */
  timings(): Timing[]
  /**
   * Reads config, plugins, tools and skills again. If an edit is broken, it still resolves and the last working version
   * stays loaded.
   */
  reload(): Promise<void>
  /**
   * Waits for running event handlers, up to a deadline, then calls each `dispose`. So a handler should not await it.
   * No tool starts afterwards. A running tool is aborted, unless its caller passed its own `abort` signal.
   * With a `database`, it saves pending changes. If that fails, it rejects, but the host is still closed.
   */
  close(): Promise<void>
}

/** A plugin given as a value: a function, an object with `server`, or what OpenCode 2's `Plugin.define` returns. */
export type OwnPlugin =
  | Plugin
  | { id?: string; server: Plugin }
  | ({ id: string } & ({ setup(context: never): unknown } | { effect(context: never): unknown }))

/** The hooks that take an input and an output. */
export type HookName = Exclude<keyof Hooks, "auth" | "config" | "dispose" | "event" | "provider" | "tool">
/** A hook's first argument. */
export type HookInput<Name extends HookName> = Parameters<NonNullable<Hooks[Name]>>[0]
/** A hook's second argument, which its subscribers change. */
export type HookOutput<Name extends HookName> = Parameters<NonNullable<Hooks[Name]>>[1]

/** Names the plugin that refused or changed a call. Raised only while something listens for one of these by name. */
export interface AttributionEvent<Type extends "host.tool.refused" | "host.tool.changed"> {
  id: string
  type: Type
  /** `plugin` is its spec, and `error` is what it threw. */
  properties: { tool: string; sessionID: string; callID: string; hook: string; plugin: string; error?: unknown }
}

/** Raised after a reload that changed something, and when `addTools` or an MCP server changes the tools. */
export interface ReloadedEvent {
  id: string
  type: "host.reloaded"
  /** The specs of the affected plugins, and whether the config, tools and skills may have changed. */
  properties: {
    added: string[]
    changed: string[]
    removed: string[]
    config: boolean
    tools: boolean
    skills: boolean
  }
}
/** OpenCode's events, and the host's own. */
export type Event =
  | SdkEvent
  | (EventLspClientDiagnostics & { id: string })
  | ReloadedEvent
  | AttributionEvent<"host.tool.refused">
  | AttributionEvent<"host.tool.changed">
/** The event of a given type. For a custom type, any properties are allowed. */
export type EventOf<Type extends string> = Type extends "*"
  ? Event
  : Type extends Event["type"]
    ? Extract<Event, { type: Type }>
    : { id: string; type: Type; properties: Record<string, unknown> }

/** The result of loading one plugin module. */
export interface PluginInfo {
  /** The package as listed, a file URL, or the name of a function from the `plugins` option. */
  spec: string
  status: "loaded" | "failed" | "skipped"
  /** The plugin's id. Only OpenCode 2 plugins have one. */
  id?: string
  /**
   * The keys of the `Hooks` type that it registered, including "tool". An OpenCode 2 plugin's are listed under the host
   * hooks that implement them.
   */
  hooks: string[]
  tools: string[]
  /** Why it failed, was skipped, or has no hooks. */
  reason?: string
  /** "bridge" if it is this package, listed for OpenCode 2 to load. */
  skipCause?: "bridge"
  /** The calls that are refused until it loads. Present if it is not running and might have guarded them. */
  blocks?: GuardedCalls[]
  /** The version of the package that loaded. */
  version?: string
  /** The file that was imported. */
  entry?: string
  /** Where the config lists it. */
  origin?: Citation
  /**
   * Milliseconds spent in its import and factories. Imports run concurrently, so their times overlap unless `timings`
   * is "exact".
   */
  loadTime?: number
}

export type GuardedCalls = "tool calls" | "model requests"

/** Where some config came from: a file, or the name of an environment variable. */
export interface Citation {
  file: string
  line?: number
}

/** One config value and where it was set. */
export interface Setting extends Citation {
  key: string
  value: unknown
}

/** The calls and total time of one plugin in one hook. */
export interface Timing {
  plugin: string
  hook: string
  calls: number
  milliseconds: number
}

/** An error or a warning, with its location and a suggested fix where they are known. */
export interface Diagnostic {
  severity: "error" | "warning"
  /** One of the host's codes, unless your program or a plugin created the error with a code of its own. */
  code: DiagnosticCode | (string & {})
  message: string
  file?: string
  line?: number
  column?: number
  /** The line as written, with a caret under the column. */
  excerpt?: string
  /** The plugin's spec. */
  plugin?: string
  /** "install", "resolve", "import", "factory", or a hook's name. */
  stage?: string
  /** How to fix the problem. */
  help?: string
}

/** A line for your program's log. */
export interface LogEntry {
  service: string
  level: string
  message: string
  extra?: object
}

/** A tool, as `tool()` of `@opencode-ai/plugin` creates it. It may also declare the permissions that a call needs. */
export interface ToolDefinition {
  description: string
  /** Zod types, or JSON Schema, for each argument. */
  args: Record<string, unknown> | undefined
  /** The whole schema, in place of `args`, for a tool that validates its own arguments. */
  parameters?: JsonSchema
  /** Hints for an MCP client. They change no rule. */
  annotations?: ToolAnnotations
  /** Returns text, `{ output, title?, metadata?, attachments? }`, or any other value, which is converted to text. */
  // oxlint-disable-next-line typescript/no-explicit-any -- each tool has its own
  execute(args: any, context: ToolCallContext): unknown
  /** Default: OpenCode's mapping for its own tool names, else the tool's name with the pattern "*". */
  // oxlint-disable-next-line typescript/no-explicit-any -- each tool has its own
  permission?: Need | Need[] | ((args: any, context: ToolCallContext) => Need | Need[] | Promise<Need | Need[]>)
}

/** The second argument of a tool's `execute`. */
export interface ToolCallContext extends ToolContext {
  callID: string
}

/** A permission that a call needs. */
export interface Need {
  permission: string
  patterns: string[]
  /** What an "always" reply approves. Default: `patterns`. */
  always?: string[]
  metadata?: object
}

/** Identifies the caller of a tool. Missing ids are generated. */
export interface CallContext {
  sessionID?: string
  messageID?: string
  callID?: string
  agent?: string
  abort?: AbortSignal
}

/** A call that may run. End it with `finish` or `fail`. */
export interface AuthorizedCall {
  /** The arguments after the hooks have run, which the rules approved. Run the tool with these. */
  args: unknown
  /**
   * Truncates the tool's result and runs the after hooks. Send the returned output to the model. Set `truncate: false`
   * if the tool limits its own output.
   */
  finish(result: unknown, options?: { truncate?: boolean }): Promise<ToolOutput>
  /** Records that the tool threw. */
  fail(error: unknown): Promise<void>
}

/** A tool's result, as text. */
export interface ToolOutput {
  title: string
  output: string
  metadata: object
  attachments?: ToolAttachment[]
}

/** A tool as a model sees it. */
export interface ToolInfo {
  id: string
  description: string
  parameters: JsonSchema
  source: "builtin" | "file" | "plugin" | "mcp"
  annotations?: ToolAnnotations
}

/** MCP's hints about a tool's behaviour. */
export interface ToolAnnotations {
  title?: string
  readOnlyHint?: boolean
  destructiveHint?: boolean
  idempotentHint?: boolean
  openWorldHint?: boolean
}

/** A JSON Schema, draft 2020-12. */
export type JsonSchema = Record<string, unknown>

/** A `SKILL.md` file. */
export interface Skill {
  name: string
  description?: string
  location: string
  license?: string
  compatibility?: string
  metadata?: Record<string, unknown>
}

/** An agent with its settings and every rule that applies to it, lowest priority first. */
export interface AgentInfo {
  name: string
  description?: string
  mode: "subagent" | "primary" | "all"
  /** Whether OpenCode has it built in. */
  native: boolean
  hidden?: boolean
  /** A plugin has left it out of the subagents that a model is offered. */
  hiddenFromModels?: boolean
  prompt?: string
  color?: string
  model?: { providerID: string; modelID: string }
  variant?: string
  temperature?: number
  topP?: number
  steps?: number
  options: Record<string, unknown>
  permission: Rule[]
}

/** What a rule does. */
export type Action = "allow" | "ask" | "deny"

/** One permission rule. A default or an approval has no file. */
export interface Rule extends Partial<Citation> {
  permission: string
  pattern: string
  action: Action
  source: "default" | "config" | "plugin" | "approval" | "enforce" | "session"
}

/** A permission decision, and the rule that made it. */
export interface Decision {
  action: Action
  rule?: Rule
}

/** A request for the user's permission. */
export interface PermissionRequest {
  id: string
  sessionID: string
  permission: string
  patterns: string[]
  /** The patterns that an "always" reply approves. */
  always: string[]
  metadata: object
  tool?: { messageID: string; callID: string }
  /** The tool that would run. Like `args` and `diff`, it is given to your program and is not in events. */
  toolName?: string
  /** Its arguments, as the hooks have left them. */
  args?: Record<string, unknown>
  /** For an edit, what would change. */
  diff?: string
}

/** The user's reply to a permission request. */
export type Reply = "once" | "always" | "reject"

/** What {@link discover} finds. */
export interface Discovery {
  directory: string
  worktree: string
  project: Project
  /** The merged config, before any `config` hook has run. */
  config: Config
  /** In load order. */
  plugins: DiscoveredPlugin[]
  toolFiles: string[]
  skills: Skill[]
  diagnostics: Diagnostic[]
}

/** A plugin that has not been imported. */
export interface DiscoveredPlugin extends Pick<PluginInfo, "spec" | "reason" | "version" | "entry" | "origin"> {
  /** "missing" is a package that is not installed yet. */
  status: "ready" | "missing" | "skipped" | "failed"
  options?: Record<string, unknown>
}

/** Options of {@link install}. */
export interface InstallOptions extends Place, Pick<HostOptions, "onLog"> {
  update?: boolean
  timeouts?: Pick<Timeouts, "install">
}

/** What {@link install} did. */
export interface InstallReport {
  /** Each listed package, then each config directory's `package.json`. */
  packages: {
    spec: string
    status: "cached" | "installed" | "updated" | "failed"
    version?: string
    previous?: string
  }[]
  diagnostics: Diagnostic[]
}

export type { AuthHook, ProviderHook }
