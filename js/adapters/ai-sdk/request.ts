// What comes before every model request: the system prompt, then the system, parameter and header hooks.
import type { UserMessage } from "@opencode-ai/sdk/v2"
import type { LanguageModelMiddleware } from "ai"
import type { AgentOptions, Scope } from "../../../ai-sdk.js"
import type { AgentInfo, HookInput, HookOutput, Host } from "../../../index.js"
import { createId } from "../../id.ts"
import { failure } from "./failure.ts"
import { type Described, describeModel, nameOf, outputLimit, type Setup } from "./models.ts"

type Settings = NonNullable<AgentOptions["settings"]>

export interface Request extends Described {
  agent: AgentInfo
  message: UserMessage
  /** The pieces of the system prompt, which the hooks get as one entry. */
  system: (string | undefined)[]
  settings?: Settings
}

export function findAgent(host: Host, name: string | undefined): AgentInfo {
  const agents = host.agents()
  const found = name === undefined ? agents[0] : agents.find((agent) => agent.name === name)
  if (found) return found
  const known = agents.filter((agent) => !agent.hidden).map((agent) => agent.name)
  throw failure("agent-unknown", `There is no agent named ${JSON.stringify(name)}.`, `Use one of: ${known.join(", ")}.`)
}

export async function prepareRequest(host: Host, request: Request): Promise<{ system: string[]; settings: Settings }> {
  const { agent, message, model, provider, optionsKey, settings = {} } = request
  const { sessionID } = message
  // The published types are those of an older SDK. These are the shapes that OpenCode passes.
  const input = { sessionID, agent: agent.name, model, provider, message } as unknown as HookInput<"chat.params">

  const opening = request.system.filter(Boolean).join("\n")
  const { system } = await host.trigger(
    "experimental.chat.system.transform",
    { sessionID, model: input.model },
    { system: [opening] },
  )
  const variant = model.variants?.[message.model.variant ?? agent.variant ?? ""]
  const params = await host.trigger("chat.params", input, {
    temperature: (model.capabilities.temperature ? agent.temperature : undefined) ?? settings.temperature,
    topP: agent.topP ?? settings.topP,
    topK: settings.topK,
    maxOutputTokens: settings.maxOutputTokens ?? outputLimit(model),
    // A copy, or a hook that edits a nested option would edit the config.
    options: structuredClone({
      ...settings.providerOptions?.[optionsKey],
      ...model.options,
      ...agent.options,
      ...variant,
    }),
  } as HookOutput<"chat.params">)
  const { headers } = await host.trigger("chat.headers", input, { headers: {} })

  const { temperature, topP, topK, maxOutputTokens, options } = params
  const [first = "", ...added] = system
  return {
    // As in OpenCode, additions share one message, which keeps the first one cacheable.
    system: (first === opening ? [first, added.join("\n")] : system).filter(Boolean),
    settings: {
      ...settings,
      temperature,
      topP,
      topK,
      maxOutputTokens,
      headers: { ...settings.headers, ...model.headers, ...headers },
      providerOptions: { ...settings.providerOptions, [optionsKey]: options },
    },
  }
}

export function createMiddleware(setup: Setup, scope: Scope & { sessionID: string }): LanguageModelMiddleware {
  const { host } = setup
  return {
    specificationVersion: "v3",
    async transformParams({ params, model }) {
      const agent = findAgent(host, scope.agent)
      const start = params.prompt.findIndex((message) => message.role !== "system")
      const own = params.prompt.slice(0, start < 0 ? undefined : start).filter((message) => message.role === "system")
      const { system, settings } = await prepareRequest(host, {
        ...describeModel(setup, model),
        agent,
        message: userMessage(scope.sessionID, agent.name, nameOf(model)),
        system: [agent.prompt, ...own.map((message) => message.content), host.skillsPrompt({ agent: agent.name })],
        settings: params,
      })
      // Such as a cache marker, which stays on the entry that holds the caller's text.
      const providerOptions = own.findLast((message) => message.providerOptions)?.providerOptions
      const opening = system.map((content, index) => ({
        role: "system" as const,
        content,
        ...(index === 0 && { providerOptions }),
      }))
      return { ...params, ...settings, prompt: [...opening, ...params.prompt.slice(own.length)] }
    },
  }
}

export function userMessage(sessionID: string, agent: string, model: UserMessage["model"]): UserMessage {
  return { id: createId("msg"), sessionID, role: "user", agent, model, time: { created: Date.now() } }
}
