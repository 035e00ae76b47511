// Wraps the tools of plugins that run in another process. A schema is code, so it stays in that process: the host gets
// the argument names, and makes a remote call for the rest.
import type { ToolCallContext, ToolDefinition } from "../../index.js"
import { describeThrown, hostError } from "../diagnostics/error.ts"
import { validateDefinition, type Checker, type Portable } from "./definition.ts"
import { isRecord } from "../lib/plain.ts"
import { Parameters } from "./parameters.ts"
import { isZod, zodSchema } from "../formats/zod.ts"

interface HostCallbacks {
  host: Pick<ToolCallContext, "ask" | "metadata">
}

const CALLBACKS_AFTER_RETURN = {
  ask: () => Promise.reject(hostError("permission-rejected", "the tool asked for a permission after it had returned")),
  metadata() {},
}

export function portableHooks(hooks: ReadonlyMap<string, unknown>): ReadonlyMap<string, unknown> {
  const tools = hooks.get("tool")
  if (!isRecord(tools)) return hooks
  return new Map(hooks).set("tool", Object.fromEntries(Object.keys(tools).map((id) => [id, toPortableTool(tools, id)])))
}

function toPortableTool(tools: Record<string, unknown>, id: string): Portable {
  try {
    const definition = validateDefinition(tools[id])
    const { description, permission, annotations } = definition
    const parameters = new Parameters(definition)
    const $checker: Checker = {
      names: parameters.names,
      ignored: parameters.ignored,
      schema: () => parameters.schema(),
      parse: (tool, given) => parameters.parse(tool, given),
    }
    return {
      description,
      annotations,
      permission: typeof permission === "function" ? permission.bind(definition) : permission,
      execute: (args, context) => execute(definition, args, context),
      $checker,
    }
  } catch (error) {
    return { $fault: describeThrown(error) }
  }
}

/**
 * Runs a tool, and then drops its references to the host's callbacks. A listener on `abort` and the remote `ask` keep
 * each other alive, and no garbage collector sees a cycle that spans two processes.
 */
async function execute(definition: ToolDefinition, args: unknown, given: ToolCallContext): Promise<unknown> {
  const callbacks: HostCallbacks = { host: given }
  try {
    return await definition.execute(args, { ...given, ...forwardTo(callbacks) })
  } finally {
    callbacks.host = CALLBACKS_AFTER_RETURN
  }
}

/** This is outside `execute` because Bun would keep all of its variables alive for as long as these closures. */
function forwardTo(callbacks: HostCallbacks): HostCallbacks["host"] {
  return { ask: (need) => callbacks.host.ask(need), metadata: (progress) => callbacks.host.metadata(progress) }
}

/** A `tool.definition` hook may leave a Zod type in the place of a schema. */
export function portableOutput(hook: string, [, output]: unknown[]): Promise<void> | undefined {
  return hook === "tool.definition" && isRecord(output) ? describeSchemas(output) : undefined
}

async function describeSchemas(output: Record<string, unknown>): Promise<void> {
  for (const key of ["parameters", "jsonSchema"]) {
    const schema = output[key]
    // A Zod type that came from the host is only a plain copy here, and cannot be converted.
    if (isZod(schema) && schema.constructor !== Object) output[key] = await zodSchema(schema)
  }
}
