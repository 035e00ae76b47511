// Carries a hook's in-place changes to its arguments back to the host. The child compares its copies before and after,
// and the host applies the differences to the originals. An unchanged object is never touched, so it keeps its class.
import { type Any, isPlain, codecName } from "./kinds.ts"
import { setProperty } from "./values.ts"

/** A change to one object, which is identified by its index in the message. */
export type Edit =
  | [record: number, set: Record<string, unknown>, removed: string[]]
  | [collection: number, items: unknown[]]

const KEY_VALUE_KINDS = ["Map", "Headers", "URLSearchParams"]

/** Takes a snapshot of each object, and returns a function that lists the changes made since. */
export function watchForEdits(objects: unknown[]): () => Edit[] {
  const snapshots = objects.map(takeSnapshot)
  return () => {
    const edits: Edit[] = []
    snapshots.forEach((before, objectIndex) => {
      const object: Any = objects[objectIndex]
      if (!before || isSame(before, takeSnapshot(object) ?? before)) return
      edits.push(isPlain(object) ? [objectIndex, ...diffRecord(object, before)] : [objectIndex, [...object]])
    })
    return edits
  }
}

export function applyEdits(objects: Any[], edits: Edit[]): void {
  for (const [objectIndex, contents, removed = []] of edits) {
    const object = objects[Number(objectIndex)]
    if (Array.isArray(contents)) replaceItems(object, contents)
    else {
      for (const key of removed) delete object[key]
      for (const key of Object.keys(contents)) setProperty(object, key, contents[key])
    }
  }
}

/** Returns a shallow snapshot: a list's items, or alternating keys and values. */
function takeSnapshot(object: Any): unknown[] | undefined {
  if (typeof object !== "object" || object === null) return undefined
  if (Array.isArray(object) || object instanceof Set) return [...object]
  const snapshot: unknown[] = []
  if (isPlain(object)) for (const key of Object.keys(object)) snapshot.push(key, object[key])
  else if (KEY_VALUE_KINDS.includes(codecName(object)!)) for (const [key, value] of object) snapshot.push(key, value)
  else return undefined
  return snapshot
}

function isSame(before: unknown[], now: unknown[]): boolean {
  return before.length === now.length && before.every((item, index) => Object.is(item, now[index]))
}

/**
 * Returns the keys to set and to remove. Key order matters in permission rules, so a moved key is removed and set
 * again.
 */
function diffRecord(record: Record<string, unknown>, before: unknown[]): [Record<string, unknown>, string[]] {
  const removed = new Map<string, number>()
  for (let index = 0; index < before.length; index += 2) removed.set(before[index] as string, index)
  const set = {}
  let lastKeptIndex = -1
  for (const [key, value] of Object.entries(record)) {
    const index = removed.get(key) ?? -1
    const keepsPosition = index > lastKeptIndex
    if (keepsPosition) removed.delete(key)
    if (!keepsPosition || !Object.is(value, before[index + 1])) setProperty(set, key, value)
    // New keys can only be appended, so every key after a new or moved one has to be set again too.
    lastKeptIndex = keepsPosition ? index : Infinity
  }
  return [set, [...removed.keys()]]
}

function replaceItems(collection: Any, items: Any[]): void {
  if (Array.isArray(collection)) {
    collection.length = items.length
    return items.forEach((item, index) => (collection[index] = item))
  }
  for (const key of Array.from(collection.keys())) collection.delete(key)
  for (const item of items) {
    if (collection instanceof Set) collection.add(item)
    else if (collection instanceof Map) collection.set(item[0], item[1])
    else collection.append(item[0], item[1])
  }
}
