// Validates a tool definition that a plugin gave.
import type { JsonSchema, ToolDefinition } from "../../index.js"
import { Parameters } from "./parameters.ts"

export type Checker = Pick<Parameters, "names" | "ignored" | "schema" | "parse">

/** A tool from another process, which has checked it already. */
export type Portable = Partial<ToolDefinition> & { $checker?: Checker; $fault?: string }

export function validateDefinition(value: unknown): ToolDefinition {
  const { execute, description, args, $fault } = (value ?? {}) as Portable
  if ($fault) throw new Error(String($fault))
  if (typeof execute !== "function") throw new Error("it has no `execute` function")
  if (typeof (description ?? "") !== "string") throw new Error("its `description` is not text")
  if (typeof (args ?? {}) !== "object") throw new Error("its `args` is not an object")
  return value as ToolDefinition
}

export function createChecker(definition: ToolDefinition): Checker {
  const remote = (definition as Portable).$checker
  if (!remote) return new Parameters(definition)
  let schema: JsonSchema | undefined
  return {
    names: remote.names.map(String),
    ignored: remote.ignored.map(String),
    parse: remote.parse,
    schema: async () => (schema ??= await remote.schema()),
  }
}
