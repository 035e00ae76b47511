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
  const areAlike = [isRecord, Array.isArray].some((isKind) => isKind(before) && isKind(after))
  if (!areAlike) return [{ path: path.join("."), before, after }]
  const old = new Map(Object.entries(before!))
  const now = new Map(Object.entries(after!))
  const keys = new Set([...old.keys(), ...now.keys()])
  return [...keys].flatMap((key) => changesBetween(old.get(key), now.get(key), [...path, key]))
}
