// Lists the differences between two JSON values.
import { isDeepStrictEqual } from "node:util"
import { isRecord } from "../lib/plain.ts"

/** A value that was added has no `before`, and one that was removed no `after`. */
export interface Change {
  path: string
  before?: unknown
  after?: unknown
}

export function changesBetween(before: unknown, after: unknown, path: string[] = []): Change[] {
  if (isDeepStrictEqual(before, after)) return []
  const areSameContainerKind = [isRecord, Array.isArray].some((isKind) => isKind(before) && isKind(after))
  if (!areSameContainerKind) return [{ path: path.join("."), before, after }]
  const beforeByKey = new Map(Object.entries(before!))
  const afterByKey = new Map(Object.entries(after!))
  const keys = new Set([...beforeByKey.keys(), ...afterByKey.keys()])
  return [...keys].flatMap((key) => changesBetween(beforeByKey.get(key), afterByKey.get(key), [...path, key]))
}
