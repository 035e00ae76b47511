// The one path of every call: before hooks, validation, permission, execution, text, truncation, after hooks.
import type { CallContext, ToolCallContext, ToolOutput } from "../../index.js"
import { createId } from "../id.ts"
import { Guard } from "../permissions/guard.ts"
import type { Parts, Tool } from "./index.ts"
import { isRecord } from "./parameters.ts"
import { ToolPart } from "./part.ts"
import { toOutput, toText } from "./result.ts"

export async function callTool(
  parts: Parts,
  tool: Tool,
  given: unknown,
  call: CallContext,
  closed: AbortSignal,
): Promise<ToolOutput> {
  const { core, policy, trigger } = parts
  const { id, definition } = tool
  const caller = {
    sessionID: call.sessionID ?? createId("ses"),
    messageID: call.messageID ?? createId("msg"),
    callID: call.callID ?? createId("call"),
    agent: call.agent ?? policy.defaultAgent,
    abort: call.abort ?? closed,
  }
  const misspelt = typeof call.agent === "string" && policy.native.misspeltAgent(call.agent)
  if (misspelt) core.report(misspelt)
  const input = { tool: id, sessionID: caller.sessionID, callID: caller.callID }
  const guard = new Guard(parts, id, caller)
  const part = new ToolPart(core.host, id, caller, given)
  const context: ToolCallContext = {
    ...caller,
    directory: core.layout.directory,
    worktree: core.layout.worktree,
    metadata: (progress) => part.progress(progress),
    ask: (need) => guard.ask(need),
  }

  try {
    caller.abort.throwIfAborted()
    const before = await trigger("tool.execute.before", { ...input }, { args: copyOf(given ?? {}) })
    const args = await tool.parameters.parse(id, before.args)
    part.input = args
    const declared =
      typeof definition.permission === "function" ? await definition.permission(args, context) : definition.permission
    await guard.admit(args, declared && [declared].flat())
    caller.abort.throwIfAborted()
    closed.throwIfAborted()
    const result = truncated(parts, toOutput(await definition.execute(args, context), part.reported))
    const after = await trigger("tool.execute.after", { ...input, args }, { ...result, args })
    const { title, output, metadata, attachments } = after
    return part.complete({
      title: toText(title),
      output: toText(output),
      metadata: metadata ?? {},
      ...(attachments && { attachments }),
    })
  } catch (error) {
    part.fail(error)
    throw error
  }
}

/** Hooks edit the arguments in place, and the caller's own may be frozen, or part of its history. */
function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf)
  const isPlain = isRecord(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value))
  return isPlain ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copyOf(item)])) : value
}

function truncated({ core, policy }: Parts, result: ToolOutput): ToolOutput {
  const { cut, problem } = policy.native.truncate(result.output)
  if (problem) core.report(problem)
  if (!cut) return { ...result, metadata: { truncated: false, ...result.metadata } }
  return { ...result, output: cut.output, metadata: { ...result.metadata, truncated: true, outputPath: cut.path } }
}
