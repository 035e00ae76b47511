// Builds a request's system prompt, settings and headers, and runs the hooks on each.
import type { AgentInfo, HookOutput, Host, ModelSettings, PreparedRequest, UserMessage } from "../../index.js"
import { hostError } from "../diagnostics/error.ts"
import { chatRequestInput, type RequestFacts, systemTransformInput } from "../hooks/inputs.ts"
import { type Described, outputLimit } from "../providers/describe.ts"
import { configuredBaseURL } from "../providers/redirect.ts"

/** The hooks that the turn runner fires and neither `prepareRequest` nor `prepareCompaction` does. */
export const AGENT_HOOKS = [
  "command.execute.before",
  "experimental.compaction.autocontinue",
  "experimental.provider.small_model",
  "model.create",
  "model.resolve",
  "request.retry",
  "session.title",
]
/** All the hooks that an integration misses if it sees no model request. */
export const REQUEST_HOOKS = [
  ...AGENT_HOOKS,
  "chat.headers",
  "chat.message",
  "chat.params",
  "compaction.transform",
  "experimental.chat.messages.transform",
  "experimental.chat.system.transform",
  "experimental.session.compacting",
  "experimental.text.complete",
  "http.request",
  "http.response",
  "request.transform",
  "turn.ending",
]

const SYSTEM_HOOK = "experimental.chat.system.transform"

type Hooks = Pick<Host, "trigger">

export interface RequestDraft extends Described {
  agent: AgentInfo
  message: UserMessage
  /** The pieces of the system prompt, which the hooks get as one entry. */
  system: (string | undefined)[]
  /** Where the settings start from. */
  settings: ModelSettings
  kind?: "generate"
}

export type Prepared = Pick<PreparedRequest, "system" | "settings" | "headers">

export function findAgent(agents: AgentInfo[], name: string | undefined): AgentInfo {
  const foundAgent = name === undefined ? agents[0] : agents.find((agent) => agent.name === name)
  if (foundAgent) return foundAgent
  const knownNames = agents.filter((agent) => !agent.hidden).map((agent) => agent.name)
  throw hostError(
    "agent-unknown",
    `There is no agent named ${JSON.stringify(name)}.`,
    `Use one of: ${knownNames.join(", ")}.`,
  )
}

export async function systemHook(host: Hooks, { message, model }: RequestDraft, system: string[]): Promise<string[]> {
  const [originalFirst] = system
  const input = systemTransformInput({ sessionID: message.sessionID, model })
  const [first = "", ...addedEntries] = (await host.trigger(SYSTEM_HOOK, input, { system: [...system] })).system
  // As in OpenCode, additions share one message, which keeps the first message cacheable.
  const entries = first === originalFirst ? [first, addedEntries.join("\n")] : [first, ...addedEntries]
  return entries.filter(Boolean).map((entry) => String(entry).toWellFormed())
}

export async function paramsHook(host: Hooks, draft: RequestDraft, settings: ModelSettings): Promise<ModelSettings> {
  const output = { ...settings } as HookOutput<"chat.params">
  const { temperature, topP, topK, maxOutputTokens, options } = await host.trigger(
    "chat.params",
    chatRequestInput(requestFacts(draft)),
    output,
  )
  return { temperature, topP, topK, maxOutputTokens, options }
}

/** Runs `chat.headers`, through which a dialect may also send the request to another `baseURL`. */
export async function routeHook(
  host: Hooks,
  draft: RequestDraft,
): Promise<Pick<PreparedRequest, "headers" | "redirect">> {
  const model = { ...draft.model, headers: { ...draft.model.headers, ...variantOf(draft).headers } }
  const input = { ...chatRequestInput(requestFacts({ ...draft, model })), ...(draft.kind && { kind: draft.kind }) }
  const output: HookOutput<"chat.headers"> & { baseURL?: string } = { headers: {} }
  const { headers, baseURL }: typeof output = await host.trigger("chat.headers", input, output)
  const redirect = baseURL && { from: configuredBaseURL(draft), to: baseURL }
  return { headers: { ...model.headers, ...headers }, ...(redirect && { redirect }) }
}

/** The system prompt and the settings, from the draft and through their hooks. */
export async function buildSystemAndSettings(host: Hooks, draft: RequestDraft): Promise<Omit<Prepared, "headers">> {
  const { agent, model, settings } = draft
  const variant = variantOf(draft).options
  return {
    system: await systemHook(host, draft, [draft.system.filter(Boolean).join("\n")]),
    settings: await paramsHook(host, draft, {
      temperature: (model.capabilities.temperature ? agent.temperature : undefined) ?? settings.temperature,
      topP: agent.topP ?? settings.topP,
      topK: settings.topK,
      maxOutputTokens: settings.maxOutputTokens ?? outputLimit(model),
      // A copy, or a hook that edits a nested option would edit the config.
      options: structuredClone({ ...settings.options, ...model.options, ...agent.options, ...variant }),
    }),
  }
}

/** Splits the request's variant into its headers and its options. */
function variantOf({ agent, message, model }: RequestDraft) {
  const { headers, ...options } = model.variants?.[message.model.variant ?? agent.variant ?? ""] ?? {}
  return { headers: headers as Record<string, string> | undefined, options }
}

export function requestFacts({ agent, message, model, provider }: RequestDraft): RequestFacts {
  return { sessionID: message.sessionID, agent: agent.name, model, provider, message }
}
