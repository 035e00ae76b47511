// Registers one generation's tools by name. The source with the highest priority wins, and transforms then edit the
// result.
import type { ToolCallContext, ToolDefinition } from "../../index.js"
import { describeThrown, type Diagnostic, hostError, HostError, type Report } from "../diagnostics/error.ts"
import type { Owner } from "../hooks/instance.ts"
import type { InternalHook } from "../hooks/points.ts"
import { addon } from "../native/addon.ts"
import { isRecord } from "../lib/plain.ts"
import type { EditableTool, ToolOptions, ToolEdit, ToolEdits } from "../formats/tool-edits.ts"
import { resolveToolName, wireName } from "../formats/tool-names.ts"
import type { CallDeps, Tool } from "./call.ts"
import { validateDefinition, createChecker } from "./definition.ts"
import { toOutput } from "./result.ts"
import type { DynamicTools, ToolSource } from "./dynamic.ts"
import type { MaybeFileTool } from "./file-tool.ts"
import { withServices } from "./services.ts"
import { skillTool } from "./skill.ts"

export interface RegisteredTool extends Tool {
  definition: ToolDefinition & ToolOptions & MaybeFileTool
  from: ToolSource
}

const TRANSFORM = "tools.transform" satisfies InternalHook

/** The tools at one moment. It is replaced when a dynamic tool is added or removed. */
class Snapshot {
  tools = new Map<string, RegisteredTool>()
  /** The names that a transform removed. The embedding program may have such a tool without having registered it. */
  removed = new Set<string>()
  transforming: Promise<void> | undefined
}

export class ToolRegistry {
  readonly diagnostics: Diagnostic[] = []
  /** The failure of each plugin whose transform threw. */
  readonly faults = new Map<Owner, Diagnostic>()
  readonly #deps: CallDeps
  readonly #embedderSources: ToolSource[]
  readonly #projectSources: ToolSource[]
  readonly #dynamicTools: DynamicTools
  #dynamicSources: readonly ToolSource[]
  #snapshot: Snapshot

  /** The sources are the embedding program's tools and then the project's, in order of rising priority. */
  constructor(
    deps: CallDeps,
    dynamicTools: DynamicTools,
    [embedderTools, ...projectSources]: [ToolSource, ...ToolSource[]],
  ) {
    this.#deps = deps
    this.#embedderSources = [{ source: "builtin", tools: { skill: skillTool(deps.policy) } }, embedderTools]
    this.#projectSources = projectSources
    this.#dynamicTools = dynamicTools
    this.#dynamicSources = dynamicTools.sources
    this.#snapshot = this.#collectTools((diagnostic) => this.diagnostics.push(diagnostic))
  }

  get current(): Pick<Snapshot, "tools" | "removed"> {
    if (this.#dynamicSources !== this.#dynamicTools.sources) {
      this.#dynamicSources = this.#dynamicTools.sources
      this.#snapshot = this.#collectTools(this.#deps.report)
    }
    return this.#snapshot
  }

  /** Resolves once the transforms have run on the current set of tools. */
  async transformed(): Promise<void> {
    let transformedSnapshot: Snapshot | undefined
    while (transformedSnapshot !== this.current) {
      const snapshot = this.#snapshot
      snapshot.transforming ??= this.#transform(snapshot).catch((error: unknown) => {
        snapshot.transforming = undefined
        throw error
      })
      await snapshot.transforming
      transformedSnapshot = snapshot
    }
  }

  get isTransformed(): boolean {
    return this.#deps.isHooked(TRANSFORM)
  }

  addedBy(plugin: string): string[] {
    return [...this.current.tools.values()].flatMap(({ id, from }) => (from.plugin === plugin ? id : []))
  }

  /**
   * Returns the id of the tool that a model meant, allowing for its wire name and another case. An unknown name is
   * returned unchanged.
   */
  resolveName(calledName: string): string {
    const { tools } = this.current
    if (typeof calledName !== "string" || tools.has(calledName)) return calledName
    const ids = new Map(Array.from(tools.keys(), (id) => [wireName(id), id]))
    const lower = calledName.toWellFormed().toLowerCase()
    return ids.get(resolveToolName([...ids.keys()], calledName) ?? "") ?? (addon().isMapped(lower) ? lower : calledName)
  }

  #collectTools(report: Report): Snapshot {
    const snapshot = new Snapshot()
    const ofKind = (kind: string) => this.#dynamicSources.filter(({ source }) => source === kind)
    for (const from of [...ofKind("mcp"), ...this.#embedderSources, ...ofKind("builtin"), ...this.#projectSources])
      for (const id of Object.keys(from.tools ?? {}))
        register(snapshot.tools, id, from, report, () => toRegistered(id, from.tools[id], from))
    return snapshot
  }

  async #transform(snapshot: Snapshot): Promise<void> {
    const { trigger, report } = this.#deps
    const editableTools = await Promise.all(Array.from(snapshot.tools.values(), (tool) => toEditable(tool, this.#deps)))
    const output = { edits: {} as ToolEdits }
    const authors = new Map<string, Owner>()
    await trigger(TRANSFORM, { tools: editableTools }, output, async (owner, run) => {
      const before = { ...output.edits }
      await run().catch((error: unknown) => {
        // A failure of the host, such as a crashed child process, may be temporary. The next call tries again.
        if (error instanceof HostError) throw error
        const message = `the tool transform of ${owner.name} failed, so its edits may be missing: ${describeThrown(error)}`
        const fault: Diagnostic = {
          severity: "error",
          code: "hook-failed",
          message,
          plugin: owner.plugin,
          file: owner.file,
        }
        this.faults.set(owner, fault)
        report(fault)
      })
      for (const [id, edit] of Object.entries(output.edits)) if (edit !== before[id]) authors.set(id, owner)
    })
    for (const [id, edit] of Object.entries(output.edits)) {
      const { plugin, file } = authors.get(id) ?? {}
      const from: ToolSource = { source: "plugin", tools: {}, plugin, file }
      const old = snapshot.tools.get(id)
      register(
        snapshot.tools,
        id,
        from,
        report,
        () => edit && (edit.isNew || !old ? toRegistered(id, edit, from) : applyEdit(old, edit)),
      )
      if (!edit && !snapshot.tools.has(id)) snapshot.removed.add(id)
    }
  }
}

/** Validates the tools of `addTools`, and throws for the first that is invalid. */
export function checkTools(tools: Record<string, ToolDefinition>): void {
  if (!isRecord(tools)) throw hostError("tool-invalid", "the tools must be an object of tools by name")
  for (const [id, tool] of Object.entries(tools)) {
    try {
      validateDefinition(tool)
    } catch (error) {
      throw new HostError(invalidToolDiagnostic(id, {}, error))
    }
  }
}

function register(
  tools: Map<string, RegisteredTool>,
  id: string,
  from: ToolSource,
  report: Report,
  createTool: () => RegisteredTool | null,
): void {
  if (tools.get(id)?.from.isFinal && from.source !== "builtin") return report(cannotReplaceWarning(id, from))
  try {
    const tool = createTool()
    if (tool) tools.set(id, tool)
    else tools.delete(id)
    for (const name of tool?.parameters.ignored ?? []) report(untypedArgumentWarning(id, name, from))
  } catch (error) {
    report(invalidToolDiagnostic(id, from, error))
  }
}

function toRegistered(id: string, rawDefinition: unknown, from: ToolSource): RegisteredTool {
  const definition = validateDefinition(rawDefinition)
  return { id, definition, parameters: createChecker(definition), from }
}

function applyEdit(old: RegisteredTool, edit: ToolEdit): RegisteredTool {
  const execute: ToolDefinition["execute"] = (args, context) => old.definition.execute(args, context)
  const definition = validateDefinition({ ...old.definition, execute, ...edit })
  const replacementSchema = edit.args ?? edit.parameters
  return { ...old, definition, ...(replacementSchema && { parameters: createChecker(validateDefinition(edit)) }) }
}

async function toEditable({ id, definition, parameters }: RegisteredTool, deps: CallDeps): Promise<EditableTool> {
  const execute = async (args: unknown, context: ToolCallContext) =>
    toOutput(await definition.execute(args, withServices(context, deps)), {})
  return {
    id,
    description: definition.description ?? "",
    parameters: await parameters.schema().catch(() => ({})),
    execute,
  }
}

function cannotReplaceWarning(id: string, { file, plugin }: ToolSource): Diagnostic {
  const message = `the tool "${id}" is left out: the agent has its own, and lets nothing replace it`
  return { severity: "warning", code: "tool-replaced", message, ...(file && { file }), ...(plugin && { plugin }) }
}

function untypedArgumentWarning(id: string, name: string, { file, plugin }: ToolSource): Diagnostic {
  return {
    severity: "warning",
    code: "tool-ignored",
    message: `the argument "${name}" of the tool "${id}" is left out: it is neither a Zod type nor a JSON Schema`,
    ...(file && { file }),
    ...(plugin && { plugin }),
    help: `Write it as in \`${name}: tool.schema.string()\`, or \`${name}: { type: "string" }\`.`,
  }
}

export function invalidToolDiagnostic(id: string, { file, plugin }: Partial<ToolSource>, cause: unknown): Diagnostic {
  return {
    severity: "error",
    code: "tool-invalid",
    message: `the tool "${id}" is left out: ${describeThrown(cause)}`,
    ...(file && { file }),
    ...(plugin && { plugin }),
    help: "Define it with tool({ description, args, execute }) from @opencode-ai/plugin.",
  }
}
