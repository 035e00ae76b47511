// Copies a config that hooks may have changed, and lists the paths at which it differs from the previous copy.
import { isRulePath, UNREADABLE_RULE } from "./config-rules.ts"

const MAX_NESTING = 64

export interface Snapshot {
  /** A copy of the values that JSON can hold. The core reads no others. */
  copy: unknown
  size: number
  /** The paths at which the config differs from the snapshot before. */
  paths: string[][]
  /** What was thrown when a value was read. Each such value is put back as it was. */
  unreadable: unknown[]
}

export function snapshot(config: object, before: unknown): Snapshot {
  const result: Snapshot = { copy: undefined, size: 0, paths: [], unreadable: [] }
  const ancestors: object[] = []
  const path: string[] = []

  /** `isNew` says that an ancestor is already listed as changed, so nothing below it needs listing. */
  function copyAndCompare(live: unknown, old: unknown, isNew: boolean): unknown {
    result.size++
    const given = isContainer(live) && typeof live.toJSON === "function" ? live.toJSON() : live
    const value = isRulePath(path) && !fitsJson(given, ancestors) ? UNREADABLE_RULE : given
    const differs =
      !isNew &&
      (isContainer(value)
        ? !isContainer(old) || Array.isArray(old) !== Array.isArray(value)
        : toJsonLeaf(value) !== old)
    if (differs) result.paths.push([...path])
    if (!isContainer(value)) return toJsonLeaf(value)
    if (ancestors.includes(value) || ancestors.length > MAX_NESTING) return undefined
    const keys = Object.keys(value)
    const copy: Record<string, unknown> = Array.isArray(value) ? [] : Object.create(null)
    ancestors.push(value)
    const depth = ancestors.length
    if (!isNew && !differs)
      for (const key in old as object) if (!Object.hasOwn(value, key)) result.paths.push([...path, key])
    for (const key of keys) {
      const name = key.toWellFormed()
      path[depth - 1] = name
      const oldValue = isContainer(old) && Object.hasOwn(old, name) ? old[name] : undefined
      try {
        copy[name] = copyAndCompare(value[key], oldValue, isNew || differs)
      } catch (error) {
        result.unreadable.push(error)
        copy[name] = oldValue
      }
      ancestors.length = path.length = depth
    }
    ancestors.length = path.length = depth - 1
    return copy
  }

  result.copy = copyAndCompare(config, before, /* isNew */ false)
  return result
}

export function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null
}

function fitsJson(value: unknown, ancestors: object[]): boolean {
  if (typeof value === "number") return Number.isFinite(value)
  if (!isContainer(value)) return value === undefined || toJsonLeaf(value) !== undefined
  if (ancestors.includes(value)) return false
  // A promise, a `Map` or a regular expression would be copied as an empty object.
  return Array.isArray(value) || Object.keys(value).length > 0 || toTag(value) === "[object Object]"
}

function toTag(value: object): string {
  return Object.prototype.toString.call(value)
}

function toJsonLeaf(value: unknown): unknown {
  if (typeof value === "string") return value.toWellFormed()
  return value === null || typeof value === "number" || typeof value === "boolean" ? value : undefined
}
