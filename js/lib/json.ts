// Reads people's JSON files, and serialises plugins' data as JSON.
import { readFileSync } from "node:fs"

/** `TextDecoder` drops the byte order mark that some editors write, and that `JSON.parse` refuses. */
export function readJsonFile(path: string): unknown {
  return JSON.parse(new TextDecoder().decode(readFileSync(path)))
}

/** A cycle becomes "[circular]", and a big integer its digits. Each string goes through `change`. */
export function lenientJson(data: unknown, change = (text: string, _key: string): string => text): string {
  const ancestors: unknown[] = []
  return JSON.stringify(data, function (this: unknown, key, value: unknown) {
    if (typeof value === "string" || typeof value === "bigint") return change(String(value), key)
    if (typeof value !== "object" || !value) return value
    ancestors.length = ancestors.indexOf(this) + 1
    if (ancestors.includes(value)) return "[circular]"
    ancestors.push(value)
    return value
  })
}
