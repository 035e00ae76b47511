// Runs one turn: stores the user message after `chat.message`, and then stores the responder's answer as the reply.
import type {
  AgentInfo,
  Answer,
  AssistantMessage,
  Config,
  Part,
  PromptInput,
  Responder,
  StoredMessage,
  UserMessage,
} from "../../index.js"
import { checkShape } from "../diagnostics/refusal.ts"
import type { Trigger } from "../hooks/chains.ts"
import { withSignal } from "../hooks/signals.ts"
import type { Layout } from "../native/generated/data.ts"
import type { Policy } from "../native/policy.ts"
import type { Emit } from "../formats/events.ts"
import { checkTextFiles } from "../formats/files.ts"
import { createId } from "../formats/id.ts"
import {
  completed,
  findFirst,
  type ModelName,
  parseModel,
  replyTo,
  UNKNOWN_MODEL,
  userMessage,
} from "../formats/messages.ts"
import { chatMessageInput } from "../hooks/inputs.ts"
import { runAbortable } from "./abortable.ts"
import { toMessageError } from "./errors.ts"
import type { Ticket } from "./runner.ts"
import type { Store } from "./store.ts"

export interface TurnDeps {
  layout: Layout
  emit: Emit
  trigger: Trigger
  /** Returns the config and policy that are loaded now. */
  current(): { config: Config; policy: Policy }
  /** Replaces the parts that name MCP resources with their contents. */
  readResources(parts: PromptInput["parts"], signal?: AbortSignal): Promise<PromptInput["parts"]>
}

/** The last change to a user message before it is stored. */
export type Amend = (message: StoredMessage<UserMessage>) => StoredMessage<UserMessage>

/** Asking the core for every rule of every agent costs more than storing a message. */
const agentsByPolicy = new WeakMap<Policy, AgentInfo[]>()

/** The list is shared, so it must not be changed. */
export function cachedAgents(policy: Policy): AgentInfo[] {
  const agents = agentsByPolicy.get(policy) ?? policy.agents()
  agentsByPolicy.set(policy, agents)
  return agents
}

export function checkPrompt(input: PromptInput): void {
  checkShape("A prompt", input, {
    parts: "array",
    messageID: "string?",
    agent: "string?",
    model: "object?",
    noReply: "boolean?",
    system: "string?",
    tools: "object?",
  })
  if (input.model) checkShape("A prompt's model", input.model, { providerID: "string", modelID: "string" })
  for (const part of input.parts)
    checkShape("A prompt's part", part, {
      type: "string",
      id: "string?",
      text: part?.type === "text" ? "string" : "string?",
    })
}

/** Makes the user message, lets the plugins change it, and stores it. */
export async function receive(
  { current, trigger, readResources }: TurnDeps,
  store: Store,
  sessionID: string,
  input: PromptInput,
  ticket?: Ticket,
  amend: Amend = checkTextFiles,
): Promise<StoredMessage<UserMessage>> {
  const { config, policy } = current()
  const agents = cachedAgents(policy)
  const agent = input.agent ?? store.get(sessionID)?.agent ?? agents[0]?.name ?? "build"
  const settings = agents.find(({ name }) => name === agent)
  const model =
    input.model ?? settings?.model ?? lastModel(store, sessionID) ?? parseModel(config.model) ?? UNKNOWN_MODEL
  const variant = input.variant ?? (model === settings?.model ? settings.variant : undefined)
  const messageID = input.messageID ?? createId("msg")
  const draft: UserMessage = {
    ...userMessage(sessionID, agent, { ...model, ...(variant && { variant }) }),
    id: messageID,
    ...(input.system && { system: input.system }),
    ...(input.tools && { tools: input.tools }),
    ...(input.format && { format: input.format }),
  }
  const withIDs = (part: { id?: string }): Part =>
    ({ ...part, id: part.id ?? createId("prt"), sessionID, messageID }) as Part

  const hasResources = input.parts.some((part) => part.type === "file" && part.source?.type === "resource")
  const parts = hasResources ? await readResources(input.parts, ticket?.abort) : input.parts
  const output = { message: draft, parts: parts.map(withIDs) }
  const agentBeforeHooks = store.get(sessionID)?.agent
  await trigger(
    "chat.message",
    withSignal(chatMessageInput({ sessionID, agent, model, messageID: input.messageID, variant }), ticket?.abort),
    output,
  )
  // A hook may name the agent by switching the session's agent.
  const agentAfterHooks = store.get(sessionID)?.agent
  if (agentAfterHooks && agentAfterHooks !== agentBeforeHooks) output.message.agent = agentAfterHooks
  const message = amend({ info: { ...output.message, id: messageID, sessionID }, parts: output.parts.map(withIDs) })
  if (store.get(sessionID) && !ticket?.isSessionRemoved) {
    if (ticket) ticket.promptID = messageID
    store.putMessage(message.info)
    for (const part of message.parts) store.putPart(part)
  }
  return message
}

function lastModel(store: Store, sessionID: string): ModelName | undefined {
  const lastMessage = findFirst(store.newestFirst(sessionID), ({ info }) => info.role === "user")?.info as
    | UserMessage
    | undefined
  if (lastMessage?.model) return { providerID: lastMessage.model.providerID, modelID: lastMessage.model.modelID }
  const sessionModel = store.get(sessionID)?.model
  return sessionModel && { providerID: sessionModel.providerID, modelID: sessionModel.id }
}

/** Gives the turn's last assistant message. A failure is written into it, not thrown. */
export async function runTurn(
  { layout, emit }: TurnDeps,
  store: Store,
  message: StoredMessage<UserMessage>,
  respond: Responder,
  ticket: Ticket,
): Promise<StoredMessage> {
  const { sessionID, agent } = message.info
  const { abort } = ticket
  const reply = replyTo(message.info, layout)
  ticket.markBusy()
  if (!ticket.isSessionRemoved) store.putMessage(reply)

  let outcome: Partial<AssistantMessage>
  try {
    abort.throwIfAborted()
    const model = { providerID: reply.providerID, modelID: reply.modelID }
    const turn = { sessionID, agent, model, text: promptText(message.parts), message, reply, abort }
    const answer = await runAbortable(store, sessionID, ticket, () => respond(turn))
    outcome = addAnswer(store, reply, answer ?? {})
  } catch (thrown) {
    outcome = { error: toMessageError(thrown, abort) }
  }

  const lastMessage = findFirst(
    store.newestFirst(sessionID),
    ({ info }) => info.role === "assistant" && info.parentID === message.info.id,
  )
  const info = completed({ ...((lastMessage?.info as AssistantMessage | undefined) ?? reply), ...outcome })
  if (!info.error) info.finish ??= "stop"
  if (!ticket.isSessionRemoved) {
    store.putMessage(info)
    if (outcome.error) emit({ type: "session.error", properties: { sessionID, error: outcome.error } })
  }
  return { info, parts: lastMessage?.parts ?? [] }
}

/** Stores the answer's parts, and returns its other fields, which belong on the message. */
function addAnswer(store: Store, reply: AssistantMessage, answer: Answer): Partial<AssistantMessage> {
  const { text, parts = [], ...usage }: Exclude<Answer, string> = typeof answer === "string" ? { text: answer } : answer
  const ids = { sessionID: reply.sessionID, messageID: reply.id }
  for (const part of parts) store.putPart({ ...part, ...ids })
  if (text !== undefined)
    store.putPart({ type: "text", text, time: { start: reply.time.created, end: Date.now() }, ...ids })
  return Object.fromEntries(Object.entries(usage).filter(([, value]) => value !== undefined))
}

function promptText(parts: Part[]): string {
  return parts
    .flatMap((part) => {
      if (part.type === "subtask") return [part.prompt]
      return part.type === "text" && !part.ignored ? [part.text] : []
    })
    .join("\n")
}
