// The path of every tool call. `admit` runs the before hooks, validation and the permission check. Then the host or the
// embedding program runs the tool. `finish` truncates the result and runs the after hooks.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import type { CallContext, Decision, Need, Part, ToolCallContext, ToolDefinition, ToolOutput } from "../../index.js"
import { describeThrown, hostError, type Report } from "../diagnostics/error.ts"
import { unlessAborted } from "../lib/abort.ts"
import { withSignal } from "../hooks/signals.ts"
import type { Around, Dispatcher, Phases, Trigger } from "../hooks/chains.ts"
import { toolAfterInput, toolBeforeInput } from "../hooks/inputs.ts"
import type { DialectTraits } from "../hooks/instance.ts"
import { type BeforeCallOutput, type CallInput, fireHook } from "../hooks/points.ts"
import type { Layout } from "../native/generated/data.ts"
import { type PermissionCheckDeps, PermissionCheck } from "../permissions/check.ts"
import { createId } from "../formats/id.ts"
import { deepCopy, isRecord } from "../lib/plain.ts"
import type { ToolOptions } from "../formats/tool-edits.ts"
import { isWaiting } from "../formats/waiting-calls.ts"
import { attributeChanges, type Listeners } from "./attribution.ts"
import type { Checker } from "./definition.ts"
import { FILE_TOOL, type MaybeFileTool } from "./file-tool.ts"
import { withFolderInstructions } from "./folder-instructions.ts"
import { isSwitchedOff, type PartStore, pendingCall, ToolPart } from "./part.ts"
import { coerceToSchema } from "./coerce-to-schema.ts"
import { toOutput, toText } from "./result.ts"
import { withoutProtectedFiles } from "./search-results.ts"
import { isFinal, type ToolServices, withServices } from "./services.ts"

/** `policy` and `trigger` are one generation's, so that a call in flight ends on the chain that it began on. */
export interface CallDeps extends PermissionCheckDeps, Pick<ToolServices, "env"> {
  layout: Layout
  sessions: PartStore & ToolServices["sessions"]
  report: Report
  events: Listeners
  phases: Phases
  /** Each is true if any loaded plugin's dialect has it. */
  traits: Pick<DialectTraits, "needsCaller" | "redirectsCalls">
}

/** The parts of a tool that are needed to check its calls. */
export interface Tool {
  id: string
  definition: Pick<ToolDefinition, "permission"> & ToolOptions & MaybeFileTool
  parameters: Checker
  from?: { source: string }
}

/** Looks up a tool by name after the before hooks, which may have redirected the call. Throws if there is none. */
type FindTool = (name: string) => Tool

export class ToolCall {
  readonly context: ToolCallContext
  readonly #deps: CallDeps
  #tool: Tool
  #permissionCheck: PermissionCheck
  readonly #pending: Part | undefined
  readonly #abort: AbortSignal | undefined
  readonly #closed: AbortSignal
  /** The stored part, which is made when the call begins. A call that is only checked has none. */
  #part: ToolPart | undefined
  #args: Record<string, unknown> = {}
  #askBecause: string | undefined
  #wasAdmitted = false

  constructor(deps: CallDeps, tool: Tool, call: CallContext, closed: AbortSignal) {
    const { layout, policy, report } = deps
    const pending = pendingCall(deps.sessions, tool.id, call)
    const caller = {
      sessionID: call.sessionID ?? createId("ses"),
      messageID: call.messageID ?? pending?.part.messageID ?? createId("msg"),
      callID: call.callID ?? pending?.part.callID ?? createId("call"),
      agent:
        call.agent ??
        pending?.agent ??
        (call.sessionID ? deps.sessions.latestAgent(call.sessionID) : undefined) ??
        policy.defaultAgent(),
      abort: call.abort ?? closed,
    }
    const misspeltAgentWarning = typeof call.agent === "string" && policy.misspeltAgent(call.agent)
    if (misspeltAgentWarning) report(misspeltAgentWarning)
    this.#deps = deps
    this.#tool = tool
    this.#pending = pending?.part
    this.#abort = call.abort
    this.#closed = closed
    const context: ToolCallContext = {
      ...caller,
      directory: layout.directory,
      worktree: layout.worktree,
      metadata: (progress) => this.#part?.progress(progress),
      ask: (need) => this.#permissionCheck.ask(need),
    }
    this.context = withServices(context, { ...deps, closed, review: () => this.#permissionCheck.review })
    this.#permissionCheck = this.#permissionCheckFor(tool)
  }

  /** Decides from the rules alone, without any hook or question. */
  check(given: unknown): Decision {
    const args = isRecord(given) ? given : {}
    try {
      const declared = this.#declaredNeeds(args)
      if (!(declared instanceof Promise)) return this.#permissionCheck.check(args, toNeedList(declared))
      declared.catch(() => {})
      const decisionByName = this.#permissionCheck.check(args, [])
      return decisionByName.action === "allow" ? { action: "ask" } : decisionByName
    } catch {
      // A real call would fail with this error, so the decision is "deny".
      return { action: "deny" }
    }
  }

  /** Returns the arguments to run the tool with. The hooks start once `earlier` has resolved. */
  async admit(given: unknown, find: FindTool, earlier?: Promise<unknown>): Promise<Record<string, unknown>> {
    const part = new ToolPart(this.#deps.sessions, this.#tool.id, this.context, given, this.#pending)
    this.#part = part
    const before = await this.#endOnFailure(async () => {
      if (earlier) await earlier
      this.context.abort.throwIfAborted()
      this.#requireSwitchedOn()
      const { definition, parameters } = this.#tool
      const { unenforced, enforced } = this.#deps.phases
      let args = deepCopy(given ?? {}) as unknown
      if (definition.coercesArguments) args = coerceToSchema(args, await parameters.schema())
      const env = {}
      const output = await this.#runBeforeHooks(unenforced, args, env, find)
      return enforced ? this.#runBeforeHooks(enforced, output.args, env, find) : output
    })
    if (isRecord(before.args)) this.#args = before.args
    return this.run(async () => {
      const { id, parameters, definition } = this.#tool
      const args = await parameters.parse(id, before.args)
      if (definition.skipsDefaults) for (const key in args) if (!(key in this.#args)) delete args[key]
      this.#args = args
      part.input = args
      await this.#permissionCheck.admit(args, toNeedList(await this.#declaredNeeds(args)), this.#askBecause)
      this.context.abort.throwIfAborted()
      this.#closed.throwIfAborted()
      this.#wasAdmitted = true
      return args
    })
  }

  /** One phase's before hooks, which may name another tool, and then its shell hooks. */
  async #runBeforeHooks(
    phase: Dispatcher,
    args: unknown,
    env: Record<string, string>,
    find: FindTool,
  ): Promise<BeforeCallOutput> {
    const trigger = this.#withAttribution(phase.trigger)
    const output: BeforeCallOutput = { args }
    await trigger("tool.execute.before", this.#input(), output)
    this.#askBecause ??= output.askBecause
    if (this.#deps.traits.redirectsCalls) {
      this.#tool = find(output.redirectTo ?? this.#tool.id)
      this.#permissionCheck = this.#permissionCheckFor(this.#tool)
      this.#requireSwitchedOn()
    }
    if (this.#tool.id !== "bash" || !phase.isHooked("shell.execute.before") || !isRecord(output.args)) return output
    return fireHook(trigger, "shell.execute.before", this.#input(), { args: output.args, env })
  }

  #requireSwitchedOn(): void {
    const { id } = this.#tool
    if (this.#pending && isSwitchedOff(this.#deps.sessions, id, this.#pending))
      throw hostError("permission-denied", `the tool "${id}" is switched off in this session`)
  }

  #permissionCheckFor({ id, definition, parameters, from }: Tool): PermissionCheck {
    const fileTool = definition[FILE_TOOL]
    const preview = fileTool?.preview && ((args: object) => fileTool.preview!(args, this.context))
    const { sessionID, messageID, callID, agent, abort } = this.context
    const hasWaitingCalls = () => this.#deps.sessions.message(sessionID, messageID)?.parts.some(isWaiting) ?? false
    return new PermissionCheck(
      { ...this.#deps, hasWaitingCalls, trigger: this.#withAttribution(this.#deps.trigger) },
      { id, takes: parameters.names, preview, asksForItself: ["file", "plugin"].includes(from?.source ?? "") },
      { sessionID, messageID, callID, agent, abort },
    )
  }

  /** Runs the work between the before hooks and the after hooks. A failure goes through `tool.execute.failed`. */
  run<Result>(work: () => Promise<Result>): Promise<Result> {
    if (!this.#deps.isHooked("tool.execute.failed")) return this.#endOnFailure(work)
    return this.#endOnFailure(() =>
      work().catch(async (error: unknown) => {
        if (this.context.abort.aborted) throw error
        const given = describeThrown(error)
        const input = { ...toolAfterInput(this.#input(), this.#args), wasAdmitted: this.#wasAdmitted }
        const { message } = await fireHook(this.#withAttribution(this.#deps.trigger), "tool.execute.failed", input, {
          message: given,
        })
        throw message === given ? error : new Error(message)
      }),
    )
  }

  /** Truncates the result and runs the after hooks. Pass `deps` if the call may have outlived its generation. */
  async finish(returned: unknown, deps: CallDeps = this.#deps, mayTruncate = true): Promise<ToolOutput> {
    const part = this.#part!
    const args = this.#args
    const { title, output, metadata, attachments } = await this.#endOnFailure(async () => {
      const given = toOutput(returned, part.reported)
      const filtered = isFinal(returned) ? given : this.#filterSearchResult(given)
      // Truncation would lose the dialect's own form of the result, so it waits until the hooks have seen that.
      const truncatesLast = "dialectResult" in filtered
      const cut = truncatesLast || !mayTruncate || isFinal(returned) ? filtered : truncateOutput(deps, filtered)
      const call = { args, context: this.context, guard: this.#permissionCheck }
      const result = { ...(this.#tool.id === "read" ? withFolderInstructions(cut, deps, call) : cut), args }
      this.#abort?.throwIfAborted()
      await this.#withAttribution(deps.trigger)("tool.execute.after", toolAfterInput(this.#input(), args), result)
      return truncatesLast ? truncateOutput(deps, { ...result, output: toText(result.output) }) : result
    })
    const texts = { title: toText(title), output: toText(output) }
    return part.complete({ ...texts, metadata: metadata ?? {}, ...(attachments && { attachments }) })
  }

  /** Runs before truncation and the hooks, so that neither a saved output nor a hook gets a protected file's lines. */
  #filterSearchResult(result: ToolOutput): ToolOutput {
    if (this.#tool.id !== "grep") return result
    const { directory, worktree } = this.context
    const { path, pattern } = this.#args
    // Different `grep` tools report paths relative to different folders.
    const bases = [directory, worktree, resolve(directory, typeof path === "string" ? path : ".")]
    return withoutProtectedFiles(result, (file) => {
      const candidates = [...new Set(bases.map((base) => resolve(base, file)))]
      const existing = candidates.length > 1 ? candidates.filter((candidate) => existsSync(candidate)) : []
      return (existing.length > 0 ? existing : candidates).every((each) => this.#permissionCheck.mayShow(each, pattern))
    })
  }

  async fail(error: unknown): Promise<void> {
    if (!this.#part?.hasEnded) await this.run(() => Promise.reject(error)).catch(() => {})
  }

  /** A failure, or the caller's abort, ends the call. */
  async #endOnFailure<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await (this.#abort ? unlessAborted(this.#abort, work()) : work())
    } catch (error) {
      this.#part?.fail(error)
      throw error
    }
  }

  #withAttribution(trigger: Trigger): Trigger {
    const { events } = this.#deps
    return (hook, input, output, around) => {
      if (this.#deps.traits.needsCaller && isRecord(input)) withSignal(input, this.context.abort)
      const attribution = attributeChanges(events, hook, this.#input(), output as object)
      const combined: Around | undefined =
        attribution && around && ((owner, run) => attribution(owner, () => around(owner, run)))
      return trigger(hook, input, output, combined ?? attribution ?? around)
    }
  }

  #input(): CallInput {
    const { sessionID, callID, messageID, agent } = this.context
    const input = toolBeforeInput({ tool: this.#tool.id, sessionID, callID })
    return this.#deps.traits.needsCaller ? { ...input, messageID, agent } : input
  }

  #declaredNeeds(args: object): Need | Need[] | Promise<Need | Need[]> | undefined {
    const { definition } = this.#tool
    return typeof definition.permission === "function"
      ? definition.permission(args, this.context)
      : definition.permission
  }
}

function toNeedList(declared: Need | Need[] | undefined): Need[] | undefined {
  return declared && [declared].flat()
}

function truncateOutput({ policy, report }: CallDeps, result: ToolOutput): ToolOutput {
  const { cut, problem } = policy.truncate(result.output)
  if (problem) report(problem)
  if (!cut) return { ...result, metadata: { truncated: false, ...result.metadata } }
  return { ...result, output: cut.output, metadata: { ...result.metadata, truncated: true, outputPath: cut.path } }
}
