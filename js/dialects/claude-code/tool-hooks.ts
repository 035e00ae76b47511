// Runs `PreToolUse`, `PermissionRequest`, `PostToolUse` and `PostToolUseFailure`.
import type { Action, PermissionRequest } from "../../../index.js"
import { hostError } from "../../diagnostics/error.ts"
import { FORECASTER, type Forecast } from "../../hooks/instance.ts"
import type { BeforeCallOutput, CallInput, InputOf, OutputOf } from "../../hooks/points.ts"
import { signalOf } from "../../hooks/signals.ts"
import type { Answer } from "./answer.ts"
import type { EventName } from "./definition.ts"
import type { CallState, HookGroup } from "./group.ts"
import type { HookEvent } from "./matching.ts"
import type { HookRunner } from "./runner.ts"
import { type ClaudeCall, isBatch, toClaudeCalls, toHostArgs } from "./tool-calls.ts"
import { fromResponse, type Result, toResponse } from "./tool-results.ts"

type Caller = Pick<CallInput, "sessionID" | "callID">

export function toolHooks(runner: HookRunner, group: HookGroup): Record<string, unknown> {
  const { services } = runner

  function stateOf({ sessionID, callID }: Caller): CallState {
    const key = `${sessionID} ${callID}`
    const state = group.calls.get(key) ?? { calls: [], startedAt: Date.now(), notes: [], addedNotes: [] }
    group.calls.set(key, state)
    return state
  }

  function toEvents(name: EventName, input: Caller, calls: ClaudeCall[], extraFields?: (call: ClaudeCall) => object) {
    const { sessionID, callID } = input
    return calls.map((call): HookEvent => {
      const fields = { tool_name: call.name, tool_input: call.input, tool_use_id: callID, ...extraFields?.(call) }
      return { name, sessionID, subject: call.name, call, fields, signal: signalOf(input) }
    })
  }

  function stopIfAsked({ sessionID }: Caller, answers: Answer[]): string | undefined {
    const reason = answers.find(({ stop }) => stop !== undefined)?.stop
    if (reason === undefined) return undefined
    if (reason) services.notify(runner.name, reason)
    services.sessionApi.abort(sessionID).catch(() => {})
    return reason
  }

  async function onBeforeCall(input: CallInput, output: BeforeCallOutput): Promise<void> {
    const answers = await group.answers(runner, output, () => {
      group.calls.delete(`${input.sessionID} ${input.callID}`)
      const calls = toClaudeCalls(input.tool, output.args, services)
      stateOf(input).calls = calls
      return toEvents("PreToolUse", input, calls)
    })
    if (answers.length === 0) return
    const state = stateOf(input)
    state.notes.push(...textsOf(answers, "context"))
    const stop = stopIfAsked(input, answers)
    const reasons = stop === undefined ? textsOf(answers, "block") : [stop]
    const updated = answers.findLast(({ updatedInput }) => updatedInput)?.updatedInput
    if (updated && isBatch(input.tool)) reasons.push(`it rewrites one edit, which ${input.tool} cannot take`)
    if (reasons.length > 0) {
      // Some guards explain themselves only to the user, and the embedding program may have no screen.
      const notice = answers.find((answer) => answer.block !== undefined && answer.notice)?.notice
      const reason = [...reasons, ...state.notes].filter(Boolean).join("\n") || (notice ?? "it gave no reason")
      throw hostError("permission-denied", `a PreToolUse hook of ${runner.name} refused the call: ${reason}`)
    }
    if (updated) {
      output.args = toHostArgs(input.tool, updated)
      state.calls = toClaudeCalls(input.tool, output.args, services)
    }
    const [question] = textsOf(answers, "ask")
    if (question !== undefined) {
      output.askBecause = `a PreToolUse hook of ${runner.name} asks for approval${question && `: ${question}`}`
      state.isAsked = true
    }
    // An answer for one file of a patch says nothing of the others.
    state.isAllowed ||= state.calls.length === 1 && answers.some(({ allows }) => allows)
  }

  async function onPermissionAsk(
    request: PermissionRequest,
    output: { status: Action; message?: string },
  ): Promise<void> {
    const caller = { sessionID: request.sessionID, callID: request.tool?.callID ?? "" }
    const state = stateOf(caller)
    if (output.status === "deny" || state.isAsked) return
    if (state.isAllowed && !isAskedBySettings(request)) {
      output.status = "allow"
      return
    }
    const answers = await group.answers(runner, output, () => {
      const calls = state.calls.length > 0 ? state.calls : toClaudeCalls(request.permission, request.metadata, services)
      const events = toEvents("PermissionRequest", caller, calls, () => ({ permission_suggestions: [] }))
      return events.map((event) => ({ ...event, signal: signalOf(request) }))
    })
    const reason = stopIfAsked(caller, answers) ?? textsOf(answers, "block")[0]
    if (reason !== undefined) Object.assign(output, { status: "deny", message: reason })
    // The arguments are fixed by now, so an approval of other arguments is no approval of these.
    else if (state.calls.length <= 1 && answers.some(({ allows, updatedInput }) => allows && !updatedInput))
      output.status = "allow"
  }

  /** As in Claude Code, a `PreToolUse` hook's `allow` does not outrank an `ask` rule of the settings. */
  function isAskedBySettings({ permission, patterns }: PermissionRequest): boolean {
    const { policy } = services.view()
    return patterns.some(
      (pattern) => services.permissions.decide(policy, permission, pattern).rule?.source === "plugin",
    )
  }

  async function onAfterCall(input: CallInput & { args: unknown }, output: Result): Promise<void> {
    const state = stateOf(input)
    const calls = toClaudeCalls(input.tool, input.args, services)
    const answers = await group.answers(runner, output, () => {
      const exit = input.tool === "bash" ? output.metadata?.exit : undefined
      // Claude Code counts a command that exits with an error as a failed call.
      if (typeof exit === "number" && exit !== 0)
        return failureEvents(input, calls, `Exit code ${exit}\n${output.output}`)
      const duration_ms = Date.now() - state.startedAt
      const result = { ...output, output: String(output.output ?? "") }
      return toEvents("PostToolUse", input, calls, (call) => ({ tool_response: toResponse(call, result), duration_ms }))
    })
    const updated = answers.findLast(({ updatedOutput }) => updatedOutput !== undefined)?.updatedOutput
    const replacement = updated === undefined ? undefined : fromResponse(calls[0]!, updated)
    if (replacement !== undefined) {
      output.output = [replacement, ...state.addedNotes].join("\n\n")
      // These hold copies of the text that the hook has just replaced.
      const { output: _copy, preview: _preview, display: _display, outputPath: _path, ...rest } = output.metadata ?? {}
      output.metadata = rest
    }
    output.output = withNotes(output.output, state, answers)
    stopIfAsked(input, answers)
  }

  async function onFailedCall(
    input: InputOf<"tool.execute.failed">,
    output: OutputOf<"tool.execute.failed">,
  ): Promise<void> {
    const calls = toClaudeCalls(input.tool, input.args, services)
    const describe = () => (input.wasAdmitted ? failureEvents(input, calls, output.message) : [])
    const answers = await group.answers(runner, output, describe)
    output.message = withNotes(output.message, stateOf(input), answers)
    stopIfAsked(input, answers)
  }

  function failureEvents(input: Caller, calls: ClaudeCall[], error: string): HookEvent[] {
    return toEvents("PostToolUseFailure", input, calls, () => ({ error: error.trimEnd(), is_interrupt: false }))
  }

  function forecast(tool: string, args: object): Forecast[] {
    const events = toEvents("PreToolUse", { sessionID: "", callID: "" }, toClaudeCalls(tool, args, services))
    return events.flatMap((event) => runner.forecast(event))
  }

  return {
    [FORECASTER]: runner.has("PreToolUse") && { forecast },
    "tool.execute.before": runner.has("PreToolUse", "PermissionRequest") && onBeforeCall,
    "permission.ask": runner.has("PreToolUse", "PermissionRequest") && onPermissionAsk,
    "tool.execute.after": runner.has("PreToolUse", "PostToolUse", "PostToolUseFailure") && onAfterCall,
    "tool.execute.failed": runner.has("PreToolUse", "PostToolUseFailure") && onFailedCall,
  }
}

export function textsOf(answers: Answer[], key: "context" | "block" | "ask"): string[] {
  return answers.flatMap((answer) => answer[key] ?? [])
}

/** After a call nothing can be blocked, so a reason is one more note for the model. */
function withNotes(text: string, state: CallState, answers: Answer[]): string {
  const notes = [...state.notes.splice(0), ...textsOf(answers, "block"), ...textsOf(answers, "context")].filter(Boolean)
  state.addedNotes.push(...notes)
  return notes.length > 0 ? [text, ...notes].join("\n\n") : text
}
