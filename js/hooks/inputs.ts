// Builds the first argument of each hook, so that a plugin sees the same shape whichever integration fires it.
//
// The published hook types describe an older SDK. These builders return the shapes that OpenCode really passes.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { HookInput, HookName, UserMessage } from "../../index.js"
import type { ModelName } from "../formats/messages.ts"
import type { RequestScope } from "../formats/request-context.ts"

export { askHookInput as permissionAskInput } from "../formats/permission-request.ts"

/** What is known about a model request before its hooks run. */
export interface RequestFacts {
  sessionID: string
  /** The name of the OpenCode agent, such as `build`. */
  agent: string
  model: Sdk.Model
  provider: Sdk.Provider
  /** The user message that the request answers. */
  message: UserMessage
}

export interface ToolCallInput {
  tool: string
  sessionID: string
  callID: string
}

/** The one place where the real shapes are given the published types. */
function asPublished<Name extends HookName>(input: object): HookInput<Name> {
  return input as HookInput<Name>
}

export function chatMessageInput(prompt: {
  sessionID: string
  agent?: string
  model?: ModelName
  messageID?: string
  variant?: string
}): HookInput<"chat.message"> {
  const { sessionID, agent, model, messageID, variant } = prompt
  return { sessionID, agent, model: model && { ...model }, messageID, variant }
}

/** For `chat.params` and `chat.headers`. */
export function chatRequestInput(request: RequestFacts): HookInput<"chat.params"> {
  const { sessionID, agent, model, provider, message } = request
  return asPublished<"chat.params">({ sessionID, agent, model, provider, message })
}

export function systemTransformInput(request: {
  sessionID: string
  model: Sdk.Model | HookInput<"chat.params">["model"]
}): HookInput<"experimental.chat.system.transform"> {
  return asPublished<"experimental.chat.system.transform">({ sessionID: request.sessionID, model: request.model })
}

/** For `request.transform` and `compaction.transform`. */
export function requestScopeInput(request: Pick<RequestFacts, "sessionID" | "agent" | "model">): RequestScope {
  const { sessionID, agent, model } = request
  return { sessionID, agent, model: { id: model.id, providerID: model.providerID } }
}

export function compactingInput(sessionID: string): HookInput<"experimental.session.compacting"> {
  return { sessionID }
}

/** `overflow` is true if the provider refused the request as too long. */
export function autocontinueInput(
  request: RequestFacts,
  overflow = false,
): HookInput<"experimental.compaction.autocontinue"> {
  const { sessionID, agent, model, provider: info, message } = request
  const provider = { source: info.source, info, options: info.options }
  return asPublished<"experimental.compaction.autocontinue">({ sessionID, agent, model, provider, message, overflow })
}

export function smallModelInput(provider: Sdk.Provider): HookInput<"experimental.provider.small_model"> {
  return asPublished<"experimental.provider.small_model">({ provider })
}

export function textCompleteInput(
  reply: { sessionID: string; messageID: string },
  partID: string,
): HookInput<"experimental.text.complete"> {
  return { sessionID: reply.sessionID, messageID: reply.messageID, partID }
}

export function commandInput(
  command: string,
  sessionID: string,
  typedArguments: string,
): HookInput<"command.execute.before"> {
  return { command, sessionID, arguments: typedArguments }
}

export function toolDefinitionInput(toolID: string): HookInput<"tool.definition"> {
  return { toolID }
}

export function toolBeforeInput({ tool, sessionID, callID }: ToolCallInput): HookInput<"tool.execute.before"> {
  return { tool, sessionID, callID }
}

/** For `tool.execute.after` and `tool.execute.failed`. */
export function toolAfterInput(call: ToolCallInput, args: unknown): HookInput<"tool.execute.after"> {
  return { ...call, args }
}

/** `call` is absent for a shell that belongs to no tool call. */
export function shellEnvInput(cwd: string, call?: { sessionID?: string; callID?: string }): HookInput<"shell.env"> {
  return call ? { cwd, sessionID: call.sessionID, callID: call.callID } : { cwd }
}
