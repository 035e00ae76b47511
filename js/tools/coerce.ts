// Fixes a model's usual mistakes where validation has failed on them: `null` for an argument that it means to leave
// out, and JSON's nearest form of a date, a big integer, a set or a map.
import { isRecord } from "../lib/plain.ts"
import type { Problem } from "../formats/zod.ts"

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null

/** Edits `args`, and says whether it did. */
export function coerceArguments(args: object, problems: Problem[]): boolean {
  let isChanged = false
  for (const { path, expected } of problems) {
    const holder = path
      .slice(0, -1)
      .reduce<unknown>((each, step) => (isObject(each) ? Reflect.get(each, step) : undefined), args)
    const key = path.at(-1)
    if (key === undefined || !isObject(holder) || !Object.hasOwn(holder, key)) continue
    const value: unknown = Reflect.get(holder, key)
    const revived = revive(value, expected)
    if (value === null && isRecord(holder)) isChanged = Reflect.deleteProperty(holder, key)
    else if (revived !== undefined) isChanged = Reflect.set(holder, key, revived)
  }
  return isChanged
}

function revive(value: unknown, expected: unknown): unknown {
  // Zod gives a set's members no path of their own.
  if (value instanceof Set && expected !== "set")
    return new Set(Array.from(value, (each) => revive(each, expected) ?? each))
  if (expected === "date" && typeof value === "string" && /^\d{4}-\d\d-\d\d/.test(value)) return new Date(value)
  if (expected === "bigint" && typeof value !== "object" && /^-?\d+$/.test(String(value))) return BigInt(String(value))
  if (expected === "set" && Array.isArray(value)) return new Set(value)
  return expected === "map" && isRecord(value) ? new Map(Object.entries(value)) : undefined
}
