// OpenCode 1's dialect: a module exports functions, and each returns an object of hooks.
import type { Plugin } from "../../../index.js"
import { markUndefinedHooks } from "../../hooks/guard-hooks.ts"
import { addon } from "../../native/addon.ts"
import type { Dialect, Factory, Found, GivenPlugin, ToFactory } from "../dialect.ts"

/** OpenCode calls only these with a `this`. */
const HOOKS_WITH_THIS = ["config", "event", "dispose"]

let hookNames: string[] | undefined

let internalHooks: string[] | undefined

export const opencode1: Dialect = {
  name: "opencode1",
  opencode: {
    version: 1,
    toConfig: (spec, options) => ({ plugin: [options ? [spec, options] : spec] }),
    whyNotWrittenFor: ({ id }) => (id === undefined ? undefined : "its default export has no `server` function"),
  },
  detect: ({ exports }, toFactory = factoryOf) => factoriesIn(exports, toFactory),
  adopt,
}

/** The `server` member of an object, or else the value itself. */
function unwrap(value: unknown): unknown {
  return typeof value === "object" && value !== null ? Reflect.get(value, "server") : value
}

function factoriesIn(exports: Record<string, unknown>, toFactory: ToFactory): Found {
  const defaultExport = exports.default
  if (typeof defaultExport === "object" && defaultExport !== null) {
    const server = unwrap(defaultExport)
    if (typeof server === "function") return { factories: [toFactory(server as Plugin)] }
    if ("tui" in defaultExport) return { unsupported: "it is a TUI plugin, with no `server` function" }
  }
  const values = Object.keys(exports)
    .sort()
    .map((name) => unwrap(exports[name]))
  return { factories: [...new Set(values)].filter(isPlugin).map((plugin) => toFactory(plugin)) }
}

function adopt(candidate: unknown, toFactory: ToFactory = factoryOf): GivenPlugin | undefined {
  const plugin = unwrap(candidate)
  if (typeof plugin !== "function") return undefined
  return { name: plugin.name, factory: toFactory(plugin as Plugin), source: Function.prototype.toString.call(plugin) }
}

export function factoryOf(plugin: Plugin): Factory {
  return async (context, options) => hooksIn(await plugin(context, options), plugin)
}

/** A class is not a plugin. It is recognised by its read-only `prototype`, unless the function is frozen. */
export function isPlugin(value: unknown): value is Plugin {
  return (
    typeof value === "function" &&
    (Object.isFrozen(value) || Object.getOwnPropertyDescriptor(value, "prototype")?.writable !== false)
  )
}

/** Reads each hook once. Returns nothing if the function was only a helper that its module exports. */
function hooksIn(returned: unknown, plugin: Plugin): Map<string, unknown> | undefined {
  if (typeof returned !== "object" || returned === null || Array.isArray(returned)) return undefined
  hookNames ??= addon().hookNames()
  // A class instance has its hooks on its prototype.
  const keys = new Set([...Object.keys(returned), ...hookNames.filter((name) => name in returned)])
  // OpenCode 1 never fires these names, so a plugin that happens to use one must not be called here either.
  internalHooks ??= addon().internalHookNames()
  for (const name of internalHooks) keys.delete(name)
  const hooks = new Map<string, unknown>()
  for (const key of keys) {
    const value: unknown = Reflect.get(returned, key)
    const isMethod = typeof value === "function" && HOOKS_WITH_THIS.includes(key)
    if (value)
      hooks.set(key.toWellFormed(), isMethod ? (input: unknown) => Reflect.apply(value, returned, [input]) : value)
  }
  markUndefinedHooks(hooks, returned, plugin)
  return hooks
}
