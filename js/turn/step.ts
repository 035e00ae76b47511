// One model request and the tool calls that it asks for, stored as one assistant message while they happen.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { ModelPart, StoredMessage } from "../../index.js"
import { describeThrown, hostError } from "../diagnostics/error.ts"
import { createId } from "../formats/id.ts"
import { completed, replyTo } from "../formats/messages.ts"
import { resolveToolName } from "../formats/tool-names.ts"
import { describeModel } from "../providers/describe.ts"
import { ReplyWriter } from "../requests/reply-writer.ts"
import { allTokens } from "../requests/usage.ts"
import { failCall, type RepeatedCalls, runCall, toTurnCall } from "./calls.ts"
import { findReplyError, type Outgoing, sendWithRetries } from "./send.ts"
import type { Model, TurnContext } from "./types.ts"

export type Step = StoredMessage<Sdk.AssistantMessage>

export interface StepRequest extends Omit<Outgoing, "target"> {
  /** The reply is already stored, and is still empty. */
  reply: Sdk.AssistantMessage
  repeats?: RepeatedCalls
}

export function newReply(
  turn: TurnContext,
  parent: Sdk.UserMessage,
  agent: string,
  model: Model,
): Sdk.AssistantMessage {
  const { providerID, modelID } = model
  return replyTo({ ...parent, agent, model: { providerID, modelID } }, turn.services.host)
}

/** Gives the completed message, which the caller stores. For the last one of a turn, the session does. */
export async function runStep(turn: TurnContext, step: StepRequest): Promise<Step> {
  const { services, signal } = turn
  const { model, reply, content, kind, toolChoice } = step
  const writer = new ReplyWriter(services, reply, signal)
  const answer = await sendWithRetries(turn, { ...step, target: { messageID: reply.id, writer } })
  const offered = content.tools.map(({ id }) => id)
  const read = readCalls(answer.content, offered)
  await writer.write(read.content)
  signal.throwIfAborted()

  const replyError = findReplyError(answer)
  const refusal = replyError?.diagnostic.message ?? (toolChoice === "none" && "The turn has used all its steps.")
  const runOne = async (part: Sdk.ToolPart): Promise<void> => {
    const { callID } = part
    turn.show({ type: "tool-call", call: toTurnCall(part) })
    if (refusal) return failCall(turn, part, new Error(`The tool was not run. ${refusal}`))
    const error = read.errors.get(callID) ?? answer.callErrors?.get(callID)
    if (read.notOfferedCallIDs.has(callID) && !model.mayCallAnyTool)
      return runCall(turn, reply, part, { notOfferedError: error ?? unavailable(part.tool, offered) })
    if (error) return failCall(turn, part, error)
    return runCall(turn, reply, part, { needs: step.repeats?.record(part) })
  }
  const calls = writer.parts().filter((part) => part.type === "tool")
  const runAll = () => Promise.all(calls.map(runOne))
  if (calls.length > 0) await (answer.aroundCalls ? answer.aroundCalls(runAll) : runAll())
  signal.throwIfAborted()

  const described = describeModel(services.host.config, model).model
  const info = { ...reply, ...writer.finishStep(answer.finish, allTokens(answer.tokens), described) }
  // A summary with a finish reason and no error would replace the history.
  if (!replyError || kind === "step") services.sessions.putMessage(info)
  if (kind === "step") turn.show({ type: "step-end" })
  if (replyError) throw replyError
  return { info: completed(info), parts: writer.parts() }
}

/** Gives each call an id of its own, the name of the tool that it meant, and parsed arguments. */
function readCalls(modelParts: ModelPart[], offered: string[]) {
  const ids = new Set<string>()
  const errors = new Map<string, unknown>()
  const notOfferedCallIDs = new Set<string>()
  const content = modelParts.map((part): ModelPart => {
    if (part.type !== "tool-call" || part.providerExecuted) return part
    const id = part.id === "" || ids.has(part.id) ? createId("call") : part.id
    ids.add(id)
    const name = resolveToolName(offered, part.name)
    if (name === undefined) notOfferedCallIDs.add(id)
    let { input } = part
    try {
      if (typeof input === "string") input = JSON.parse(input.trim() || "{}")
    } catch (error) {
      const message = `Invalid arguments for "${part.name}": ${describeThrown(error)}`
      errors.set(id, hostError("tool-arguments", message, "Call it again with valid JSON."))
      input = {}
    }
    return { ...part, id, name: name ?? part.name, input }
  })
  return { content, errors, notOfferedCallIDs }
}

function unavailable(name: string, offered: string[]): Error {
  return hostError("tool-unknown", `there is no tool "${name}"`, `The tools are: ${offered.join(", ") || "none"}.`)
}
