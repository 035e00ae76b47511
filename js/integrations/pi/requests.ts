// Runs each of pi's model requests through `prepareRequest`, and hands the host the reply.
import type { ModelRequest, PreparedRequest } from "opencode-plugin-host"
import type { AssistantMessage, Context, Message, Model, SystemMessage, ToolDeclaration } from "./api.ts"
import { errorToMessage } from "./interface.ts"
import type { ExtensionState } from "./state.ts"
import { Converter, isFailed, contentToText } from "./messages.ts"
import { applySettings } from "./payload.ts"
import { recordRefusal, withoutRefused } from "./session.ts"
import type { Tools } from "./tools.ts"

const FINISH_REASONS: Record<string, string> = { toolUse: "tool-calls" }

export function describeModel({ provider, id, contextWindow, maxTokens }: Model): ModelRequest["model"] {
  return { providerID: provider, modelID: id, limit: { context: contextWindow, output: maxTokens } }
}

export function connectRequests(state: ExtensionState, tools: Tools): void {
  const { pi, sdk, host, ui, sessionID } = state
  let activeRequest: PreparedRequest | undefined
  /** pi may try a failed request again, so the failure counts only once the run has ended. */
  let lastFailure: { request: PreparedRequest; error: Error } | undefined
  /** The user's messages that no request has carried yet. */
  let newPrompts: Message[] = []

  const lastPromptID = () => host.sessions.messages(sessionID).findLast(({ info }) => info.role === "user")?.info.id

  // pi and the host read some of the same instruction and skill files. pi's copies are dropped, because the permission
  // rules apply only to the host's.
  pi.on("before_agent_start", async ({ systemPromptOptions: options }) => {
    await tools.register()
    const instructions = await host.instructions()
    const skills = new Set(host.skills().map(({ name }) => name))
    const isRepeated = (text: string) => instructions.some((entry) => entry.includes(text.trim()))
    options.contextFiles = options.contextFiles.filter(({ content }) => !isRepeated(content))
    options.skills = options.skills.filter(({ name }) => !skills.has(name))
  })

  pi.on("context_with_system", async ({ messages }, context) => {
    const prompts = newPrompts
    const previousPromptID = lastPromptID()
    newPrompts = []
    lastFailure = undefined
    try {
      const model = context.model!
      const converter = new Converter(sdk, tools.hostTools())
      const { text, declared } = readSystemMessages(messages)
      tools.announce(declared)
      activeRequest = await host.prepareRequest({
        sessionID,
        agent: state.agent,
        model: describeModel(model),
        system: [text],
        messages: converter.toHost(withoutRefused(state, messages)),
        settings: { maxOutputTokens: model.maxTokens },
        signal: context.signal,
      })
      const system = {
        ...systemMessage(activeRequest.system.join("\n\n")),
        toolsAdded: tools.offered(declared, activeRequest.tools),
      }
      return { messages: [system, ...converter.toPi(activeRequest.messages, model)] }
    } catch (error) {
      // pi would ignore a throw, and send the history that the hooks have not seen.
      activeRequest = undefined
      if (!context.signal?.aborted) {
        ui.notify(`The request was not sent: ${errorToMessage(error)}`, "error")
        // If the host stored no new prompt, a hook has refused it.
        if (lastPromptID() === previousPromptID) recordRefusal(state, prompts)
      }
      return withholdRequest(context)
    }
  })

  pi.on("before_provider_headers", ({ headers }) => {
    Object.assign(headers, activeRequest?.headers)
  })

  pi.on("before_provider_request", ({ payload }, { model }) => {
    if (!activeRequest || !model) return
    for (const name of applySettings(payload, model, activeRequest.settings))
      ui.warnOnce(`pi cannot pass "${name}", from a chat.params hook or the config, to the API ${model.api}.`)
  })

  pi.on("message_update", ({ assistantMessageEvent: { type, delta = "" } }) => {
    if (type === "text_delta") activeRequest?.delta("text", delta)
    if (type === "thinking_delta") activeRequest?.delta("reasoning", delta)
  })

  pi.on("message_end", async ({ message }) => {
    if (message.role === "user") newPrompts.push(message)
    if (message.role !== "assistant" || !activeRequest) return undefined
    const request = activeRequest
    activeRequest = undefined
    if (isFailed(message)) {
      const name = message.stopReason === "aborted" ? "AbortError" : "Error"
      lastFailure = { request, error: Object.assign(new Error(message.errorMessage ?? message.stopReason), { name }) }
      return undefined
    }
    try {
      const converter = new Converter(sdk, tools.hostTools())
      const { content } = await request.finish(converter.toHost([message])[0]!, messageToUsage(message))
      const texts = converter.toBlocks(content).filter(({ type }) => type === "text")
      const edited = message.content.flatMap((block) => (block.type === "text" ? (texts.shift() ?? []) : block))
      return { message: { ...message, content: edited } }
    } catch (error) {
      return { message: { ...message, content: [], stopReason: "error", errorMessage: errorToMessage(error) } }
    }
  })

  pi.on("agent_settled", async () => {
    await lastFailure?.request.fail(lastFailure.error)
    lastFailure = undefined
    // A run may also end after a tool call, as on an abort.
    if (host.sessions.status(sessionID).type !== "idle") host.sessions.setStatus(sessionID, { type: "idle" })
  })
}

/** The answer to `context_with_system` that stops a request. It has no history, in case pi goes on despite the abort. */
export function withholdRequest(context: Context): { messages: Message[] } {
  context.abort()
  return { messages: [systemMessage("")] }
}

function systemMessage(content: string): SystemMessage {
  return { role: "system", content, timestamp: 0 }
}

/** Returns the current system prompt and tools, which pi records as a series of changes. */
function readSystemMessages(messages: Message[]): { text: string; declared: ToolDeclaration[] } {
  const texts: string[] = []
  const sections: Record<string, string | null> = {}
  const tools = new Map<string, ToolDeclaration>()
  for (const message of messages) {
    if (message.role !== "system") continue
    texts.push(contentToText(message.content))
    Object.assign(sections, message.sections)
    for (const { name } of message.toolsRemoved ?? []) tools.delete(name)
    for (const tool of message.toolsAdded ?? []) tools.set(tool.name, tool)
  }
  return { text: [...texts, ...Object.values(sections)].filter(Boolean).join("\n\n"), declared: [...tools.values()] }
}

function messageToUsage({ usage, stopReason }: AssistantMessage): Parameters<PreparedRequest["finish"]>[1] {
  const { input, output, reasoning = 0, cacheRead, cacheWrite, totalTokens } = usage
  const cache = { read: cacheRead, write: cacheWrite }
  return {
    finish: FINISH_REASONS[stopReason] ?? stopReason,
    tokens: { total: totalTokens, input, output: output - reasoning, reasoning, cache },
  }
}
