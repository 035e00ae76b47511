// Runs `prepareRequest` around each request of a loop that the AI SDK runs.
import { isDeepStrictEqual } from "node:util"
import type { LanguageModelMiddleware } from "ai"
import type { AgentOptions, Model } from "../../../types/ai-sdk.js"
import type { Host, ModelMessage, PreparedRequest } from "../../../index.js"
import { classifyError } from "../../formats/provider-errors.ts"
import { findOmissions, withoutOmitted } from "../../formats/refused-content.ts"
import { finishStream, finishGenerated } from "./answer.ts"
import { callSettings, modelToFacts } from "./models.ts"
import { type Params, Prompt } from "./prompt.ts"
import { isResponsesApi } from "./provider-options.ts"
import * as providers from "./providers.ts"

const TEXT_HOOK = "experimental.text.complete"

export interface Loop {
  host: Host
  options: AgentOptions
  sessionID: string
  agent?: string
  /** The names of the tools that came from the host. The caller may have other tools too. */
  hostToolNames: Set<string>
}

interface Request {
  prepared: PreparedRequest
  /** The request's messages, without the content that the provider has refused so far. */
  messages: ModelMessage[]
  params(): Params
}

export function createMiddleware(loop: Loop): LanguageModelMiddleware {
  const requests = new WeakMap<Params, Request>()

  /** Retries without the content that the provider refuses. Only the first attempt goes through inner middleware. */
  async function send<Result>(
    params: Params,
    firstAttempt: () => PromiseLike<Result>,
    retry: (params: Params) => PromiseLike<Result>,
  ) {
    const request = requests.get(params)!
    let attempt = firstAttempt
    for (;;) {
      try {
        return await attempt()
      } catch (error) {
        const omissions = findOmissions(request.messages, classifyError(error).kind)
        if (omissions.length === 0) {
          await request.prepared.fail(error)
          throw error
        }
        request.messages = withoutOmitted(request.messages, new Set(omissions))
        attempt = () => retry(request.params())
      }
    }
  }

  return {
    specificationVersion: "v3",
    async transformParams({ params: callerParams, model }) {
      const request = await prepare(loop, callerParams, model)
      const params = request.params()
      requests.set(params, request)
      return params
    },
    async wrapGenerate({ params, model, doGenerate }) {
      const result = await send(params, doGenerate, (retryParams) => model.doGenerate(retryParams))
      return finishGenerated(requests.get(params)!.prepared, params, result)
    },
    async wrapStream({ params, model, doStream }) {
      const result = await send(params, doStream, (retryParams) => model.doStream(retryParams))
      return {
        ...result,
        stream: finishStream(requests.get(params)!.prepared, params, result.stream, isHooked(loop.host, TEXT_HOOK)),
      }
    },
  }
}

function isHooked(host: Host, hook: string): boolean {
  return host.plugins.some(({ hooks }) => hooks.includes(hook))
}

async function prepare(loop: Loop, params: Params, language: Model): Promise<Request> {
  const firstNonSystemIndex = params.prompt.findIndex((message) => message.role !== "system")
  const callerSystemMessages = params.prompt
    .slice(0, firstNonSystemIndex < 0 ? undefined : firstNonSystemIndex)
    .filter((message) => message.role === "system")
  const hasTaggedFiles = String(language.specificationVersion) > "v3"
  const prompt = new Prompt(params.prompt.slice(callerSystemMessages.length), hasTaggedFiles)
  const { settings, ...model } = modelToFacts(loop.options, language, params)
  const { sessionID, agent } = loop
  const system = callerSystemMessages.map(({ content }) => content)
  const prepared = await loop.host.prepareRequest({
    sessionID,
    agent,
    model,
    settings,
    system,
    messages: prompt.messages,
  })

  // The caller's provider options, such as a cache marker, stay on the first system message, which holds its text.
  const providerOptions = callerSystemMessages.findLast((message) => message.providerOptions)?.providerOptions
  const systemMessages = prepared.system.map((content, index) => ({
    role: "system" as const,
    content,
    ...(index === 0 && { providerOptions }),
  }))
  const offeredNames = new Set(prepared.tools.map(({ id }) => id))
  const tools = params.tools?.filter(({ name }) => offeredNames.has(name) || !loop.hostToolNames.has(name))
  const callOptions = callSettings(language, params, prepared)
  // The caller's history already holds the edits of the text hook, so those edits cannot be found by comparing.
  const isEdited =
    isResponsesApi(language) &&
    (isHooked(loop.host, TEXT_HOOK) || !isDeepStrictEqual(prepared.messages, prompt.messages))
  const request: Request = {
    prepared,
    messages: prepared.messages,
    params() {
      const fullPrompt = [...systemMessages, ...prompt.restore(request.messages)]
      const inlinedPrompt = isEdited ? providers.withoutItemIds(language, fullPrompt) : fullPrompt
      return {
        ...params,
        ...callOptions,
        tools,
        prompt: providers.withCacheMarks(language, inlinedPrompt, callOptions.providerOptions),
      }
    },
  }
  return request
}
