// From a module's exports to its factories, and from a factory's result to its hooks.
import type { Plugin } from "../../index.js"
import type { Owner } from "../dispatch/watchdog.ts"
import { addon } from "../native.ts"

/** What one factory returned. */
export interface Instance {
  owner: Owner
  hooks: object
  /** Each key that has a value, read once. */
  values: Map<string, unknown>
}

let hookNames: string[] | undefined

/** In OpenCode's order. A module that is meant for another kind of host gives the reason instead. */
export function factoriesIn(exports: Record<string, unknown>): Plugin[] | { unsupported: string } {
  const main = Object(exports.default) as Record<string, unknown>
  if (typeof exports.default === "object") {
    if (typeof main.server === "function") return [main.server as Plugin]
    if ("setup" in main) return { unsupported: "it only has OpenCode 2's `setup` API, and no `server` function" }
    if ("tui" in main) return { unsupported: "it is a TUI plugin, with no `server` function" }
  }
  const names = Object.keys(exports).sort()
  return [
    ...new Set(
      names.map((name) => exports[name]).map((value) => (typeof value === "object" ? Object(value).server : value)),
    ),
  ].filter(isFactory)
}

function isFactory(value: unknown): value is Plugin {
  return typeof value === "function" && !/^class\b/.test(Function.prototype.toString.call(value))
}

/** Nothing, if the factory was only a helper that its module happened to export. */
export function instanceOf(hooks: unknown, owner: Owner): Instance | undefined {
  if (typeof hooks !== "object" || hooks === null || Array.isArray(hooks)) return undefined
  hookNames ??= addon<{ hookNames(): string[] }>().hookNames()
  // A class instance has its hooks on its prototype.
  const keys = new Set([...Object.keys(hooks), ...hookNames.filter((name) => name in hooks)])
  const values = [...keys].map((key): [string, unknown] => [key.toWellFormed(), Reflect.get(hooks, key)])
  return { owner, hooks, values: new Map(values.filter(([, value]) => value)) }
}
