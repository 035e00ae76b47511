// Lists the tools of one generation for a model, and calls, checks or authorizes them.
import type {
  AuthorizedCall,
  CallContext,
  Decision,
  JsonSchema,
  ToolCallContext,
  ToolInfo,
  ToolOutput,
} from "../../index.js"
import { describeThrown, hostError, type HostError } from "../diagnostics/error.ts"
import { toolDefinitionInput } from "../hooks/inputs.ts"
import { addon } from "../native/addon.ts"
import { EDITING_TOOLS, READING_TOOLS } from "../formats/file-tools.ts"
import { runDefinitionHooks } from "../formats/tool-definition.ts"
import { UNOFFERED } from "../formats/tool-names.ts"
import { isWaiting } from "../formats/waiting-calls.ts"
import { type CallDeps, type Tool, ToolCall } from "./call.ts"
import { conflicts, FILE_TOOL, FileCallOrder, type FileUse, findFileUse } from "./file-tool.ts"
import { HostCommands } from "./host-commands.ts"
import { type RegisteredTool, type ToolRegistry, invalidToolDiagnostic } from "./registry.ts"
import { Parameters } from "./parameters.ts"

const READ_ONLY = { readOnlyHint: true, openWorldHint: false }
const DESTRUCTIVE = { readOnlyHint: false, destructiveHint: true, openWorldHint: false }

/** Annotations for the agent's own tools that have OpenCode's names. A plugin's tool of such a name may do anything. */
const ANNOTATIONS = new Map<string, ToolInfo["annotations"]>([
  ...[...READING_TOOLS, "skill", "glob", "grep"].map((id) => [id, READ_ONLY] as const),
  ...EDITING_TOOLS.map((id) => [id, DESTRUCTIVE] as const),
  ...["webfetch", "websearch"].map((id) => [id, { ...READ_ONLY, openWorldHint: true }] as const),
  ["bash", { ...DESTRUCTIVE, openWorldHint: true }],
])

export class ToolExecutor {
  readonly registry: ToolRegistry
  readonly hostCommands: HostCommands
  readonly #deps: CallDeps
  readonly #fileOrder = new FileCallOrder()
  readonly #refuseIfUnguarded: () => void

  /** `refuseIfUnguarded` throws if a transform that has failed since the load may have been a guard. */
  constructor(deps: CallDeps, registry: ToolRegistry, refuseIfUnguarded: () => void) {
    this.#refuseIfUnguarded = refuseIfUnguarded
    this.#deps = deps
    this.registry = registry
    this.hostCommands = new HostCommands(deps)
  }

  async list(agent?: string): Promise<ToolInfo[]> {
    if (this.registry.isTransformed) await this.registry.transformed()
    const listed: ToolInfo[] = []
    for (const tool of this.#visibleTo(agent)) {
      const schema = await tool.parameters
        .schema()
        .catch((error: unknown) => this.#deps.report(invalidToolDiagnostic(tool.id, tool.from, error)))
      if (schema) listed.push(await this.#describeTool(tool, schema))
    }
    return listed
  }

  async call(id: string, args: unknown, context: CallContext, closed: AbortSignal): Promise<ToolOutput> {
    const { registry } = this
    if (registry.isTransformed) await registry.transformed()
    this.#refuseIfUnguarded()
    const unoffered = (context as { [UNOFFERED]?: { error: unknown } })[UNOFFERED]
    const find = (name: string): RegisteredTool => {
      if (unoffered && name === id) throw unoffered.error
      const found = registry.current.tools.get(registry.resolveName(name))
      if (!found) throw this.#unknownToolError(name, context)
      return found
    }
    // Hooks that can redirect a call hear of any name, since they may correct it.
    const mayBeRedirected =
      this.#deps.traits.redirectsCalls && (unoffered || !registry.current.tools.has(registry.resolveName(id)))
    let tool = mayBeRedirected ? undefined : find(id)
    const call = new ToolCall(this.#deps, tool ?? { ...this.#toolToCheck(id), id }, context, closed)
    const use = findFileUse(tool?.definition[FILE_TOOL], args, call.context.directory)
    return this.#fileOrder.run(use, call.context.messageID, async (earlier) => {
      const admitted = await call.admit(args, (name) => (tool = name === tool?.id ? tool : find(name)), earlier)
      const returned = await call.run(async () => {
        if (use) this.#pauseBehindWaitingCalls(use, call.context)
        return tool!.definition.execute(admitted, call.context)
      })
      return call.finish(returned)
    })
  }

  /**
   * A call must not overtake an earlier one that was deferred, as a write would a command that backs the file up. It
   * pauses only after its own permission check, so that a person gets all of a reply's questions at once.
   */
  #pauseBehindWaitingCalls(use: FileUse, context: ToolCallContext): void {
    const { sessions, permissions } = this.#deps
    const callInTurn = permissions.turnCalls.get(context)
    if (!callInTurn) return
    const parts = sessions.message(context.sessionID, context.messageID)?.parts ?? []
    const position = parts.findIndex((part) => part.type === "tool" && part.callID === context.callID)
    const waitingCalls = parts.slice(0, position).filter(isWaiting)
    const mustWait = waitingCalls.some(({ tool, state }) => {
      const registered = this.registry.current.tools.get(this.registry.resolveName(tool))
      const earlierUse = findFileUse(registered?.definition[FILE_TOOL], state.input, context.directory)
      return earlierUse !== undefined && conflicts(use, earlierUse)
    })
    if (!mustWait) return
    callInTurn.pause([])
    context.abort.throwIfAborted()
  }

  check(id: string, args: unknown, agent?: string): Decision {
    if (this.#isRemoved(id)) return { action: "deny" }
    return new ToolCall(this.#deps, this.#toolToCheck(id), { agent }, new AbortController().signal).check(args)
  }

  /** The agent may take long to finish, or never do so. So `finish` runs on the executor that is current then. */
  async authorize(
    id: string,
    args: unknown,
    context: CallContext,
    closed: AbortSignal,
    current: () => ToolExecutor,
  ): Promise<AuthorizedCall> {
    if (this.registry.isTransformed) await this.registry.transformed()
    this.#refuseIfUnguarded()
    if (this.#isRemoved(id)) throw this.#unknownToolError(id, context)
    const tool = this.#toolToCheck(id)
    const call = new ToolCall(this.#deps, tool, context, closed)
    const refuseRedirect = (name: string): Tool => {
      if (name === tool.id) return tool
      throw hostError(
        "unsupported",
        `a plugin redirects this call to the tool "${name}", but the agent runs its tools itself`,
      )
    }
    let finished: Promise<ToolOutput> | undefined
    return {
      args: await call.admit(args, refuseRedirect),
      finish: async (result, options) => (finished ??= call.finish(result, current().#deps, options?.truncate)),
      fail: (error) => call.fail(error),
    }
  }

  /**
   * A tool that the agent runs itself need not be registered. If a plugin has one of OpenCode's names, the agent may
   * yet run its own, so that definition has no say in what the call needs.
   */
  #toolToCheck(called: string): Tool {
    const id = this.registry.resolveName(called)
    if (typeof id !== "string") throw hostError("tool-unknown", `a tool's name must be text, not ${describeThrown(id)}`)
    const tool = this.registry.current.tools.get(id)
    if (tool && (tool.from.source === "builtin" || !addon().isMapped(id))) return tool
    return { id: id.toWellFormed(), definition: {}, parameters: new Parameters({ args: {} }) }
  }

  #isRemoved(called: string): boolean {
    return this.registry.current.removed.has(this.registry.resolveName(called))
  }

  #unknownToolError(id: string, { agent = this.#deps.policy.defaultAgent() }: CallContext): HostError {
    const known = this.#visibleTo(agent).map((each) => each.id)
    return hostError("tool-unknown", `there is no tool "${id}"`, `The tools are: ${known.join(", ") || "none"}.`)
  }

  #visibleTo(agent: string | undefined): RegisteredTool[] {
    return [...this.registry.current.tools.values()].filter(({ id, definition: { permission } }) => {
      const declared =
        permission && typeof permission === "object"
          ? [permission].flat().map((need) => String(need?.permission))
          : undefined
      return agent === undefined || this.#deps.policy.isVisible(id, declared, agent)
    })
  }

  /** Runs the `tool.definition` hooks on a copy of the schema. */
  async #describeTool({ id, definition, from }: RegisteredTool, schema: JsonSchema): Promise<ToolInfo> {
    const fire = (output: object) => this.#deps.trigger("tool.definition", toolDefinitionInput(id), output)
    const defined = await runDefinitionHooks(fire, definition.description ?? "", structuredClone(schema))
    const annotations = definition.annotations ?? (from.source === "builtin" ? ANNOTATIONS.get(id) : undefined)
    return { id, ...defined, source: from.source, ...(annotations && { annotations }) }
  }
}
