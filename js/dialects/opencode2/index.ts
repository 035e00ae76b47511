// OpenCode 2's dialect: a plugin registers hooks and transforms through its context, at any time.
import { resolve } from "node:path"
import { noContributions } from "../../hooks/contributions.ts"
import { MISNAMED_HOOKS, type MisnamedHook, OPTIONAL_HOOKS } from "../../hooks/instance.ts"
import type { InputOf, OutputOf } from "../../hooks/points.ts"
import { isRecord } from "../../lib/plain.ts"
import { addon } from "../../native/addon.ts"
import { CALL_HOST, type Context } from "../context.ts"
import type { Factory } from "../dialect.ts"
import { AgentHeaders } from "./agents.ts"
import { AISDK_HOOKS, modelCreator } from "./aisdk.ts"
import { callHooks } from "./calls.ts"
import { Commands } from "./commands.ts"
import { CONFIG_TRANSFORMS, transformConfig } from "./config.ts"
import type { Config } from "./config-sections.ts"
import { createContext, unsupported } from "./context.ts"
import { effectForm, importEffect, toStandardSchema } from "./effect.ts"
import { Subscriptions } from "./events.ts"
import type { HostReply, HostRequest } from "./host/answer.ts"
import { authEntries } from "./integrations.ts"
import type { LocalCalls, Peers } from "./local-calls.ts"
import { type Files, Neighbours } from "./neighbours.ts"
import { waitForPrograms } from "./programs.ts"
import { Providers } from "./providers.ts"
import { describeReferences } from "./references.ts"
import { type PluginHandle, PROMISES, Registry } from "./registry.ts"
import { requestHooks } from "./requests.ts"
import { Rpc } from "./rpc.ts"
import { shellHooks } from "./shell.ts"
import { signInCalls } from "./sign-ins.ts"
import { transformTools } from "./tools.ts"
import { ROUTE_HOOKS, turnHooks } from "./turn-hooks.ts"
import { vcsCalls } from "./vcs.ts"
import { websearchCalls, websearchTools } from "./websearch.ts"
import { worktreeCalls } from "./worktrees.ts"

export interface Definition {
  id: string
  setup?(context: unknown): unknown
  effect?(context: unknown): unknown
}

export interface Source {
  definition: Definition
  entry: string
  files: Files
}

type Given = Parameters<Factory>
type Placed = { directory?: unknown; location?: { directory?: unknown } }

export async function start(
  { definition, entry, files }: Source,
  given: Given[0],
  options: Given[1],
  update: Given[2],
): ReturnType<Factory> {
  const forwardToHost = createCaller(given, definition.id)
  // The reply is JSON, made from what the handler of that name has returned.
  const callHost = forwardToHost as PluginHandle["callHost"]
  let isRunning = false
  /** Until `setup` has ended, nothing is in force. So one that fails leaves nothing behind. */
  async function applyRegistration(name: string): Promise<void> {
    if (!isRunning) return
    await update(hooks())
    if (CONFIG_TRANSFORMS.includes(name)) await callHost("host.reconfigure")
  }
  const library = () => importEffect(entry)
  const effects = definition.setup ? undefined : effectForm(await library())
  const disposed = new AbortController()
  let warningsSent: Promise<void> | undefined
  const plugin: PluginHandle = {
    id: definition.id,
    directory: given.directory,
    registry: new Registry(applyRegistration),
    form: effects ?? PROMISES,
    signal: disposed.signal,
    callHost,
    forwardToHost,
    toStandardSchema: async (schema) => toStandardSchema(await library(), schema),
    warn(diagnostic) {
      warningsSent = Promise.allSettled([warningsSent, callHost("host.warn", diagnostic)]).then(() => {})
    },
  }
  const neighbours = new Neighbours(plugin, entry, files)
  let subscribed: Promise<void> | undefined
  const subscriptions = new Subscriptions(plugin, () => void (subscribed = applyRegistration("event").catch(() => {})))
  const commands = new Commands(plugin)
  const providers = new Providers(plugin)
  const rpc = new Rpc(plugin, neighbours.key, subscriptions)
  const agentHeaders = new AgentHeaders(plugin)
  const peers: Peers = { plugin, all: neighbours.all, publish: rpc.publish }
  const localCalls: LocalCalls = {
    ...signInCalls(peers),
    ...vcsCalls(peers),
    ...websearchCalls(peers),
    ...worktreeCalls(peers),
  }
  const createModel = modelCreator(peers)
  let setsVariables = false
  const shell = shellHooks(plugin, async () => {
    if (setsVariables) return
    setsVariables = true
    await applyRegistration("shell.create.before")
  })
  let cleanup: unknown

  async function dispose(): Promise<void> {
    isRunning = false
    neighbours.leave()
    try {
      if (typeof cleanup === "function") await cleanup()
    } finally {
      disposed.abort()
      rpc.leave()
      subscriptions.end()
      await waitForPrograms(plugin)
    }
  }

  /** A new child replays this hook only to restore the plugin's state, and passes no contributions. */
  function configure(config: Config, contributions = noContributions()): Promise<void> {
    return transformConfig(plugin, { commands, providers, agentHeaders }, config, contributions)
  }

  async function editTools(input: InputOf<"tools.transform">, output: OutputOf<"tools.transform">): Promise<void> {
    const searches = plugin.registry.has("websearch.transform")
    if (searches && input.tools.some(({ id }) => id === "websearch"))
      plugin.warn({ code: "unsupported", message: "edits web search, which the agent's own `websearch` tool ignores" })
    await transformTools(plugin, searches ? await websearchTools(peers) : [], input, output)
  }

  function hooks(): Map<string, unknown> {
    const { registry } = plugin
    const all = {
      [MISNAMED_HOOKS]: registry.unknownHooks.size > 0 && Array.from(registry.unknownHooks, toMisnamedHook),
      [OPTIONAL_HOOKS]: [
        "command.execute.before",
        ...(setsVariables ? [] : ["shell.env"]),
        ...(registry.has(...ROUTE_HOOKS) ? [] : ["chat.headers"]),
      ],
      dispose,
      auth: registry.has("integration.transform") && authEntries(peers),
      event: subscriptions.isWanted && subscriptions.deliver,
      config: registry.has(...CONFIG_TRANSFORMS) && configure,
      "command.execute.before": registry.has("command.transform") && commands.execute,
      "tools.transform": registry.has("tool.transform", "websearch.transform") && editTools,
      "model.create": registry.has(...AISDK_HOOKS) && createModel,
      "experimental.chat.system.transform":
        registry.has("reference.transform") && describeReferences.bind(undefined, plugin),
      ...callHooks(plugin),
      ...requestHooks(plugin),
      ...turnHooks(plugin, providers, agentHeaders),
      ...(registry.has("shell.create.before") && shell),
    }
    return new Map(Object.entries(all).filter(([, hook]) => hook))
  }

  async function call(name: string, input?: object): Promise<unknown> {
    // A subscription hears of all that later calls bring about.
    await subscribed
    if (isElsewhere(plugin, name, input)) unsupported(plugin, `${name} with another directory`)
    if (name === "generate.text" && peers.all().some(({ registry }) => registry.has("provider.transform"))) {
      const message =
        "calls generate.text, whose request gets no `headers`, `body` or `baseURL` from provider.transform"
      plugin.warn({ code: "unsupported", message, help: "session.generate has them." })
    }
    // The input comes from the plugin, so each local call checks what it relies on.
    const localCall = localCalls[name] as ((input: object) => Promise<unknown>) | undefined
    if (localCall) return localCall(input ?? {})
    const answer = await commands.forwardToHost(name, input)
    return isRunning ? answer : neighbours.withPendingTransforms(name, answer)
  }

  const context = createContext(plugin, { given, options, subscriptions, rpc, call, applyRegistration })
  try {
    cleanup = await (effects ? effects.start(definition, context) : definition.setup!(context))
  } catch (error) {
    await dispose().catch(() => {})
    throw error
  }
  reportReturnedHooks(plugin, cleanup)
  // Whoever reads the diagnostics once the host has opened must find the warnings of `setup` there.
  await warningsSent
  isRunning = true
  neighbours.join()
  return hooks()
}

/** OpenCode serves many directories, each with its own config, rules and plugins. A host has one. */
function isElsewhere({ directory }: PluginHandle, call: string, input: Placed | undefined): boolean {
  const wanted = call === "session.move" ? input?.directory : input?.location?.directory
  return typeof wanted === "string" && resolve(directory, wanted) !== directory
}

/** A version 1 plugin returns its hooks. If `setup` does so, they count as misnamed, so a guard among them blocks. */
function reportReturnedHooks({ registry, warn }: PluginHandle, returned: unknown): void {
  if (!isRecord(returned)) return
  for (const name of addon().hookNames()) {
    // A registration, which `setup` may happen to return, has `dispose` too.
    if (name === "dispose" || typeof returned[name] !== "function") continue
    registry.unknownHooks.add(name)
    const help = 'Register hooks through the context, as in `ctx.tool.hook("execute.before", callback)`.'
    warn({ code: "hook-unknown", message: `returns the hook "${name}" from \`setup\`, so it is never called`, help })
  }
}

function toMisnamedHook(written: string): MisnamedHook {
  return { written, meant: addon().meantVersion2Hook(written.toWellFormed()) }
}

function createCaller(given: Context, id: string): PluginHandle["forwardToHost"] {
  return async (call, input = {}) => {
    const request: HostRequest = { call, id, input }
    const reply: HostReply = JSON.parse(await given[CALL_HOST]!("opencode2", JSON.stringify(request)))
    if (!("error" in reply)) return reply.value
    const tag = reply.isNotFound && call.startsWith("session.") && { _tag: "Session.NotFoundError" }
    throw Object.assign(new Error(reply.error), tag)
  }
}
