// Converts arguments that nearly fit, for a tool with `coercesArguments`. The rest is left for validation.
import type { JsonSchema } from "../../index.js"
import { isRecord } from "../lib/plain.ts"

export function coerceToSchema(value: unknown, schema: unknown): unknown {
  if (!isRecord(schema)) return value
  const { type, items } = schema
  if (type === "object" || type === "array") {
    const decoded = parseIfJson(value)
    if (type === "object") return isRecord(decoded) ? coerceFields(decoded, schema) : value
    if (Array.isArray(decoded)) return decoded.map((item) => coerceToSchema(item, items))
    const singleItem = coerceToSchema(value, items)
    return singleItem !== null && isRecord(items) && typeof singleItem === items.type ? [singleItem] : value
  }
  const expectedType = type === "integer" ? "number" : type
  if (expectedType !== "number" && expectedType !== "boolean") return value
  const parsed = parseIfJson(value)
  return typeof parsed === expectedType ? parsed : value
}

function coerceFields(value: Record<string, unknown>, schema: JsonSchema): object {
  const { properties, required, additionalProperties, patternProperties, allOf, anyOf, oneOf } = schema
  const isClosed = additionalProperties === false && !(patternProperties ?? allOf ?? anyOf ?? oneOf)
  const fields = Object.entries(value).flatMap(([key, field]) => {
    if (!isRecord(properties) || !Object.hasOwn(properties, key)) return isClosed ? [] : [[key, field]]
    const property = properties[key]
    const isOptionalNull =
      field === null && isRecord(property) && typeof property.type === "string" && ![required].flat().includes(key)
    return isOptionalNull ? [] : [[key, coerceToSchema(field, properties[key])]]
  })
  return Object.fromEntries(fields)
}

function parseIfJson(value: unknown): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value) : value
  } catch {
    return value
  }
}
