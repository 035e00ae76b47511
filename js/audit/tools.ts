// A plugin's tools, watched for the schemas and the results that OpenCode 1 takes otherwise.
import { z } from "zod"
import type { ToolDefinition } from "../../index.js"
import { describeThrown, type Diagnostic } from "../diagnostics/error.ts"
import { isRecord } from "../lib/plain.ts"
import { isZod } from "../formats/zod.ts"
import { differs, refuses, type Tell, tellSlip } from "./findings.ts"

const ONE_FOR_EACH = "Give `args` one type for each argument, as in { city: tool.schema.string() }."
/** The kinds of Zod type that give another value than they were given. */
const CHANGING = ["default", "prefault", "catch", "transform"]

export function watchedTools(tools: Record<string, unknown>, tell: Tell): Record<string, unknown> {
  const watched = Object.defineProperties({}, Object.getOwnPropertyDescriptors(tools))
  for (const id of Object.keys(tools)) {
    // The tool registry reports a tool that cannot be read.
    try {
      const tool = tools[id] as ToolDefinition
      if (typeof tool.execute !== "function") continue
      for (const finding of auditArguments(id, tool)) tell(finding)
      if (tool.permission) tell(unguarded(id))
      Reflect.set(watched, id, watchedTool(tool, tell))
    } catch {}
  }
  return watched
}

function watchedTool(tool: ToolDefinition, tell: Tell): ToolDefinition {
  const execute: ToolDefinition["execute"] = async (args, context) => {
    const result = await tool.execute(args, context)
    if (typeof (isRecord(result) ? result.output : result) !== "string") tellSlip({ kind: "returns-no-text" }, tell)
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

function unguarded(id: string): Diagnostic {
  const message = `OpenCode 1 ignores the \`permission\` of "${id}", and asks nobody`
  return differs("tool", message, "Await context.ask({ permission, patterns, always, metadata }) in `execute` instead.")
}

function auditArguments(id: string, { args, parameters }: ToolDefinition): Diagnostic[] {
  const unread = (cause: string) => [
    differs("tool", `OpenCode 1 does not tell the model the arguments of "${id}": ${cause}`, ONE_FOR_EACH),
  ]
  if (args === undefined && parameters) return unread("it does not read `parameters`")
  if (isZod(args) || args?.type === "object") return unread("`args` is a whole schema")
  const fields = Object.entries(args ?? {})
  const current = fields.filter(([, type]) => isRecord(type) && "_zod" in type)
  if (current.length < fields.length)
    return fields.some(([, type]) => isZod(type)) ? unread("it reads Zod's types only if all are Zod 4's") : []
  return [...fields.flatMap(([name, type]) => unrepresentable(id, name, type)), ...unparsed(id, fields)]
}

function unrepresentable(id: string, name: string, type: unknown): Diagnostic[] {
  try {
    z.toJSONSchema(type as z.ZodType, { io: "input" })
    return []
  } catch (error) {
    const message = `OpenCode 1 fails every prompt on the argument "${name}" of "${id}": ${describeThrown(error)}`
    return [refuses("tool", message, "Declare a type that JSON has, and convert it in `execute`.")]
  }
}

function unparsed(id: string, fields: [string, unknown][]): Diagnostic[] {
  const names = fields.flatMap(([name, type]) => (changesValue(type) ? `"${name}"` : [])).join(", ")
  const message = `OpenCode 1 applies no default, coercion or transform to ${names} of the tool "${id}"`
  return names
    ? [
        differs(
          "tool",
          message,
          "Declare the plain types, with `.optional()` for a default, and do the rest in `execute`.",
        ),
      ]
    : []
}

function changesValue(value: unknown, seen = new Set<unknown>()): boolean {
  if (typeof value !== "object" || value === null || seen.has(value)) return false
  seen.add(value)
  const { def } = (value as { _zod?: { def: { type?: string; coerce?: boolean } } })._zod ?? {}
  if (def && (def.coerce || CHANGING.includes(def.type!))) return true
  return Object.values(def ?? value).some((part) => changesValue(part, seen))
}
