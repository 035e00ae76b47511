// Validates arguments that are declared as plain JSON Schema.
import type { OutputUnit } from "@cfworker/json-schema"
import type { JsonSchema } from "../../index.js"
import type { Problem } from "../formats/zod.ts"

/** The checker first writes the defaults of missing arguments into `args`. */
export async function jsonChecker(schema: JsonSchema): Promise<(args: Record<string, unknown>) => Problem[]> {
  const { Validator } = await import("@cfworker/json-schema")
  // The validator writes on the schema, and refuses values that JSON does not have.
  const validator = new Validator(asJson(schema), "2020-12", false)
  const properties = Object.entries((schema.properties ?? {}) as Record<string, JsonSchema | undefined>)
  return (args) => {
    for (const [name, property] of properties) {
      if (args[name] === undefined && property?.default !== undefined) args[name] = structuredClone(property.default)
    }
    return validator.validate(asJson(args)).errors.filter(isCause).map(toProblem)
  }
}

function asJson(value: object): JsonSchema {
  return JSON.parse(JSON.stringify(value))
}

/** The validator lists each failure before its causes. Only the causes are kept, since they say more. */
function isCause({ keywordLocation }: OutputUnit, at: number, all: OutputUnit[]): boolean {
  return !all[at + 1]?.keywordLocation.startsWith(`${keywordLocation}/`)
}

function toProblem({ instanceLocation, error }: OutputUnit): Problem {
  const path = instanceLocation.split("/").slice(1)
  return { path: path.map((key) => decodeURI(key).replaceAll("~1", "/").replaceAll("~0", "~")), message: error }
}
