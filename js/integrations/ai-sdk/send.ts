// A turn's `send` for the AI SDK. It always streams, since Node ends a request whose headers take five minutes.
import { type LanguageModelUsage, type ModelMessage, streamText } from "ai"
import type { ModelPart, Tokens, TurnRequest } from "../../../index.js"
import type * as Api from "../../../types/ai-sdk.js"
import { closestName } from "../../formats/tool-names.ts"
import { isRecord } from "../../lib/plain.ts"
import type { DriverReply } from "../../turn/types.ts"
import { splitTokenUsage } from "./answer.ts"
import { toAiMessages } from "./messages.ts"
import { type CallSettings, callSettings } from "./models.ts"
import { isResponsesApi } from "./provider-options.ts"
import * as providers from "./providers.ts"
import type { StreamPart } from "./stream.ts"
import { declare, execution } from "./tools.ts"

type Prose = Extract<ModelPart, { type: "text" | "reasoning" }>

export async function send(
  language: Api.Model,
  callerSettings: CallSettings,
  request: TurnRequest,
  onPart?: (part: StreamPart) => void,
): Promise<DriverReply> {
  const messages = toAiMessages(request.messages)
  const reply = await collect(startStream(language, callerSettings, request, messages), request, onPart)
  return { ...reply, aroundCalls: (run) => execution.run({ messages }, run) }
}

function startStream(
  language: Api.Model,
  callerSettings: CallSettings,
  request: TurnRequest,
  messages: ModelMessage[],
): AsyncIterable<StreamPart> {
  // As in OpenCode, nothing is kept with the provider, which then hands over the reasoning to be sent back.
  const options = { ...(isResponsesApi(language) && { store: false }), ...request.settings.options }
  const settings = callSettings(language, callerSettings, { ...request, settings: { ...request.settings, options } })
  const system = request.system.map((content): ModelMessage => ({ role: "system", content }))
  const fullPrompt = providers.withoutItemIds(language, [...system, ...messages])
  const prompt = providers.withCacheMarks(language, fullPrompt, settings.providerOptions)
  const forbidsCalls = request.toolChoice === "none" && request.tools.length > 0
  return streamText({
    ...settings,
    model: language,
    system: prompt.slice(0, system.length).filter((message) => message.role === "system"),
    // The AI SDK would validate the whole history at each step, which costs more than the rest of the step.
    // So it gets a placeholder here, and the real messages from `prepareStep`.
    prompt: "-",
    prepareStep: () => ({ messages: prompt.slice(system.length) }),
    tools: Object.fromEntries(request.tools.map((tool) => [tool.id, declare(tool)])),
    toolChoice: forbidsCalls && providers.rejectsToolChoice(language) ? "none" : undefined,
    abortSignal: request.signal,
    // The turn retries, and tells plugins that it does.
    maxRetries: 0,
    // An error is also a part of the stream. By default it would be printed as well.
    onError() {},
  }).fullStream
}

async function collect(
  stream: AsyncIterable<StreamPart>,
  request: TurnRequest,
  onPart: ((part: StreamPart) => void) | undefined,
): Promise<DriverReply> {
  const content: ModelPart[] = []
  const openProse = new Map<string, Prose>()
  const callErrors = new Map<string, unknown>()
  let brokeToolChoice = false
  let stepEnd: Pick<DriverReply, "finish" | "tokens"> | undefined

  /** Returns the text or reasoning that a stream part belongs to, and adds it to `content` if it is new. */
  function proseOf(type: Prose["type"], part: { id: string } & Pick<Prose, "providerMetadata">): Prose {
    const key = `${type} ${part.id}`
    const prose: Prose = openProse.get(key) ?? { type, text: "" }
    if (!openProse.has(key)) content.push(prose)
    openProse.set(key, prose)
    if (part.providerMetadata) prose.providerMetadata = part.providerMetadata
    return prose
  }

  for await (const part of stream) {
    onPart?.(part)
    switch (part.type) {
      case "text-start":
      case "reasoning-start":
        proseOf(part.type === "text-start" ? "text" : "reasoning", part)
        break
      case "text-delta":
      case "reasoning-delta": {
        const prose = proseOf(part.type === "text-delta" ? "text" : "reasoning", part)
        prose.text += part.text
        request.delta(prose.type, part.text)
        break
      }
      case "text-end":
      case "reasoning-end": {
        // The closing part may carry metadata, such as a signature, which `proseOf` records.
        const prose = proseOf(part.type === "text-end" ? "text" : "reasoning", part)
        openProse.delete(`${prose.type} ${part.id}`)
        break
      }
      case "file":
        content.push({
          type: "media",
          media: { source: { type: "base64", data: part.file.base64, mediaType: part.file.mediaType } },
        })
        break
      case "tool-call": {
        if (part.providerExecuted) break
        const { toolCallId: id, toolName: name, input, providerMetadata } = part
        content.push({ type: "tool-call", id, name, input, providerMetadata })
        // The turn may still find the tool that a misspelt name meant.
        if (
          part.invalid &&
          !closestName(
            request.tools.map((tool) => tool.id),
            name,
          )
        )
          callErrors.set(id, part.error)
        break
      }
      case "finish-step":
        // With no reason from the provider, the connection ended before the reply did.
        if (part.finishReason !== "other" || part.rawFinishReason)
          stepEnd = { finish: part.finishReason, tokens: tokensOf(part.usage) }
        break
      case "error":
        // Some models call a tool though told not to. The call does not run, and need not fail the turn.
        if (!isRecord(part.error) || part.error.name !== "AI_ToolChoiceViolationError") throw part.error
        brokeToolChoice = true
        break
      default:
    }
  }
  if (stepEnd && brokeToolChoice) stepEnd.finish = "tool-calls"
  if (!stepEnd)
    throw Object.assign(new Error("The model's response ended before it was complete."), { isRetryable: true })
  return { role: "assistant", content, callErrors, ...stepEnd }
}

function tokensOf({ inputTokens = 0, outputTokens = 0, ...usage }: LanguageModelUsage): Tokens {
  const { cacheReadTokens: read = 0, cacheWriteTokens: write = 0 } = usage.inputTokenDetails
  return splitTokenUsage(inputTokens, outputTokens, usage.outputTokenDetails.reasoningTokens ?? 0, { read, write })
}
