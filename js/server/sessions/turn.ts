// One turn: a user message goes in through `chat.message`, and a responder's answer comes out as the reply.
import type {
  Answer,
  AssistantMessage,
  Part,
  PromptInput,
  Responder,
  StoredMessage,
  Turn,
  UserMessage,
} from "../../../index.js"
import type { Core } from "../../core.ts"
import { createId } from "../../id.ts"
import { checkShape, messageOf } from "../refusal.ts"
import type { Store } from "./store.ts"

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

/** Reads "provider/model". The model's id may have slashes of its own. */
export function parseModel(name: string | undefined): Turn["model"] | undefined {
  if (!name) return undefined
  const [providerID = "", ...rest] = name.split("/")
  return { providerID, modelID: rest.join("/") }
}

/** Makes the user message, lets the plugins change it, and stores it. */
export async function receive(
  { host }: Core,
  store: Store,
  sessionID: string,
  input: PromptInput,
): Promise<StoredMessage<UserMessage>> {
  const agents = host.agents()
  const agent = input.agent ?? store.get(sessionID)?.agent ?? agents[0]?.name ?? "build"
  const settings = agents.find(({ name }) => name === agent)
  const model = input.model ??
    settings?.model ??
    lastModel(store, sessionID) ??
    parseModel(host.config.model) ?? { providerID: "unknown", modelID: "unknown" }
  const variant = input.variant ?? (model === settings?.model ? settings.variant : undefined)
  const messageID = input.messageID ?? createId("msg")
  const draft: UserMessage = {
    id: messageID,
    sessionID,
    role: "user",
    time: { created: Date.now() },
    agent,
    model: { ...model, ...(variant && { variant }) },
    ...(input.system && { system: input.system }),
    ...(input.tools && { tools: input.tools }),
    ...(input.format && { format: input.format }),
  }
  const place = (part: { id?: string }): Part =>
    ({ ...part, id: part.id ?? createId("prt"), sessionID, messageID }) as Part

  const output = { message: draft, parts: input.parts.map(place) }
  await host.trigger(
    "chat.message",
    { sessionID, agent, model: { ...model }, messageID: input.messageID, variant },
    output as never,
  )
  const message = { info: { ...output.message, id: messageID, sessionID }, parts: output.parts.map(place) }
  if (store.get(sessionID)) {
    store.putMessage(message.info)
    for (const part of message.parts) store.putPart(part)
  }
  return message
}

function lastModel(store: Store, sessionID: string): Turn["model"] | undefined {
  const last = store.messages(sessionID).findLast(({ info }) => info.role === "user")?.info as UserMessage | undefined
  if (last?.model) return { providerID: last.model.providerID, modelID: last.model.modelID }
  const chosen = store.get(sessionID)?.model
  return chosen && { providerID: chosen.providerID, modelID: chosen.id }
}

/** Gives the turn's last assistant message. A failure is written into it, not thrown. */
export async function runTurn(
  core: Core,
  store: Store,
  message: StoredMessage<UserMessage>,
  respond: Responder,
  abort: AbortSignal,
): Promise<StoredMessage> {
  const { sessionID, agent } = message.info
  const reply = emptyReply(core, message.info)
  // Writing to a session that was removed meanwhile would bring it back.
  const present = (): boolean => store.get(sessionID) !== undefined
  if (present()) {
    store.setStatus(sessionID, { type: "busy" })
    store.putMessage(reply)
  }

  let outcome: Partial<AssistantMessage>
  try {
    const model = { providerID: reply.providerID, modelID: reply.modelID }
    const answer = await untilAborted(abort, async () =>
      respond({ sessionID, agent, model, text: textOf(message.parts), message, reply, abort }),
    )
    outcome = addAnswer(store, reply, answer ?? {})
  } catch (thrown) {
    outcome = {
      error: abort.aborted
        ? { name: "MessageAbortedError", data: { message: "The turn was aborted." } }
        : errorOf(thrown),
    }
  }

  const last = store
    .messages(sessionID)
    .findLast(({ info }) => info.role === "assistant" && info.parentID === message.info.id)
  const info = { ...((last?.info as AssistantMessage | undefined) ?? reply), ...outcome }
  info.time = { ...info.time, completed: info.time.completed ?? Date.now() }
  if (!info.error) info.finish ??= "stop"
  if (present()) {
    store.putMessage(info)
    if (outcome.error) core.host.emit({ type: "session.error", properties: { sessionID, error: outcome.error } })
  }
  return { info, parts: last?.parts ?? [] }
}

/** Plugins that retry or switch models read a provider's failure in this form. */
function errorOf(thrown: unknown): AssistantMessage["error"] {
  const message = messageOf(thrown)
  const { statusCode, isRetryable = false, responseHeaders, responseBody, url } = Object(thrown)
  if (typeof statusCode !== "number") return { name: "UnknownError", data: { message } }
  return {
    name: "APIError",
    data: { message, statusCode, isRetryable, responseHeaders, responseBody, metadata: url && { url } },
  }
}

function emptyReply({ layout }: Core, { id, sessionID, agent, model }: UserMessage): AssistantMessage {
  return {
    id: createId("msg"),
    sessionID,
    role: "assistant",
    parentID: id,
    time: { created: Date.now() },
    ...model,
    agent,
    mode: agent,
    path: { cwd: layout.directory, root: layout.worktree },
    cost: 0,
    tokens: { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } },
  }
}

/** Stores the answer's parts, and gives the rest of it. */
function addAnswer(store: Store, reply: AssistantMessage, answer: Answer): Partial<AssistantMessage> {
  const { text, parts = [], ...usage }: Exclude<Answer, string> = typeof answer === "string" ? { text: answer } : answer
  const place = { sessionID: reply.sessionID, messageID: reply.id }
  for (const part of parts) store.putPart({ ...part, ...place })
  if (text !== undefined)
    store.putPart({ type: "text", text, time: { start: reply.time.created, end: Date.now() }, ...place })
  return Object.fromEntries(Object.entries(usage).filter(([, value]) => value !== undefined))
}

function textOf(parts: Part[]): string {
  return parts
    .flatMap((part) =>
      part.type === "text" && !part.ignored ? [part.text] : part.type === "subtask" ? [part.prompt] : [],
    )
    .join("\n")
}

/** A responder that ignores its signal must not hold the session. */
function untilAborted<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted()
    signal.addEventListener("abort", () => reject(signal.reason), { once: true })
    work().then(resolve, reject)
  })
}
