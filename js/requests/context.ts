// Runs the hooks that get a whole request. They follow the hooks that get only one part of it.
import type { ModelMessage, ModelSettings, StoredMessage, ToolInfo } from "../../index.js"
import type { ModelName } from "../formats/messages.ts"
import { toModelMessages } from "../formats/model-messages.ts"
import { deepCopy } from "../lib/plain.ts"
import type { RequestContext, RequestScope } from "../formats/request-context.ts"
import { requestScopeInput } from "../hooks/inputs.ts"
import { type RequestDraft, requestFacts } from "./hooks.ts"

export interface RequestBody {
  system: string[]
  messages: ModelMessage[]
  tools: ToolInfo[]
  settings: ModelSettings
  /** The summary, if a hook has compacted the session without a model. */
  summary?: string
  /** The title, if a hook has named the session without a model. */
  title?: string
}

type Trigger = (hook: string, input: RequestScope, output: RequestContext) => Promise<RequestContext>

const ID_FOR_HOOKS = "idForHooks"

export function draftToScope(draft: RequestDraft): RequestScope {
  return { ...requestScopeInput(requestFacts(draft)), ...(draft.kind && { kind: draft.kind }) }
}

/** Plugins match a request's messages with the session's by their ids. */
export function withIds(history: StoredMessage[], model: ModelName, sources?: ModelMessage[]): ModelMessage[] {
  return history.flatMap((message) => {
    const converted = toModelMessages([message], model, sources)
    const mainMessage = converted.find(({ role }) => role === message.info.role)
    const metadata = message.info.role === "user" && message.parts.find((part) => part.type === "text")?.metadata
    const hookFields = { id: message.info.id, ...(metadata && { metadata }), [ID_FOR_HOOKS]: true }
    return converted.map((modelMessage) =>
      modelMessage === mainMessage && !("id" in modelMessage) ? { ...modelMessage, ...hookFields } : modelMessage,
    )
  })
}

export async function runContextHook(
  trigger: Trigger,
  hook: string,
  scope: RequestScope,
  body: RequestBody,
): Promise<RequestBody> {
  const { options: providerOptions, maxOutputTokens, ...samplingSettings } = body.settings
  const optionEntries = Object.entries({ ...providerOptions, ...samplingSettings, maxTokens: maxOutputTokens }).filter(
    isSet,
  )
  const { system, messages, tools, options, result, title } = await trigger(hook, scope, {
    system: body.system.map((text) => ({ type: "text", text })),
    messages: deepCopy(body.messages),
    tools: Object.fromEntries(
      body.tools.map(({ id, description, parameters }) => [id, { description, input: parameters }]),
    ),
    options: Object.fromEntries(optionEntries),
  })
  const { temperature, topP, topK, maxTokens, seed, stop, frequencyPenalty, presencePenalty, ...hookProviderOptions } =
    options as Record<string, never>
  const optionalSettings = Object.entries({ seed, stopSequences: stop, frequencyPenalty, presencePenalty }).filter(
    isSet,
  )
  return {
    system: system.map(({ text }) => text).filter(Boolean),
    messages: messages.map(withoutId),
    // A tool that the hook makes up has nothing to run it.
    tools: body.tools.flatMap((tool) => {
      const hookTool = Object.hasOwn(tools, tool.id) ? tools[tool.id] : undefined
      return hookTool ? { ...tool, description: hookTool.description, parameters: hookTool.input } : []
    }),
    settings: {
      temperature,
      topP,
      topK,
      maxOutputTokens: maxTokens,
      ...Object.fromEntries(optionalSettings),
      options: hookProviderOptions,
    },
    ...(result && { summary: result.summary }),
    ...(title !== undefined && { title }),
  }
}

function isSet([, value]: [string, unknown]): boolean {
  return value !== undefined
}

function withoutId(message: ModelMessage): ModelMessage {
  if (!(ID_FOR_HOOKS in message)) return message
  const {
    id: _id,
    metadata: _metadata,
    [ID_FOR_HOOKS]: _mark,
    ...rest
  } = message as ModelMessage & Record<string, unknown>
  return rest as ModelMessage
}
