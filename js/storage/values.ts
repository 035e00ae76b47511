// Gives each plugin a key-value space, in the database if there is one and otherwise in memory.
import type { Connection, KeyRange, PluginStorage } from "../../index.js"
import { describeThrown, hostError } from "../diagnostics/error.ts"
import { badRequest, checkShape } from "../diagnostics/refusal.ts"
import { KeyedQueue } from "../lib/keyed-queue.ts"
import { checkName, unescapeName, escapeName } from "./names.ts"

export type Items = Pick<Connection, "get" | "set" | "scan">

export class PluginValues {
  readonly #items: Items
  readonly #queue = new KeyedQueue()

  constructor(items: Items = inMemory()) {
    this.#items = items
  }

  forPlugin(plugin: string): PluginStorage {
    const items = this.#items
    const queue = this.#queue
    const space = `plugin:${escapeName(checkName(plugin))}`
    const put = async (name: string, json?: string) => void (await queue.run(space, () => items.set(space, name, json)))
    return {
      async get(key) {
        const name = escapeName(checkName(key))
        const json = await queue.run(space, () => items.get(space, name))
        return json === undefined ? undefined : JSON.parse(json)
      },
      set: async (key, value) => put(escapeName(checkName(key)), toJson(key, value)),
      remove: async (key) => put(escapeName(checkName(key))),
      async scan(range = {}) {
        const { limit, ...names } = checkRange(range)
        // One extra entry shows whether there is a next page.
        const rows = await queue.run(space, () => items.scan(space, { ...names, limit: limit && limit + 1 }))
        const entries = rows
          .slice(0, limit)
          .map(([name, json]) => ({ key: unescapeName(name), value: JSON.parse(json) }))
        return rows.length > entries.length ? { entries, next: entries.at(-1)!.key } : { entries }
      },
    }
  }

  settled(): Promise<unknown> {
    return this.#queue.settled()
  }
}

function checkRange(range: KeyRange): KeyRange & { prefix: string } {
  checkShape("A scan", range, { prefix: "string?", after: "string?", limit: "number?" })
  const limit = range.limit ?? undefined
  if (limit !== undefined && !(Number.isSafeInteger(limit) && limit > 0))
    throw badRequest("A scan's `limit` must be a whole number above zero.")
  const after = typeof range.after === "string" ? escapeName(range.after) : undefined
  return { prefix: escapeName(range.prefix ?? ""), after, limit }
}

function toJson(key: string, value: unknown): string {
  let cause = `it is of type ${typeof value}`
  try {
    const json: string | undefined = JSON.stringify(value)
    if (json !== undefined) return json
  } catch (thrown) {
    cause = describeThrown(thrown)
  }
  throw hostError("database-value", `the value for ${JSON.stringify(key)} cannot be written as JSON: ${cause}`)
}

function inMemory(): Items {
  const spaces = new Map<string, Map<string, string>>()
  const compare = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b))
  return {
    get: (space, key) => spaces.get(space)?.get(key),
    set(space, key, value) {
      if (value === undefined) spaces.get(space)?.delete(key)
      else {
        const values = spaces.get(space) ?? new Map<string, string>()
        values.set(key, value)
        spaces.set(space, values)
      }
    },
    scan: (space, { prefix, after, limit }) =>
      [...(spaces.get(space) ?? [])]
        .filter(([key]) => key.startsWith(prefix) && (after === undefined || compare(key, after) > 0))
        .sort(([a], [b]) => compare(a, b))
        .slice(0, limit),
  }
}
