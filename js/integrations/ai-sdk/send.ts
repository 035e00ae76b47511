// A turn's `send` for the AI SDK. It always streams, since Node ends a request whose headers take five minutes.
import { generateText, type LanguageModelUsage, type ModelMessage, type StepResult, type ToolSet } from "ai"
import type { ModelPart, Tokens, TurnRequest } from "../../../index.js"
import type * as Api from "../../../types/ai-sdk.js"
import { resolveToolName } from "../../formats/tool-names.ts"
import type { DriverReply } from "../../turn/types.ts"
import { splitTokenUsage } from "./answer.ts"
import { toAiMessages } from "./messages.ts"
import { type CallSettings, callSettings } from "./models.ts"
import { isResponsesApi } from "./provider-options.ts"
import * as providers from "./providers.ts"
import type { StreamPart } from "./stream.ts"
import { endedEarly, streamedModel } from "./streamed-model.ts"
import { declare, execution } from "./tools.ts"

type Step = StepResult<ToolSet>

export async function send(
  language: Api.Model,
  callerSettings: CallSettings,
  request: TurnRequest,
  onPart?: (part: StreamPart) => void,
): Promise<DriverReply> {
  const messages = toAiMessages(request.messages)
  const step = await generate(language, callerSettings, request, messages, (part) => {
    onPart?.(part)
    if (part.type === "text-delta") request.delta("text", part.text)
    if (part.type === "reasoning-delta") request.delta("reasoning", part.text)
  })
  // With no reason from the provider, the connection ended before the reply did.
  if (step.finishReason === "other" && !step.rawFinishReason) throw endedEarly()
  if (onPart) for (const part of closingParts(step)) onPart(part)
  return { ...toReply(step, request), aroundCalls: (run) => execution.run({ messages }, run) }
}

async function generate(
  language: Api.Model,
  callerSettings: CallSettings,
  request: TurnRequest,
  messages: ModelMessage[],
  onPart: (part: StreamPart) => void,
): Promise<Step> {
  // As in OpenCode, nothing is kept with the provider, which then hands over the reasoning to be sent back.
  const options = { ...(isResponsesApi(language) && { store: false }), ...request.settings.options }
  const settings = callSettings(language, callerSettings, { ...request, settings: { ...request.settings, options } })
  const system = request.system.map((content): ModelMessage => ({ role: "system", content }))
  const fullPrompt = providers.withoutItemIds(language, [...system, ...messages])
  const prompt = providers.withCacheMarks(language, fullPrompt, settings.providerOptions)
  const forbidsCalls = request.toolChoice === "none" && request.tools.length > 0
  const { steps } = await generateText({
    ...settings,
    model: streamedModel(language, settings.headers, onPart),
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
  })
  return steps[0]!
}

/** The parts of a step that were not shown while it streamed, such as files and sources, and then its end. */
function closingParts(step: Step): StreamPart[] {
  const { finishReason, rawFinishReason, usage, providerMetadata } = step
  const { messages: _messages, body: _body, ...response } = step.response
  // AI SDK 7 times each step.
  const timing = "performance" in step && { performance: step.performance }
  return [
    ...step.content.filter((part) => part.type !== "text" && part.type !== "reasoning"),
    { type: "finish-step", finishReason, rawFinishReason, usage, providerMetadata, response, ...timing },
  ]
}

function toReply(step: Step, { tools }: TurnRequest): DriverReply {
  const content: ModelPart[] = []
  const callErrors = new Map<string, unknown>()
  const offered = tools.map(({ id }) => id)
  for (const part of step.content) {
    if (part.type === "text" || part.type === "reasoning") {
      const { type, text, providerMetadata } = part
      content.push({ type, text, ...(providerMetadata && { providerMetadata }) })
    } else if (part.type === "file") {
      const { base64: data, mediaType } = part.file
      content.push({ type: "media", media: { source: { type: "base64", data, mediaType } } })
    } else if (part.type === "tool-call" && !part.providerExecuted) {
      const { toolCallId: id, toolName: name, input, providerMetadata } = part
      content.push({ type: "tool-call", id, name, input, providerMetadata })
      // The turn may still find the tool that a misspelt name meant.
      if (part.invalid && !resolveToolName(offered, name)) callErrors.set(id, part.error)
    }
  }
  return { role: "assistant", content, callErrors, finish: step.finishReason, tokens: tokensOf(step.usage) }
}

function tokensOf({ inputTokens = 0, outputTokens = 0, ...usage }: LanguageModelUsage): Tokens {
  const { cacheReadTokens: read = 0, cacheWriteTokens: write = 0 } = usage.inputTokenDetails
  return splitTokenUsage(inputTokens, outputTokens, usage.outputTokenDetails.reasoningTokens ?? 0, { read, write })
}
