// Runs version 2's hooks around a tool call, and converts tool names and arguments between the versions.
import { describeThrown } from "../../diagnostics/error.ts"
import { toVersion1, toVersion2 } from "../../formats/opencode2/names.ts"
import type { BeforeCallOutput, CallInput, InputOf, InternalSubscribers, OutputOf } from "../../hooks/points.ts"
import { fire, type PluginHandle } from "./registry.ts"
import { fromHook, type Output, resultIn } from "./results.ts"
import { findChildSession, unwrapSubagentResult, wrapSubagentResult } from "./subagent-results.ts"

type Call = CallInput & { args?: unknown }

class ToolError extends Error {
  readonly _tag = "Tool.Error"

  constructor({ message }: { message: string }) {
    super(message)
  }
}

export function callHooks(plugin: PluginHandle): InternalSubscribers & Record<string, unknown> {
  const hasAfter = plugin.registry.has("tool.execute.after")

  async function before(call: Call, output: BeforeCallOutput): Promise<void> {
    const { tool, input } = await fire(plugin, "tool.execute.before", toEvent(call, output.args))
    const isRedirected = tool !== toVersion2.name(call.tool)
    // Convert the arguments back only if they were converted. The embedding program's tool may use version 2's names
    // itself.
    const wasRenamed = toVersion2.args(call.tool, output.args) !== output.args || !Object.keys(output.args ?? {}).length
    output.args = isRedirected || wasRenamed ? toVersion1.args(tool, input) : input
    if (!isRedirected) return
    output.redirectTo = toVersion1.name(tool)
    // The next plugin in the chain reads the name from the input.
    call.tool = output.redirectTo
  }

  async function after(call: Call, output: Output): Promise<void> {
    const childID = findChildSession(call.tool, output)
    const v2Result = childID ? wrapSubagentResult(childID, output) : resultIn(output)
    const { result } = await fire(plugin, "tool.execute.after", {
      ...toEvent(call, call.args),
      status: "completed",
      result: v2Result,
    })
    const { attachments, ...changed } = childID ? unwrapSubagentResult(result) : fromHook(result)
    Object.assign(output, changed, (attachments || output.attachments) && { attachments })
  }

  async function failure(call: Call, output: { message: string }): Promise<void> {
    const failureEvent = { ...toEvent(call, call.args), status: "error", error: new ToolError(output) }
    const { error } = await fire(plugin, "tool.execute.after", failureEvent)
    output.message = typeof error?.message === "string" ? error.message : describeThrown(error)
  }

  async function evaluate(
    request: InputOf<"permission.evaluate">,
    output: OutputOf<"permission.evaluate">,
  ): Promise<void> {
    const { sessionID, agent, messageID, callID: id, permission, patterns: resources, metadata } = request
    const source = { type: "tool", messageID, id }
    const event = { sessionID, agent, action: toVersion2.name(permission), resources, metadata, source, ...output }
    const { effect, message } = await fire(plugin, "permission.evaluate", event)
    Object.assign(output, { effect, message })
  }

  return {
    "tool.execute.before": plugin.registry.has("tool.execute.before") && before,
    "tool.execute.after": hasAfter && after,
    "tool.execute.failed": hasAfter && failure,
    "permission.evaluate": plugin.registry.has("permission.evaluate") && evaluate,
  }
}

function toEvent({ tool, sessionID, agent, messageID, callID: id }: Call, args: unknown) {
  return { tool: toVersion2.name(tool), sessionID, agent, messageID, id, input: toVersion2.args(tool, args) }
}
