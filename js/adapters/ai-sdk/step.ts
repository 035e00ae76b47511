// One model request and the tool calls that it asks for, stored as one assistant message while they happen.
import type * as Sdk from "@opencode-ai/sdk/v2"
import {
  type LanguageModelUsage,
  type ModelMessage,
  RetryError,
  simulateStreamingMiddleware,
  streamText,
  type TextStreamPart,
  type ToolSet,
  wrapLanguageModel,
} from "ai"
import type { Host, StoredMessage, ToolInfo } from "../../../index.js"
import { describeThrown } from "../../diagnostics.ts"
import { createId } from "../../id.ts"
import type { Chosen } from "./models.ts"
import { prepareRequest, type Request } from "./request.ts"
import { declare, execution } from "./tools.ts"

export type StreamPart = TextStreamPart<ToolSet>
type PartOf<Type extends StreamPart["type"]> = Extract<StreamPart, { type: Type }>
type Prose = Sdk.TextPart | Sdk.ReasoningPart

/** How a turn runs. */
export interface Run {
  abort: AbortSignal
  /** Gets each part. Without it, the model is asked for whole answers. */
  show?(part: StreamPart): void
}

export interface Step extends Request, Chosen {
  reply: Sdk.AssistantMessage
  messages: ModelMessage[]
  tools: ToolInfo[]
  /** The last step of a turn may call no tool. */
  last?: boolean
}

export function assistantMessage(
  host: Host,
  parent: Sdk.UserMessage,
  agent: string,
  { model }: Chosen,
): Sdk.AssistantMessage {
  return {
    id: createId("msg"),
    sessionID: parent.sessionID,
    parentID: parent.id,
    role: "assistant",
    agent,
    mode: agent,
    providerID: model.providerID,
    modelID: model.id,
    path: { cwd: host.directory, root: host.worktree },
    cost: 0,
    tokens: { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } },
    time: { created: Date.now() },
  }
}

export function completed(info: Sdk.AssistantMessage): Sdk.AssistantMessage {
  return { ...info, time: { ...info.time, completed: Date.now() } }
}

/** The caller stores the completed message that it gets. For a turn's last one, the host does. */
export async function runStep(host: Host, step: Step, run: Run): Promise<StoredMessage<Sdk.AssistantMessage>> {
  const { reply, messages } = step
  const ids = { sessionID: reply.sessionID, messageID: reply.id }
  const { system, settings } = await prepareRequest(host, step)
  run.abort.throwIfAborted()
  const { fullStream } = streamText({
    ...settings,
    model: run.show
      ? step.language
      : wrapLanguageModel({ model: step.language, middleware: simulateStreamingMiddleware() }),
    system: system.map((content) => ({ role: "system", content })),
    messages,
    tools: Object.fromEntries(step.tools.map((tool) => [tool.id, declare(tool)])),
    toolChoice: step.last && step.tools.length > 0 ? "none" : undefined,
    abortSignal: run.abort,
    // The error is also a part of the stream. By default it would be printed as well.
    onError() {},
  })
  const { calls, finish } = await record(host, ids, fullStream, run)

  const refusal = step.last
    ? "The turn has used all its steps."
    : finish.finishReason === "length"
      ? "The answer was cut off at the output limit."
      : undefined
  await execution.run({ messages }, () => Promise.all(calls.map((call) => runCall(host, reply, call, run, refusal))))
  run.abort.throwIfAborted()

  const { tokens, cost } = account(finish.usage, step.model)
  host.sessions.putPart({ ...ids, type: "step-finish", reason: finish.finishReason, tokens, cost })
  const info = { ...reply, tokens, cost, finish: finish.finishReason }
  host.sessions.putMessage(info)
  run.show?.(finish)
  return { info: completed(info), parts: host.sessions.message(reply.sessionID, reply.id)?.parts ?? [] }
}

/** Stores the model's text and reasoning, and gives what is left to do. */
async function record(
  host: Host,
  ids: { sessionID: string; messageID: string },
  stream: AsyncIterable<StreamPart>,
  run: Run,
): Promise<{ calls: PartOf<"tool-call">[]; finish: PartOf<"finish-step"> }> {
  const open = new Map<string, Prose>()
  const calls: PartOf<"tool-call">[] = []
  let finish: PartOf<"finish-step"> | undefined
  const store = (prose: Prose): unknown =>
    host.sessions.putPart({ ...prose, time: { start: prose.time!.start, end: Date.now() } })
  const close = async (key: string, prose: Prose): Promise<void> => {
    // First, so that text which a hook refuses is not stored.
    open.delete(key)
    if (prose.type === "text") {
      prose.text = (
        await host.trigger("experimental.text.complete", { ...ids, partID: prose.id }, { text: prose.text })
      ).text
    }
    store(prose)
  }

  try {
    for await (const part of stream) {
      run.abort.throwIfAborted()
      // Some models call a tool though told not to. The call does not run, and need not fail the turn.
      if (part.type === "error" && (part.error as Error | undefined)?.name === "AI_ToolChoiceViolationError") continue
      // Plugins that retry or switch models read the status of the last attempt.
      if (part.type === "error") throw RetryError.isInstance(part.error) ? part.error.lastError : part.error
      if (part.type === "finish-step") finish = part
      // `runCall` reports an invalid call, and the turn is longer than this stream.
      if (["start", "finish", "finish-step", "tool-error"].includes(part.type)) continue
      run.show?.(part)

      if (part.type === "start-step") host.sessions.putPart({ ...ids, type: "step-start" })
      if (part.type === "tool-call" && !part.providerExecuted) calls.push(part)
      if (part.type === "file") {
        const { mediaType: mime, base64 } = part.file
        host.sessions.putPart({ ...ids, type: "file", mime, url: `data:${mime};base64,${base64}` })
      }
      if (!isProse(part)) continue
      const [type, stage] = part.type.split("-") as [Prose["type"], string]
      const key = `${type} ${part.id}`
      const prose: Prose = open.get(key) ?? { ...ids, id: createId("prt"), type, text: "", time: { start: Date.now() } }
      if (part.providerMetadata) prose.metadata = part.providerMetadata
      if (!open.has(key)) host.sessions.putPart({ ...prose })
      open.set(key, prose)
      if ("text" in part) {
        prose.text += part.text
        host.emit({
          type: "message.part.delta",
          properties: { ...ids, partID: prose.id, field: "text", delta: part.text },
        })
      }
      if (stage === "end") await close(key, prose)
    }
    run.abort.throwIfAborted()
    for (const [key, prose] of open) await close(key, prose)
  } finally {
    // What was said before an abort or a failure is kept, unless the session has gone.
    if (host.sessions.message(ids.sessionID, ids.messageID)) open.forEach(store)
  }
  if (!finish) throw new Error("The model's response ended before it was complete.")
  return { calls, finish }
}

function isProse(part: StreamPart): part is PartOf<`${Prose["type"]}-${"start" | "delta" | "end"}`> {
  return /^(text|reasoning)-(start|delta|end)$/.test(part.type)
}

/** Leaves a finished tool part in the reply, whatever happens. That is how a refusal reaches the model. */
export async function runCall(
  host: Host,
  reply: Sdk.AssistantMessage,
  call: PartOf<"tool-call">,
  run: Run,
  refusal?: string,
): Promise<void> {
  const { toolCallId: callID, toolName: tool, input, providerMetadata: metadata } = call
  const ids = { sessionID: reply.sessionID, messageID: reply.id }
  const shown = { toolCallId: callID, toolName: tool, input, dynamic: true } as const
  const stored = (): Sdk.ToolPart | undefined =>
    host.sessions
      .message(ids.sessionID, ids.messageID)
      ?.parts.find((part): part is Sdk.ToolPart => part.type === "tool" && part.callID === callID)
  try {
    if (call.invalid) throw call.error
    if (refusal) throw new Error(`The tool was not run. ${refusal}`)
    const output = await host.callTool(tool, input, { ...ids, callID, agent: reply.agent, abort: run.abort })
    run.show?.({ type: "tool-result", ...shown, output })
  } catch (error) {
    if (run.abort.aborted) return
    if (stored()?.state.status !== "error") {
      const args = typeof input === "object" && !Array.isArray(input) ? { ...input } : {}
      const state = {
        status: "error",
        input: args,
        error: describeThrown(error),
        time: { start: Date.now(), end: Date.now() },
      } as const
      host.sessions.putPart({ ...stored(), ...ids, type: "tool", tool, callID, state })
    }
    run.show?.({ type: "tool-error", ...shown, error })
  }
  // Some providers sign a call, and want the signature back.
  const part = metadata && stored()
  if (part) host.sessions.putPart({ ...part, metadata })
}

/** As OpenCode counts: cached and reasoning tokens apart from the rest, and prices by the million. */
function account(usage: LanguageModelUsage, { cost: price }: Sdk.Model): Pick<Sdk.AssistantMessage, "tokens" | "cost"> {
  const { cacheReadTokens: read = 0, cacheWriteTokens: write = 0 } = usage.inputTokenDetails
  const { inputTokens = 0, outputTokens = 0 } = usage
  const reasoning = usage.outputTokenDetails.reasoningTokens ?? 0
  const input = Math.max(inputTokens - read - write, 0)
  return {
    tokens: {
      total: inputTokens + outputTokens,
      input,
      output: Math.max(outputTokens - reasoning, 0),
      reasoning,
      cache: { read, write },
    },
    cost:
      (input * price.input + outputTokens * price.output + read * price.cache.read + write * price.cache.write) / 1e6,
  }
}
