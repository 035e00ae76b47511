// Serialises plugins' data as JSON, even if it holds cycles or big integers.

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
