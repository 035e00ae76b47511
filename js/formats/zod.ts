// JSON Schema for Zod types, whichever copy or version of Zod made them. Zod is imported only when a Zod type is met.
import type { z } from "zod"
import type { JsonSchema } from "../../index.js"
import { fromZod3 } from "./zod3.ts"

export interface Problem {
  path: PropertyKey[]
  message: string
  /** The type that Zod wanted. */
  expected?: unknown
}

export interface ZodType {
  safeParseAsync(
    value: unknown,
  ): Promise<{ success: true; data: unknown } | { success: false; error: { issues: Problem[] } }>
}

const DIALECT = "https://json-schema.org/draft/2020-12/schema"

/** The JSON forms from which arguments are coerced to the types that JSON lacks. */
const JSON_FORMS: Record<string, JsonSchema | undefined> = {
  date: { type: "string", format: "date-time" },
  bigint: { type: "integer" },
  set: { type: "array", items: {}, uniqueItems: true },
  map: { type: "object" },
}

export function isZod(value: unknown): value is ZodType {
  return typeof (value as ZodType | undefined)?.safeParseAsync === "function"
}

export async function shapeSchema(fields: [string, ZodType][]): Promise<JsonSchema> {
  if (fields.length === 0) return { $schema: DIALECT, type: "object", properties: {} }
  const { z: zod } = await import("zod")
  return zodSchema(zod.object(Object.fromEntries(fields.map(([name, type]) => [name, toZod4(zod, type)]))))
}

/** The input form, as in OpenCode: a field with a default is optional, and extra fields are not forbidden. */
export async function zodSchema(type: ZodType): Promise<JsonSchema> {
  const { z: zod } = await import("zod")
  // Each copy of Zod keeps descriptions in a registry of its own, which only its types can reach.
  const metadata = zod.registry<z.GlobalMeta>()
  metadata.get = (schema) => (schema as Partial<z.ZodType>).meta?.() ?? zod.globalRegistry.get(schema)
  return zod.toJSONSchema(toZod4(zod, type), { io: "input", unrepresentable: "any", metadata, override })
}

function override({ zodSchema: type, jsonSchema }: { zodSchema: z.core.$ZodType; jsonSchema: JsonSchema }): void {
  Object.assign(jsonSchema, JSON_FORMS[type._zod.def.type])
}

function toZod4(zod: typeof z, type: ZodType): z.ZodType {
  return "_zod" in type ? (type as z.ZodType) : fromZod3(zod, type)
}

/** The fields of an object type, even if it is wrapped in a refinement or a transform. */
export function objectFields(type: object): object | undefined {
  const { shape, _def: inner } = type as { shape?: object; _def?: Record<string, object | undefined> }
  const wrapped = inner?.in ?? inner?.schema ?? inner?.innerType
  return shape ?? (wrapped && objectFields(wrapped))
}
