// OpenCode 2's dialect: a plugin registers hooks and transforms through its context, at any time.
import { noContributions } from "../../hooks/contributions.ts"
import { MISNAMED_HOOKS, type MisnamedHook, OPTIONAL_HOOKS } from "../../hooks/instance.ts"
import { addon } from "../../native/addon.ts"
import { CALL_HOST, type Context } from "../context.ts"
import type { Factory } from "../dialect.ts"
import { callHooks } from "./calls.ts"
import { Commands } from "./commands.ts"
import { CONFIG_TRANSFORMS, transformConfig } from "./config.ts"
import { createContext } from "./context.ts"
import type { Config } from "./edit.ts"
import { effectForm, importEffect, toStandardSchema } from "./effect.ts"
import { Subscriptions } from "./events.ts"
import type { HostReply, HostRequest } from "./host/answer.ts"
import { authEntries } from "./integrations.ts"
import { type Files, Neighbours } from "./neighbours.ts"
import { Providers } from "./providers.ts"
import { type PluginHandle, PROMISES, Registry } from "./registry.ts"
import { requestHooks } from "./requests.ts"
import { Rpc } from "./rpc.ts"
import { shellHooks } from "./shell.ts"
import { transformTools } from "./tools.ts"
import { turnHooks } from "./turn-hooks.ts"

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

export async function start(
  { definition, entry, files }: Source,
  given: Given[0],
  options: Given[1],
  update: Given[2],
): ReturnType<Factory> {
  const ask = createCaller(given, definition.id)
  let isRunning = false
  /** Until `setup` has ended, nothing is in force. So one that fails leaves nothing behind. */
  async function replay(name: string): Promise<void> {
    if (!isRunning) return
    await update(hooks())
    if (CONFIG_TRANSFORMS.includes(name)) await ask("host.reconfigure")
  }
  const library = () => importEffect(entry)
  const effects = definition.setup ? undefined : effectForm(await library())
  const plugin: PluginHandle = {
    id: definition.id,
    directory: given.directory,
    registry: new Registry(replay),
    form: effects ?? PROMISES,
    ask,
    toStandardSchema: async (schema) => toStandardSchema(await library(), schema),
    warn: (diagnostic) => void ask("host.warn", diagnostic).catch(() => {}),
  }
  const neighbours = new Neighbours(plugin, entry, files)
  let subscribed: Promise<void> | undefined
  const subscriptions = new Subscriptions(plugin, () => void (subscribed = replay("event").catch(() => {})))
  const commands = new Commands(plugin)
  const providers = new Providers(plugin)
  const rpc = new Rpc(plugin, neighbours.key, subscriptions)
  let setsVariables = false
  const shell = shellHooks(plugin, async () => {
    if (setsVariables) return
    setsVariables = true
    await replay("shell.create.before")
  })
  let cleanup: unknown

  async function dispose(): Promise<void> {
    isRunning = false
    neighbours.leave()
    try {
      if (typeof cleanup === "function") await cleanup()
    } finally {
      rpc.leave()
      subscriptions.end()
    }
  }

  /** A new child replays this hook only to restore the plugin's state, and passes no contributions. */
  function configure(config: Config, contributions = noContributions()): Promise<void> {
    return transformConfig(plugin, { commands, providers }, config, contributions)
  }

  function hooks(): Map<string, unknown> {
    const { registry } = plugin
    const all = {
      [MISNAMED_HOOKS]: registry.unknownHooks.size > 0 && Array.from(registry.unknownHooks, toMisnamedHook),
      [OPTIONAL_HOOKS]: ["command.execute.before", ...(setsVariables ? [] : ["shell.env"])],
      dispose,
      auth: registry.has("integration.transform") && authEntries(plugin),
      event: subscriptions.isWanted && subscriptions.deliver,
      config: registry.has(...CONFIG_TRANSFORMS) && configure,
      "command.execute.before": registry.has("command.transform") && commands.execute,
      "tools.transform": registry.has("tool.transform") && transformTools.bind(undefined, plugin),
      ...callHooks(plugin),
      ...requestHooks(plugin),
      ...turnHooks(plugin, providers),
      ...(registry.has("shell.create.before") && shell),
    }
    return new Map(Object.entries(all).filter(([, hook]) => hook))
  }

  async function call(name: string, input?: object): Promise<unknown> {
    // A subscription hears of all that later calls bring about.
    await subscribed
    const answer = await commands.ask(name, input)
    return isRunning ? answer : neighbours.withPendingTransforms(name, answer)
  }

  const context = createContext(plugin, { given, options, subscriptions, rpc, call, replay })
  try {
    cleanup = await (effects ? effects.start(definition, context) : definition.setup!(context))
  } catch (error) {
    await dispose().catch(() => {})
    throw error
  }
  isRunning = true
  neighbours.join()
  return hooks()
}

function toMisnamedHook(written: string): MisnamedHook {
  return { written, meant: addon().meantVersion2Hook(written.toWellFormed()) }
}

function createCaller(given: Context, id: string): PluginHandle["ask"] {
  return async (call, input = {}) => {
    const request: HostRequest = { call, id, input }
    const reply: HostReply = JSON.parse(await given[CALL_HOST]!("opencode2", JSON.stringify(request)))
    if (!("error" in reply)) return reply.value
    const tag = reply.isNotFound && call.startsWith("session.") && { _tag: "Session.NotFoundError" }
    throw Object.assign(new Error(reply.error), tag)
  }
}
