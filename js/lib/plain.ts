// Recognises and copies plain data, which hooks edit in place.

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value)
}

export function isPlain(value: unknown): value is Record<string, unknown> {
  const prototype = isRecord(value) && Object.getPrototypeOf(value)
  return prototype === Object.prototype || prototype === null
}

/** Copies lists and plain objects, and passes every other value through `leaf`. The original may be frozen. */
export function deepCopy<Value>(value: Value, leaf?: (value: unknown) => unknown): Value {
  if (Array.isArray(value)) return value.map((item) => deepCopy(item, leaf)) as Value
  if (!isPlain(value)) return leaf ? (leaf(value) as Value) : value
  const copy: Record<string, unknown> = { ...value }
  for (const key in value) {
    // Most fields are primitives, which are in place already.
    const field = value[key]
    if (typeof field === "object") copy[key] = deepCopy(field, leaf)
    else if (leaf) copy[key] = leaf(field)
  }
  return copy as Value
}
