// The output of the `tool.definition` hooks. They get a schema under both of OpenCode's names for it, and may replace either.
import type { JsonSchema } from "../../index.js"
import { isZod, zodSchema } from "./zod.ts"

interface Output {
  description: string
  parameters: JsonSchema
  jsonSchema: JsonSchema
}

/** `fire` runs the hooks, which may edit `schema` in place. */
export async function runDefinitionHooks(
  fire: (output: Output) => Promise<unknown>,
  description: string,
  schema: JsonSchema,
): Promise<{ description: string; parameters: JsonSchema }> {
  const output = { description, parameters: schema, jsonSchema: schema }
  await fire(output)
  const finalSchema =
    [output.jsonSchema, output.parameters].find((candidate) => candidate && candidate !== schema) ?? schema
  return {
    description: output.description,
    parameters: isZod(finalSchema) ? await zodSchema(finalSchema) : finalSchema,
  }
}
