// Serves the host's calls inside the child process. It loads and runs plugins with the same code as a host that does
// not isolate them.
import { connect, type NetConnectOpts, Socket } from "node:net"
import type { PluginInput } from "@opencode-ai/plugin"
import type { Diagnostic, Report } from "../../diagnostics/error.ts"
import type { Log } from "../../diagnostics/journal.ts"
import type { Instance, Owner } from "../../hooks/instance.ts"
import { Watchdog } from "../../hooks/watchdog.ts"
import { locate } from "../../loader/index.ts"
import { pluginShell } from "../../loader/shell.ts"
import { addon } from "../../native/addon.ts"
import type { Answer } from "../../dialects/context.ts"
import { ANSWER, CALL_HOST, type Context } from "../../dialects/context.ts"
import { InProcessRuntime } from "../../plugins/in-process.ts"
import { Lifetimes } from "../../plugins/lifetimes.ts"
import { toOwner } from "../../plugins/runtime.ts"
import { MAX_MESSAGE, notSerializable } from "../rpc/limits.ts"
import { readLines } from "../rpc/lines.ts"
import { RpcChannel } from "../rpc/channel.ts"
import { CHANNEL, type ChildMethods, type HostMethods, LIFELINE, type PluginContext } from "../rpc/protocol.ts"
import { currentWork, runAsModule, attributeTimers, onBehalfOf, bindToCurrentModule } from "./culprit.ts"
import { Registry } from "./registry.ts"
import { Runs } from "./runs.ts"

/** The functions that `host/child.ts` supplies, because this layer may not import them. */
export interface ChildServerDeps {
  /** Returns a factory of each plugin's `client` and `serverUrl`. `answer` is for requests that name no plugin. */
  createClientFactory(host: {
    directory: string
    answer: Answer
    log: Log
    report: Report
  }): (plugin: string, answer: Answer) => Pick<PluginInput, "client" | "serverUrl">
  /** Converts the hooks to a form that can be sent to the host. */
  toPortableHooks(hooks: Instance["hooks"]): Instance["hooks"]
  /** Converts what hooks have left in their arguments to a form that can be sent to the host. */
  makeOutputPortable(hook: string, args: unknown[]): Promise<void> | undefined
}

/** These variables only tell the executable to act as a plain runtime, so plugins should not inherit them. */
const LAUNCH_VARIABLES = ["BUN_BE_BUN", "ELECTRON_RUN_AS_NODE"]

export function serve(deps: ChildServerDeps): void {
  addon().exitWithParent(LIFELINE)
  for (const name of LAUNCH_VARIABLES) delete process.env[name]

  const modules = new Map<number, { owner: Owner; instances: Instance[] }>()
  const registry = new Registry()
  const runs = new Runs(registry, deps.makeOutputPortable)
  const report: Report = (diagnostic) => void rpc.call("report", [diagnostic])
  const log: Log = (entry) =>
    void rpc.call("log", [entry]).catch(() => rpc.call("log", [{ ...entry, extra: undefined }]).catch(() => {}))
  let runtime: InProcessRuntime
  let lifetimes: Lifetimes
  let createContext: (plugin: string, pluginContext: PluginContext) => PluginInput

  const register = (module: number, index: number, instance: Instance) =>
    registry.add(module, index, instance, deps.toPortableHooks(instance.hooks))

  async function onHooksChanged(instance: Instance): Promise<void> {
    for (const [module, { instances }] of modules) {
      const index = instances.indexOf(instance)
      if (index >= 0) await rpc.call("changed", [module, index, register(module, index, instance)])
    }
  }

  const methods: ChildMethods = {
    open(directory, timeouts, answer) {
      process.chdir(directory)
      const watchdog = new Watchdog({ timeouts }, report)
      const connectPlugin = deps.createClientFactory({ directory, answer, log, report })
      lifetimes = new Lifetimes(watchdog, report)
      runtime = new InProcessRuntime(watchdog, lifetimes, onHooksChanged, report)
      createContext = (plugin, pluginContext) =>
        ({
          ...pluginContext.members,
          ...connectPlugin(plugin, pluginContext.answer),
          [ANSWER]: pluginContext.answer,
          [CALL_HOST]: pluginContext.callHost,
          $: pluginShell(directory),
        }) as Context
    },
    refresh: (sources) => runtime.refresh(sources),
    restore: (sources) => runtime.restore(sources),
    async load(ticket, module, loadable, context) {
      const owner = toOwner("plugin" in loadable ? loadable.plugin : loadable.toolFile)
      modules.set(module, { owner, instances: [] })
      const loaded = await runAsModule({ module, call: rpc.currentCallId }, ticket, 0, () =>
        "plugin" in loadable
          ? runtime.preparePlugin(loadable.plugin, (plugin) => createContext(plugin, context!))()
          : runtime.loadToolFile(loadable.toolFile),
      )
      modules.set(module, { owner, instances: loaded.instances })
      return { ...loaded, instances: loaded.instances.map((instance, index) => register(module, index, instance)) }
    },
    run: (ticket, addresses, role, ...args) =>
      runs.start({ call: rpc.currentCallId, ticket, addresses: addresses.split("\n"), role, args }),
    abandon: (ticket) => runs.abandon(ticket),
    release(module) {
      registry.remove(module)
      for (const instance of modules.get(module)?.instances.splice(0) ?? []) lifetimes.forget(instance)
    },
    memory: () => process.memoryUsage.rss(),
    ping() {},
    exit: () => process.exit(),
  }

  const channel = process.versions.bun
    ? connect({ fd: CHANNEL } as object as NetConnectOpts)
    : new Socket({ fd: CHANNEL })
  const rpc = new RpcChannel<HostMethods>({
    methods,
    send(line) {
      if (line.length > MAX_MESSAGE) throw notSerializable(`it takes more than ${MAX_MESSAGE} characters`)
      channel.write(`${line}\n`)
    },
    cause: () => currentWork()?.call,
    bind: bindToCurrentModule,
    replying: (call, write) => onBehalfOf(runs.takeReplyOwner(call), write),
  })
  // Each message gets its own turn of the event loop, or one plugin's continuations would be blamed on the next plugin.
  const { setImmediate } = globalThis
  readLines(channel, Infinity, (line) => setImmediate(() => rpc.receive(line)))
  for (const stream of [channel, process.stdout, process.stderr]) stream.on("error", () => {})

  /** Prefers the file from the stack trace, because a callback inherits the async context of its caller. */
  function findModuleToBlame(file: string | undefined): number | undefined {
    return [...modules].findLast(([, { owner }]) => owner.file === file)?.[0] ?? currentWork()?.module
  }

  function reportUncaught(error: unknown): void {
    const { message, ...position } = locate(error)
    report(uncaughtDiagnostic(message, modules.get(findModuleToBlame(position.file)!)?.owner, position))
  }

  attributeTimers()
  process.on("uncaughtException", reportUncaught).on("unhandledRejection", reportUncaught)
  process.on("exit", () => {
    const { file, line, column } = locate(new Error())
    void rpc.call("exiting", [findModuleToBlame(file), { file, line, column }])
  })
}

function uncaughtDiagnostic(cause: string, owner: Owner | undefined, position: object): Diagnostic {
  return {
    severity: "error",
    code: "uncaught",
    message: `nothing caught this error${owner ? ` of ${owner.name}` : ""}: ${cause}`,
    ...(owner && { plugin: owner.plugin, file: owner.file }),
    ...position,
    help: "Catch it where the timer, callback or promise is made.",
  }
}
