// Wraps a plugin's tools, and reports the schemas and results that OpenCode 1 would treat differently.
import { z } from "zod"
import type { ToolDefinition } from "../../index.js"
import { describeThrown, type Diagnostic, type Report } from "../diagnostics/error.ts"
import { isRecord } from "../lib/plain.ts"
import { isZod } from "../formats/zod.ts"
import { differenceWarning, refusalWarning, reportMistake } from "./findings.ts"

const ARGS_HELP = "Give `args` one type for each argument, as in { city: tool.schema.string() }."
/** The Zod types whose output differs from their input. */
const VALUE_CHANGING_TYPES = ["default", "prefault", "catch", "transform"]

export function watchedTools(tools: Record<string, unknown>, report: Report): Record<string, unknown> {
  const watched = Object.defineProperties({}, Object.getOwnPropertyDescriptors(tools))
  for (const id of Object.keys(tools)) {
    // The tool registry reports a tool that cannot be read.
    try {
      const tool = tools[id] as ToolDefinition
      if (typeof tool.execute !== "function") continue
      for (const finding of auditArguments(id, tool)) report(finding)
      if (tool.permission) report(ignoredPermissionWarning(id))
      Reflect.set(watched, id, watchedTool(tool, report))
    } catch {}
  }
  return watched
}

function watchedTool(tool: ToolDefinition, report: Report): ToolDefinition {
  const execute: ToolDefinition["execute"] = async (args, context) => {
    const result = await tool.execute(args, context)
    if (typeof (isRecord(result) ? result.output : result) !== "string")
      reportMistake({ kind: "returns-no-text" }, report)
    return result
  }
  // A tool may be an instance of a class, with getters and private state.
  return new Proxy({} as ToolDefinition, {
    get: (_, key) => (key === "execute" ? execute : Reflect.get(tool, key)),
    ownKeys: () => Reflect.ownKeys(tool),
    getOwnPropertyDescriptor: (_, key) =>
      Object.hasOwn(tool, key) ? { enumerable: true, configurable: true } : undefined,
  })
}

function ignoredPermissionWarning(id: string): Diagnostic {
  const message = `OpenCode 1 ignores the \`permission\` of "${id}", and asks nobody`
  return differenceWarning(
    "tool",
    message,
    "Await context.ask({ permission, patterns, always, metadata }) in `execute` instead.",
  )
}

function auditArguments(id: string, { args, parameters }: ToolDefinition): Diagnostic[] {
  const unreadSchemaWarnings = (cause: string) => [
    differenceWarning("tool", `OpenCode 1 does not tell the model the arguments of "${id}": ${cause}`, ARGS_HELP),
  ]
  if (args === undefined && parameters) return unreadSchemaWarnings("it does not read `parameters`")
  if (isZod(args) || args?.type === "object") return unreadSchemaWarnings("`args` is a whole schema")
  const fields = Object.entries(args ?? {})
  const zod4Fields = fields.filter(([, type]) => isRecord(type) && "_zod" in type)
  if (zod4Fields.length < fields.length)
    return fields.some(([, type]) => isZod(type))
      ? unreadSchemaWarnings("it reads Zod's types only if all are Zod 4's")
      : []
  return [
    ...fields.flatMap(([name, type]) => unrepresentableTypeWarnings(id, name, type)),
    ...ignoredTransformWarnings(id, fields),
  ]
}

function unrepresentableTypeWarnings(id: string, name: string, type: unknown): Diagnostic[] {
  try {
    z.toJSONSchema(type as z.ZodType, { io: "input" })
    return []
  } catch (error) {
    const message = `OpenCode 1 fails every prompt on the argument "${name}" of "${id}": ${describeThrown(error)}`
    return [refusalWarning("tool", message, "Declare a type that JSON has, and convert it in `execute`.")]
  }
}

function ignoredTransformWarnings(id: string, fields: [string, unknown][]): Diagnostic[] {
  const names = fields.flatMap(([name, type]) => (changesValue(type) ? `"${name}"` : [])).join(", ")
  const message = `OpenCode 1 applies no default, coercion or transform to ${names} of the tool "${id}"`
  const help = "Declare the plain types, with `.optional()` for a default, and do the rest in `execute`."
  return names ? [differenceWarning("tool", message, help)] : []
}

function changesValue(value: unknown, visited = new Set<unknown>()): boolean {
  if (typeof value !== "object" || value === null || visited.has(value)) return false
  visited.add(value)
  const { def } = (value as { _zod?: { def: { type?: string; coerce?: boolean } } })._zod ?? {}
  if (def && (def.coerce || VALUE_CHANGING_TYPES.includes(def.type!))) return true
  return Object.values(def ?? value).some((part) => changesValue(part, visited))
}
