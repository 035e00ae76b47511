// Creates the components of one host, and wires them together.
import type { PluginInput } from "@opencode-ai/plugin"
import type { Host, HostOptions } from "../../index.js"
import { Server } from "../api-server/server.ts"
import { type CommandDeps, commandPrompt } from "../commands/index.ts"
import { hostClosed } from "../diagnostics/error.ts"
import type { Journal } from "../diagnostics/journal.ts"
import type { Trigger } from "../hooks/chains.ts"
import { Events } from "../hooks/events.ts"
import type { Instance } from "../hooks/instance.ts"
import { Watchdog } from "../hooks/watchdog.ts"
import type { Layout } from "../native/generated/data.ts"
import { Permissions } from "../permissions/index.ts"
import type { ChildRuntime } from "../isolation/child-runtime.ts"
import { createContext } from "../dialects/context.ts"
import { InProcessRuntime } from "../plugins/in-process.ts"
import { Lifetimes } from "../plugins/lifetimes.ts"
import { PluginAuth } from "../providers/auth.ts"
import { declaredProviders } from "../providers/catalogue.ts"
import { Backends } from "../sessions/backends.ts"
import { SessionService } from "../sessions/index.ts"
import { PluginValues } from "../storage/values.ts"
import { CallsInFlight } from "../tools/in-flight.ts"
import { DynamicTools } from "../tools/dynamic.ts"
import { Watcher } from "../watch/watcher.ts"
import type { Storage } from "./database.ts"
import type { Generation } from "./generation.ts"
import { Generations } from "./generations.ts"
import { ConfiguredServers } from "./mcp.ts"
import type { Planner, ProjectState } from "./planner.ts"
import { UnfiredHooks } from "./unfired.ts"

/** Wraps the context that a plugin's factory gets. The testing kit uses it to record what the plugin does. */
export type WrapContext = (context: PluginInput) => PluginInput

export interface HostComponents {
  layout: Layout
  project: Host["project"]
  journal: Journal
  watchdog: Watchdog
  events: Events
  permissions: Permissions
  sessions: SessionService
  values: PluginValues
  auth: PluginAuth
  mcp: ConfiguredServers
  calls: CallsInFlight
  dynamicTools: DynamicTools
  unfired: UnfiredHooks
  generations: Generations
  /** The generation in force. Throws once the host has closed, since its guards are gone. */
  open(): Generation
  trigger: Trigger
  on: Events["on"]
  close(): Promise<void>
}

/** These components are loaded only if an option needs them. */
interface OptionalComponents {
  stored?: Storage
  Isolated?: typeof ChildRuntime
  wrap?: WrapContext
}

const HANDLERS = { plugin: "event handlers", name: "an event handler" }

export function createComponents(
  options: HostOptions,
  journal: Journal,
  planner: Planner,
  first: ProjectState,
  { stored, Isolated, wrap }: OptionalComponents,
): HostComponents {
  const { report, log } = journal
  const { layout } = first.plan
  const { env } = planner.environment
  const project = describeProject(layout)
  let isClosed = false

  const current = (): Generation => generations.current
  const open = (): Generation => {
    if (isClosed) throw hostClosed()
    return current()
  }
  const trigger: Trigger = (hook, input, output) =>
    isClosed ? Promise.reject(hostClosed()) : generations.current.trigger(hook, input, output)

  const watchdog = new Watchdog(options, report)
  const events = new Events(report)
  const { emit } = events
  const watcher = new Watcher(options.watch, events, report)
  const on: Events["on"] = (type, listener) => {
    const stop = events.on(type, listener)
    watcher.startIfWanted()
    return stop
  }

  const backends = new Backends(options.backend)
  const permissions = new Permissions(emit, report, options.onPermission, stored?.approvals)
  const commandDeps: CommandDeps = {
    layout,
    env,
    current,
    trigger,
    shellGuard: () => current().executor.hostCommands,
    agentOf: (sessionID) => sessions.get(sessionID)?.agent,
  }
  const sessions: SessionService = new SessionService({
    layout,
    backends,
    current,
    commandPrompt: (...command) => commandPrompt(commandDeps, ...command),
    readResources: (parts, signal) => mcp.readResources(parts, signal),
    trigger,
    emit,
    report,
    archive: stored?.archive,
  })
  const values = new PluginValues(stored?.items)
  const auth: PluginAuth = new PluginAuth({
    hooks: () => [...current().auth, ...mcp.authHooks()],
    store: () => backends.get("credentials"),
    providers: () => declaredProviders(current().config, backends.get("providers")),
    env,
  })
  const server = new Server({
    layout,
    project,
    env,
    backends,
    sessions,
    auth,
    permissions,
    values,
    view: current,
    current,
    isClosing: () => generations.isClosing,
    wrapCommand: typeof options.isolate === "object" ? options.isolate.wrap : undefined,
    notify: (title, message) => emit({ type: "tui.toast.show", properties: { title, message, variant: "info" } }),
    mcpStatus: () => mcp.api.status(),
    reconfigure: () => generations.reconfigure(),
    emit,
    on,
    report,
    log,
  })

  const contexts = (view: () => Generation) => ({
    servicesFor: (plugin: string) => server.services(plugin, view),
    contextFor(plugin: string) {
      const context = createContext(plugin, {
        client: server.client(plugin, view),
        answer: (request) => server.answer(request, plugin, view),
        callHost: (dialect, request) => server.callDialect(dialect, request, plugin, view),
        serverUrl: () => server.url(),
        project,
        directory: layout.directory,
        worktree: layout.worktree,
        env: options.env && env,
        report,
      })
      return wrap?.(context) ?? context
    },
  })
  const lifetimes = new Lifetimes(watchdog, report)
  const changed = (instance: Instance): Promise<void> => generations.applyChangedHooks(instance)
  const inProcess = new InProcessRuntime(watchdog, lifetimes, changed, report)
  const runtime = Isolated
    ? new Isolated({
        directory: layout.directory,
        env,
        wrap: typeof options.isolate === "object" ? options.isolate.wrap : undefined,
        timeouts: options.timeouts,
        answer: (request) => server.answer(request),
        watchdog,
        lifetimes,
        changed,
        onEnd: () => dynamicTools.invalidate(),
        report,
        log,
      })
    : inProcess
  const calls = new CallsInFlight()
  const toolsChanged = { added: [], changed: [], removed: [], config: false, tools: true, skills: false }
  const dynamicTools: DynamicTools = new DynamicTools(
    () => generations.hasStarted && emit({ type: "host.reloaded", properties: toolsChanged }),
  )
  const mcp: ConfiguredServers = new ConfiguredServers(options.mcp, journal, {
    directory: layout.directory,
    env,
    dynamicTools,
    credentials: auth,
  })
  const { plugins = [], tools = {}, hotReload = false, enforce = {}, required, disable = [] } = options
  const loading = { planner, inProcess, runtime, lifetimes, contexts, plugins, hotReload, journal, events, watcher }
  const generations: Generations = new Generations(
    {
      ...loading,
      env: options.env && env,
      layout,
      watchdog,
      permissions,
      sessions,
      calls,
      dynamicTools,
      mcp,
      tools,
      enforce,
      required,
      disable,
      report,
    },
    first,
  )

  async function close(): Promise<void> {
    watcher.close()
    permissions.close()
    const stopping = Promise.all([events.settled(), generations.stop()])
    // The watchdog has already reported a timeout.
    await watchdog.guard(HANDLERS, "close", () => stopping).catch(() => {})
    events.close()
    isClosed = true
    await calls.close()
    await Promise.all([generations.close(), mcp.close()])
    await sessions.close()
    server.close()
    watchdog.stop()
    await values.settled()
    await stored?.close()
  }

  return {
    layout,
    project,
    journal,
    watchdog,
    events,
    permissions,
    sessions,
    values,
    auth,
    mcp,
    calls,
    dynamicTools,
    unfired: new UnfiredHooks(watchdog, report),
    generations,
    open,
    trigger,
    on,
    close,
  }
}

export function describeProject({ projectId, worktree, gitDir }: Layout): Host["project"] {
  const now = Date.now()
  return Object.assign(
    { id: projectId, worktree, time: { created: now, updated: now } },
    { sandboxes: [] },
    gitDir ? { vcs: "git" as const } : {},
  )
}
