// Turns slash commands, and the prompts that plugins send through their client, into messages in pi's session.
import { randomUUID } from "node:crypto"
import { setTimeout as sleep } from "node:timers/promises"
import type { PromptInput, StoredMessage } from "opencode-plugin-host"
import type { Content } from "./api.ts"
import { errorToMessage } from "./interface.ts"
import type { ExtensionState } from "./state.ts"
import { contentToText, urlToContent } from "./messages.ts"

/** How long a run without an interface waits for event handlers, which may still send a prompt. */
const HANDLER_TIMEOUT_MS = 5000
/** A hook must not keep a turn going for ever. */
const MAX_CONTINUATIONS = 100

interface SentPrompt {
  agent: string | undefined
  text: string
  isDelivered: boolean
  resolve(): void
}

export function connectPrompts(state: ExtensionState): void {
  const { pi, host, context, ui, sessionID } = state
  let sentPrompts: SentPrompt[] = []
  let continuations = 0
  let onSent = () => {}

  async function prompt(id: string, input: PromptInput): Promise<StoredMessage> {
    if (id !== sessionID) throw new Error("pi has no subagents, so only its current session can be prompted.")
    const { content, agent } = readPrompt(state, input)
    if (content.length === 0) return placeholderMessage(state)
    if (input.noReply) {
      pi.sendMessage({ customType: "opencode", content, display: true }, { triggerTurn: false })
      return placeholderMessage(state)
    }
    if (!context.model || !context.modelRegistry.hasConfiguredAuth(context.model))
      throw new Error("pi has no model to answer with. Use /login or /model.")
    await new Promise<void>((resolve) => {
      sentPrompts.push({ agent, text: contentToText(content), isDelivered: false, resolve })
      pi.sendUserMessage(content, { deliverAs: "followUp" })
      onSent()
    })
    const [lastMessage] = host.sessions.newestFirst(sessionID)
    return lastMessage ?? placeholderMessage(state)
  }

  host.sessions.attach({
    sessions: { prompt },
    abort: (id) => id === sessionID && context.abort(),
    async summarize(id) {
      if (id !== sessionID) throw new Error("Only pi's current session can be summarised.")
      await new Promise<void>((onComplete, onError) => context.compact({ onComplete, onError }))
    },
  })

  pi.on("message_end", ({ message }) => {
    if (message.role !== "user") return
    const deliveredPrompt = sentPrompts.find(
      ({ text, isDelivered }) => !isDelivered && contentToText(message.content).includes(text),
    )
    if (!deliveredPrompt) return
    deliveredPrompt.isDelivered = true
    state.agent = deliveredPrompt.agent
  })

  pi.on("agent_before_settle", async ({ outcome, entries }) => {
    if (outcome !== "completed" || continuations >= MAX_CONTINUATIONS) return undefined
    const texts = await host.beforeTurnEnd(sessionID, { continuations })
    if (texts.length === 0) return undefined
    continuations++
    const message = { type: "custom_message", customType: "opencode", content: texts.join("\n\n"), display: true }
    return { entries: [...entries, message], continue: true }
  })

  pi.on("agent_settled", async () => {
    continuations = 0
    state.agent = undefined
    // A prompt that was not delivered by now was dropped by an abort.
    for (const { resolve } of sentPrompts) resolve()
    sentPrompts = []
    if (context.hasUI) return
    // pi exits after this event, unless a prompt arrives during it.
    const timer = new AbortController()
    const nextPrompt = new Promise<void>((resolve) => (onSent = resolve))
    await Promise.race([host.settled(), nextPrompt, sleep(HANDLER_TIMEOUT_MS, undefined, { signal: timer.signal })])
    timer.abort()
  })

  const existingCommands = new Set(pi.getCommands().map(({ name }) => name))
  for (const { name, description } of host.commands()) {
    pi.registerCommand(existingCommands.has(name) ? `opencode:${name}` : name, {
      description,
      async handler(typedArguments) {
        const finished = host.sessions
          .command(sessionID, { command: name, arguments: typedArguments })
          .catch((error: unknown) => ui.notify(`/${name}: ${errorToMessage(error)}`, "error"))
        // Without an interface, pi exits when the handler returns.
        if (!context.hasUI) await finished
      },
    })
  }
}

/** Shows the parts that are meant for the user alone. A subtask runs in the session itself, under its agent's rules. */
function readPrompt({ ui }: ExtensionState, input: PromptInput): { content: Content[]; agent: string | undefined } {
  const content: Content[] = []
  let { agent } = input
  for (const part of input.parts) {
    if (part.type === "text" && part.ignored) ui.notify(part.text)
    else if (part.type === "text") content.push({ type: "text", text: part.text })
    else if (part.type === "file") content.push(urlToContent(part.url))
    else if (part.type === "subtask") {
      ui.warnOnce(`pi has no subagents, so "${part.agent}" works in this session.`)
      content.push({ type: "text", text: part.prompt })
      agent = part.agent
    }
  }
  const isBlank = content.every(({ type }) => type === "text") && contentToText(content).trim() === ""
  return { content: isBlank ? [] : content, agent }
}

/** The result of a prompt that the model does not answer. The real message is stored with pi's next request. */
function placeholderMessage({ host, context, sessionID }: ExtensionState): StoredMessage {
  const model = { providerID: context.model?.provider ?? "unknown", modelID: context.model?.id ?? "unknown" }
  const agent = host.agents()[0]?.name ?? "build"
  return {
    info: { id: `msg_${randomUUID()}`, sessionID, role: "user", time: { created: Date.now() }, agent, model },
    parts: [],
  }
}
