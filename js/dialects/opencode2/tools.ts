// Runs a plugin's tool transforms over all of the host's tools, and converts the changes to the host's tool edits.
import type { JsonSchema, ToolCallContext } from "../../../index.js"
import { hostError } from "../../diagnostics/error.ts"
import type { EditableTool, ToolOptions, ToolEdit, ToolEdits } from "../../formats/tool-edits.ts"
import { toVersion1, toVersion2 } from "../../formats/opencode2/names.ts"
import { isRecord } from "../../lib/plain.ts"
import { isZod, zodSchema } from "../../formats/zod.ts"
import { type PluginHandle, runTransforms, waitForTransforms } from "./registry.ts"
import { fromTool, type Output, type Result, resultIn } from "./results.ts"

export interface Tool {
  name: string
  description: string
  input: object
  output?: object
  options?: { namespace?: string; permission?: string }
  execute(input: unknown, context: object): unknown
}

interface StandardSchema {
  validate(value: unknown): Promise<{ value?: unknown; issues?: { message: string; path?: unknown[] }[] }>
  jsonSchema?: { input(options: object): JsonSchema }
}

type HostTool = EditableTool & ToolOptions

/** The key of the host's call context. A tool that wraps one of the host's tools passes it on. */
const CALL = Symbol("call")

/** Each of `fallbacks` is added unless there is a tool of its name, or an earlier plugin has removed that name. */
export async function transformTools(
  plugin: PluginHandle,
  fallbacks: Tool[],
  input: { tools: EditableTool[] },
  output: { edits: ToolEdits },
): Promise<void> {
  const { edits } = output
  const hostTools = new Map<string, HostTool>(input.tools.map((tool) => [tool.id, tool]))
  for (const [id, edit] of Object.entries(edits)) {
    if (edit) hostTools.set(id, { ...hostTools.get(id)!, ...edit, id, ...(edit.args && { parameters: edit.args }) })
    else hostTools.delete(id)
  }
  const hostIds = new Map(Array.from(hostTools.keys(), (id) => [toVersion2.name(id), id]))
  const before = new Map(Array.from(hostTools.values(), (tool) => [toVersion2.name(tool.id), toolToV2(plugin, tool)]))
  const tools = new Map(Array.from(before, ([id, tool]) => [id, { ...tool }]))
  const hostId = (id: string): string => hostIds.get(id) ?? toVersion1.name(id)
  const missing = fallbacks.filter(({ name }) => !tools.has(name) && edits[hostId(name)] !== null)
  for (const tool of missing) tools.set(tool.name, { ...tool })
  const { added, removed, running } = editTools(plugin, tools)
  const failure = await waitForTransforms(running)
  for (const id of removed) edits[hostId(id)] = null

  for (const [id, tool] of tools) {
    const old = added.has(id) ? undefined : before.get(id)
    const hasOtherInput =
      !old ||
      JSON.stringify(tool.input) !==
        JSON.stringify(toVersion2.schema(hostId(id), hostTools.get(hostId(id))!.parameters))
    const edit: ToolEdit = {
      ...(tool.description !== old?.description && { description: tool.description }),
      ...((hasOtherInput || tool.execute !== old?.execute) &&
        (await toExecutableEdit(plugin, id, tool, hasOtherInput, old !== undefined))),
      ...(tool.options?.permission && {
        permission: { permission: toVersion1.name(tool.options.permission), patterns: ["*"] },
      }),
    }
    if (Object.keys(edit).length > 0)
      edits[hostId(id)] = old
        ? { ...edits[hostId(id)], ...edit }
        : { ...edit, isNew: true, coercesArguments: true, skipsDefaults: true, dialectData: toDialectData(tool) }
  }
  if (failure) throw failure
}

/** `removed` includes unknown names, because the embedding program may have such a tool without registering it. */
export function editTools(
  plugin: PluginHandle,
  tools: Map<string, Tool>,
): { added: Set<string>; removed: Set<string>; running: Promise<unknown>[] } {
  const added = new Set<string>()
  const removed = new Set<string>()
  const running = runTransforms(plugin, "tool", {
    list: () => Array.from(tools, ([id, tool]) => ({ ...tool, id })),
    get: (id: string) => (tools.has(id) ? { ...tools.get(id), id } : undefined),
    add(tool: Tool) {
      const id = [tool.options?.namespace, tool.name]
        .filter(Boolean)
        .join("_")
        .replace(/[^\w-]/g, "_")
      if (id === "")
        return plugin.warn({ code: "unsupported", message: "adds a tool without a name, which is left out" })
      added.add(id)
      tools.set(id, { ...tool })
    },
    update(id: string, update: (tool: Tool) => void) {
      const tool = tools.get(id)
      if (!tool) return
      // As in OpenCode, an update cannot rename.
      const { name } = tool
      update(tool)
      tool.name = name
    },
    remove(id: string) {
      tools.delete(id)
      removed.add(id)
    },
    // A namespace matters only in OpenCode's code mode. This host offers tools one by one.
    namespace() {},
  })
  return { added, removed, running }
}

function toDialectData({ name, options }: Tool): ToolOptions["dialectData"] {
  return { name, ...(options && { options: { ...options } }) }
}

function toolToV2({ form }: PluginHandle, { id, description, parameters, execute, dialectData }: HostTool): Tool {
  const name = toVersion2.name(id)
  async function run(input: unknown, context: { [CALL]?: ToolCallContext }): Promise<Result> {
    if (!context?.[CALL]) throw new TypeError(`Hand "${name}" the context of the call that it is a part of.`)
    const result = (await execute(toVersion1.args(name, input), context[CALL])) as Output
    return result.dialectResult?.returned ?? resultIn(result)
  }
  const input = structuredClone(toVersion2.schema(id, parameters))
  return {
    name,
    ...structuredClone(dialectData),
    description,
    input,
    execute: (toolInput, context) => form.lift(() => run(toolInput, context)),
  }
}

/** The host validates against a JSON Schema. A Standard Schema is code, so it validates here, inside `execute`. */
async function toExecutableEdit(
  plugin: PluginHandle,
  id: string,
  tool: Tool,
  withSchema: boolean,
  isWrapper: boolean,
): Promise<ToolEdit> {
  if (typeof tool.execute !== "function") throw new TypeError(`The tool "${id}" needs an \`execute\` function.`)
  const [schema, standard] = withSchema ? await readSchema(plugin, tool.input) : []
  async function execute(args: unknown, call: ToolCallContext): Promise<unknown> {
    const { sessionID, agent, messageID, callID, abort: signal } = call
    const renamed = toVersion2.args(toVersion1.name(id), args)
    const { value, issues } = standard ? await standard.validate(renamed) : { value: renamed }
    if (issues) throw invalidArgumentsError(id, issues)
    const progress = (metadata: { title?: string }) =>
      plugin.form.lift(async () => call.metadata({ title: metadata?.title, metadata }))
    const context = { sessionID, agent, messageID, id: callID, progress, signal, [CALL]: call }
    const returned = await plugin.form.settle(tool.execute(value, context), signal)
    return fromTool(
      id,
      returned,
      tool.output !== undefined || (isWrapper && isRecord(returned) && "output" in returned),
    )
  }
  const parameters = schema && toVersion1.schema(id, { type: "object", ...schema })
  return { execute, ...(parameters && (standard ? { args: undefined, parameters } : { args: parameters })) }
}

async function readSchema(plugin: PluginHandle, input: object = {}): Promise<[JsonSchema, StandardSchema?]> {
  if ("ast" in input && !("~standard" in input)) return readSchema(plugin, await plugin.toStandardSchema(input))
  if (!("~standard" in input)) return [JSON.parse(JSON.stringify(input))]
  const standard = input["~standard"] as StandardSchema
  const jsonSchema = isZod(input) ? await zodSchema(input) : standard.jsonSchema?.input({ target: "draft-2020-12" })
  return [jsonSchema ?? {}, standard]
}

function invalidArgumentsError(id: string, issues: { message: string; path?: unknown[] }[]): Error {
  const lines = issues.map(
    ({ path = [], message }) => `- ${path.map((step) => (isRecord(step) ? step.key : step)).join(".")}: ${message}`,
  )
  const message = [`the tool "${id}" was called with invalid arguments:`, ...lines].join("\n")
  return hostError("tool-arguments", message, "Call it again with arguments that fit its schema.")
}
