import type { PluginModule } from "#plugin-sdk"
import type {
  CallContext,
  Config,
  Database,
  Diagnostic,
  Event,
  EventOf,
  HookInput,
  HookName,
  HookOutput,
  Host,
  HostOptions,
  LogEntry,
  PermissionRequest,
  Plugin,
  PreparedRequest,
  Reply,
  ToolOutput,
} from "../index.js"

/**
 * Opens a real host around one plugin, in a temporary project with a home of its own. Rejects if the plugin does not
 * load. Until the host closes, the process uses that home directory. A plugin given by path starts with fresh module
 * state. A relative path is resolved from the working directory.
 *
 * ```ts
 * await using kit = await createTestHost(MyPlugin, { shell: { "git status*": " M a.ts" } })
 * await kit.emit("session.idle")
 * expect(kit.toasts).toHaveLength(1)
 * ```
 */
export function createTestHost(
  plugin: Plugin | PluginModule | Version2Plugin | string | URL,
  options?: TestOptions,
): Promise<TestHost>

/** A plugin for OpenCode 2, as `Plugin.define` returns it. */
export type Version2Plugin = { id: string } & ({ setup(context: never): unknown } | { effect(context: never): unknown })

/** Options of {@link createTestHost}. */
export interface TestOptions extends Pick<HostOptions, "tools" | "backend" | "timeouts"> {
  /**
   * The version of OpenCode whose half of the plugin runs. A plugin without that half is refused. Default: 1 if the
   * plugin has that half, and otherwise 2.
   */
  version?: 1 | 2
  /** The plugin's second argument or, for version 2, `ctx.options`. */
  options?: Record<string, unknown>
  /** The files that the project starts with. */
  files?: Files
  /** The project's `opencode.json`. */
  config?: Config | Record<string, unknown>
  /**
   * Environment variables for the config and for `$`. Only those that programs need to start are inherited from the
   * process.
   */
  env?: Record<string, string | undefined>
  /**
   * Scripted results for the plugin's `$`, by command. `*` matches any text, and the first match wins. A command that
   * matches nothing throws. Without this option, commands really run, in the project.
   */
  shell?: Record<string, ShellResult | ((command: string) => ShellResult | Promise<ShellResult>)>
  /** Replies to permission requests: one reply for all, a list used in order, or a function. Default: "reject". */
  permissions?: Reply | Reply[] | ((request: PermissionRequest) => Reply | Promise<Reply>)
  /**
   * What to do when the plugin relies on behaviour that OpenCode lacks. "warn", the default, prints each difference
   * once. With "fail", the call that finds one rejects.
   */
  departures?: "warn" | "fail" | "ignore"
}

/** One answer of the model: text, which ends the turn, or the calls that it asks for. */
export type ScriptedStep = string | ScriptedCall | ScriptedCall[]

/** A call that the model asks for. */
export interface ScriptedCall {
  tool: string
  args?: object
  /**
   * The result of a built-in tool, such as `read`, that is not in `tools`. A function receives the final arguments.
   */
  result?: string | ((args: Record<string, unknown>) => string | Promise<string>)
}

/** The result of a scripted turn. */
export interface PlayedTurn {
  /** The answer, after the hooks. */
  text: string
  /** What the model was sent, for each step. */
  requests: Pick<PreparedRequest, "system" | "messages" | "tools" | "settings" | "headers">[]
  /** The result that the model received for each call, in the script's order. */
  calls: { tool: string; output?: string; error?: string }[]
}

/**
 * File contents by path, relative to the project or, with `~/`, to the home directory. An object is written as JSON.
 */
export type Files = Record<string, string | Uint8Array | object>

/** A scripted command's standard output, or its full result. */
export type ShellResult = string | { stdout?: string; stderr?: string; exitCode?: number }

/** A host under test, and a record of what its plugins did. */
export interface TestHost extends AsyncDisposable {
  readonly host: Host
  /** The project, which is the root of a repository. */
  readonly directory: string
  readonly home: string
  /** The id of the session used in built events and inputs. The plugin's client can fetch that session. */
  readonly sessionID: string

  /** The entries logged with `client.app.log`. */
  readonly logs: LogEntry[]
  /** The toasts shown with `client.tui.showToast`. */
  readonly toasts: EventOf<"tui.toast.show">["properties"][]
  /** Every call of the client. */
  readonly clientCalls: ClientCall[]
  /** Every command run with `$`, with its values inserted unquoted. */
  readonly commands: string[]
  /** Every permission request that the `permissions` option answered. */
  readonly permissionRequests: PermissionRequest[]
  /** Each case where the plugin relied on behaviour that OpenCode lacks. */
  readonly departures: Diagnostic[]

  /** Builds an event. For a documented one, every property that is left out gets a plausible value. */
  event<Type extends EventType>(type: Type, properties?: Overrides<EventOf<Type>["properties"]>): EventOf<Type>
  /** Builds a hook's input. */
  input<Name extends HookName>(hook: Name, input?: Overrides<HookInput<Name>>): HookInput<Name>
  /** Builds a hook's output, as it is before any plugin has changed it. */
  output<Name extends HookName>(hook: Name, output?: Overrides<HookOutput<Name>>): HookOutput<Name>

  /**
   * Builds an event, emits it, and waits as {@link TestHost.settled} does. A version 2 plugin also takes its own event
   * types, with `properties` as their `data`.
   */
  emit<Type extends EventType>(type: Type, properties?: Overrides<EventOf<Type>["properties"]>): Promise<void>
  /**
   * Builds an input and an output, runs the hook, and returns the output. If the plugin throws, rejects with that
   * error.
   */
  trigger<Name extends HookName>(
    hook: Name,
    input?: Overrides<HookInput<Name>>,
    output?: Overrides<HookOutput<Name>>,
  ): Promise<HookOutput<Name>>
  /**
   * Runs a hook of a version 2 plugin, named by its domain, as in "tool.execute.before" or "session.context". Fields
   * that are left out get plausible values. Returns the object as the hook left it, or rejects with what it threw.
   */
  fire(hook: string, event?: Record<string, unknown>): Promise<Record<string, unknown>>
  /** Calls a tool in the session, with hooks and permissions applied. */
  callTool(id: string, args?: unknown, context?: CallContext): Promise<ToolOutput>
  /**
   * Plays a prompt or a slash command in the session, with every hook and event of a real turn, and waits as
   * {@link TestHost.settled} does. After the last step, the model says "Done."
   */
  turn(prompt: string, steps?: ScriptedStep[], options?: { agent?: string }): Promise<PlayedTurn>
  /** Waits until no event handler is running. Rejects if one has failed, once for each distinct failure. */
  settled(): Promise<void>

  /** Adds or replaces files. */
  write(files: Files): void
  /** Reads a file as text. The path is resolved as in {@link Files}. */
  read(path: string): string
  /** Closes the host, which calls `dispose`, and removes the project and the home. */
  close(): Promise<void>
}

/** One call of the plugin's client. */
export interface ClientCall {
  /** Such as "session.prompt". */
  method: string
  /** Its first argument. */
  input: unknown
}

/**
 * Returns test cases, for any test runner, that check a `database` implementation. `replica` is the same store, opened
 * as another process would open it. The cases leave their data behind, so use a throwaway store.
 *
 * ```ts
 * for (const { name, run } of databaseContract(myDatabase)) test(name, run)
 * ```
 */
export function databaseContract(
  database: string | Database,
  replica?: string | Database,
): { name: string; run(): Promise<void> }[]

/** OpenCode's event types, or your program's own. */
export type EventType = Event["type"] | (string & {})

/** A deep partial of a value. Objects are merged with the defaults, and other values replace them. */
export type Overrides<Value> = Value extends readonly unknown[]
  ? Value
  : Value extends object
    ? { [Key in keyof Value]?: Overrides<Value[Key]> }
    : Value
