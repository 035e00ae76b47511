// Rewrites a tool's JSON Schema so that its top level is one object, as providers require.
import type { JsonSchema } from "../../index.js"
import { isRecord } from "../lib/plain.ts"

const COMBINERS = ["anyOf", "oneOf", "allOf"]
const MAX_UNION_DEPTH = 8

/** Providers accept no union at the top. The merged schema allows more than the tool does, but a call is still validated. */
export function toObjectSchema(schema: JsonSchema, root: JsonSchema, depth = 0): JsonSchema {
  const combiner = COMBINERS.find((key) => Array.isArray(schema[key]))
  if (!combiner || depth > MAX_UNION_DEPTH) return schema.type === "object" ? schema : { ...schema, type: "object" }
  const { [combiner]: branchSchemas, ...rest } = schema
  const base = toObjectSchema(rest, root, depth + 1)
  const branches = (branchSchemas as unknown[])
    .filter(isRecord)
    .map((branch) => toObjectSchema(resolveReference(branch, root), root, depth + 1))
  const properties = mergeProperties([base, ...branches])
  const isRequired = (name: string): boolean => {
    const requires = (branch: JsonSchema) => [branch.required].flat().includes(name)
    return requires(base) || (combiner === "allOf" ? branches.some(requires) : branches.every(requires))
  }
  return { ...base, properties, required: Object.keys(properties).filter(isRequired) }
}

/** A property that the schemas define in different ways becomes a union of those definitions. */
function mergeProperties(schemas: JsonSchema[]): Record<string, unknown> {
  const definitions = new Map<string, Map<string, unknown>>()
  for (const [name, definition] of schemas.flatMap(({ properties }) => Object.entries(properties ?? {}))) {
    const distinct = definitions.get(name) ?? new Map<string, unknown>()
    distinct.set(JSON.stringify(definition), definition)
    definitions.set(name, distinct)
  }
  const merged = Array.from(definitions, ([name, distinct]) => {
    const anyOf = [...distinct.values()]
    return [name, anyOf.length === 1 ? anyOf[0] : { anyOf }]
  })
  return Object.fromEntries(merged)
}

function resolveReference(schema: JsonSchema, root: JsonSchema): JsonSchema {
  const [, section = "", name = ""] = /^#\/(\$defs|definitions)\/([^/]+)$/.exec(String(schema.$ref)) ?? []
  const definitions = root[section]
  const target = isRecord(definitions) ? definitions[name] : undefined
  return isRecord(target) ? target : schema
}
