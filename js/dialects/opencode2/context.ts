// Builds the context that a plugin's `setup` gets. Unsupported members exist too: a call rejects, and a registration
// warns.
import { hostError } from "../../diagnostics/error.ts"
import type { Context } from "../context.ts"
import { CALLS, HOOKS, TRANSFORMS, UNSUPPORTED_CALLS, UNSUPPORTED_TRANSFORMS } from "./api.ts"
import type { Subscriptions } from "./events.ts"
import { adviseOnHookName, isHookName } from "./hook-names.ts"
import type { CallInputs } from "./host/inputs.ts"
import type { Callback, PluginHandle } from "./registry.ts"
import type { Rpc, RpcDefinition } from "./rpc.ts"

export const OPENCODE_2 = "2.2.5"

interface ContextDeps {
  given: Context
  options: Record<string, unknown> | undefined
  subscriptions: Subscriptions
  rpc: Rpc
  call(name: string, input?: object): Promise<unknown>
  applyRegistration(name: string): Promise<void>
}

type Domain = Record<string, unknown>

export function createContext(
  plugin: PluginHandle,
  { given, options = {}, subscriptions, rpc, call, applyRegistration }: ContextDeps,
): Domain {
  const { callHost, registry } = plugin
  const root = given.worktree === "/" ? given.directory : given.worktree
  const context: Domain = {}
  const define = (path: string, member: unknown): void => {
    const keys = path.split(".")
    const holder = keys.slice(0, -1).reduce((parent, key) => (parent[key] ??= {}) as Domain, context)
    holder[keys.at(-1)!] = member
  }
  const defineEach = (table: Record<string, string>, make: (path: string) => unknown): void => {
    for (const [domain, names] of Object.entries(table))
      for (const name of names.split(" ")) define(`${domain}.${name}`, make(`${domain}.${name}`))
  }

  defineEach(UNSUPPORTED_CALLS, (path) => async () => unsupported(plugin, path))
  defineEach(CALLS, (path) => (input?: object) => call(path, input))
  define("integration.connection.active", (integrationID: string) =>
    call("integration.connection.active", { integrationID }),
  )
  define("experimental.generate.text", (input: object) => call("generate.text", input))
  for (const domain of TRANSFORMS) {
    define(`${domain}.transform`, (callback: Callback) => registry.add(`${domain}.transform`, callback))
    define(`${domain}.reload`, () => applyRegistration(`${domain}.transform`))
  }
  for (const domain of UNSUPPORTED_TRANSFORMS) {
    define(`${domain}.transform`, (callback: Callback) => {
      plugin.warn({ code: "unsupported", message: `registers ${domain}.transform, which this host never runs` })
      return registry.add(`${domain}.transform`, callback)
    })
    define(`${domain}.reload`, async () => {})
  }
  for (const [domain, names] of Object.entries(HOOKS)) {
    define(`${domain}.hook`, (name: string, callback: Callback, scope?: { providerID?: string }) => {
      const registers = `registers the ${domain} hook "${name}"`
      if (!isHookName(domain, name)) {
        registry.unknownHooks.add(String(name))
        const help = adviseOnHookName(domain, String(name))
        plugin.warn({ code: "hook-unknown", message: `${registers}, which does not exist and is never called`, help })
      } else if (!names.split(" ").includes(name)) {
        plugin.warn({ code: "hook-unfired", message: `${registers}, which this host never fires` })
      }
      const scoped = (event: { model?: { providerID?: string } }) =>
        event.model?.providerID === scope?.providerID ? callback(event) : undefined
      return registry.add(`${domain}.${name}`, scope?.providerID === undefined ? callback : scoped)
    })
  }
  define("tool.list", async () => {
    const execute = () => plugin.form.lift(async () => unsupported(plugin, "`execute` of a tool from tool.list"))
    return ((await call("tool.list")) as object[]).map((tool) => ({ ...tool, execute }))
  })
  define("event.subscribe", subscriptions.subscribe)
  define("storage", {
    get: (key: string) => callHost("storage.get", { key }),
    set: (key: string, value: unknown) => callHost("storage.set", { key, value }),
    remove: (key: string) => callHost("storage.remove", { key }),
    scan: (range: CallInputs["storage.scan"]) => callHost("storage.scan", range),
  })
  define(
    "rpc",
    Object.assign((definition: RpcDefinition) => rpc.client(definition), { register: rpc.register }),
  )
  return {
    ...context,
    app: { name: "opencode-plugin-host", version: OPENCODE_2, channel: "latest" },
    location: { directory: given.directory, project: { id: given.project.id, directory: root, canonical: root } },
    options,
  }
}

export function unsupported(plugin: Pick<PluginHandle, "warn">, what: string): never {
  plugin.warn({ code: "unsupported", message: `uses ${what}, which this host does not support` })
  throw hostError("unsupported", `${what} is part of OpenCode 2 that this host does not support`)
}
