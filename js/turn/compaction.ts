// Compaction: the model summarises a session, and later requests start from that summary.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { AgentInfo, Host, ModelMessage } from "../../index.js"
import { hostError } from "../diagnostics/error.ts"
import { resultToText } from "../formats/drafts.ts"
import { completed, messageText, userMessage } from "../formats/messages.ts"
import { userText } from "../formats/model-messages.ts"
import { autocontinueInput, compactingInput } from "../hooks/inputs.ts"
import { describeModel, outputLimit } from "../providers/describe.ts"
import { runContextHook, draftToScope, withIds } from "../requests/context.ts"
import { isCompaction, isSummary, liveMessages, transformMessages } from "../requests/history.ts"
import { findAgent, routeHook, buildSystemAndSettings } from "../requests/hooks.ts"
import { toMessageError } from "../sessions/errors.ts"
import { toText } from "../tools/result.ts"
import { modelForRequest } from "./model.ts"
import { isTooLong } from "./send.ts"
import { newReply, runStep, type Step, type StepRequest } from "./step.ts"
import type { Model, TurnContext, TurnServices } from "./types.ts"

const SYSTEM = "You write summaries of conversations between a user and an agent. Reply with the summary alone."
const PROMPT = `Summarise the conversation below for an agent that will take over and see nothing else. Cover the goal, \
the user's constraints, what is done, what is under way and what comes next. Keep paths, names, commands and errors exact.`
const CONTINUE = "The conversation was summarised. Go on with what is left to do, or ask if that is unclear."

/** How much of a tool result or a repeated prompt is kept, so that the request fits where the session no longer does. */
const KEPT_CHARACTERS = 2000
/** If a transcript this short is still refused, shortening it further will not help. */
const SHORTEST_TRANSCRIPT = 2000

export interface CompactionOptions {
  /** Whether the turn continues after the compaction. */
  auto: boolean
  /** The provider refused the last request as too long. */
  overflow?: boolean
  /** A prompt that is sent again after the summary. */
  repeat?: string
}

export function mayCompact(host: Host): boolean {
  return (host.config as Sdk.Config).compaction?.auto ?? true
}

/** Whether the next request would leave no room for an answer. */
export function isFull(host: Host, { tokens }: Sdk.AssistantMessage, chosen: Model): boolean {
  const { model } = describeModel(host.config, chosen)
  const { context, input } = model.limit
  const { reserved, buffer }: { reserved?: number; buffer?: number | string } =
    (host.config as Sdk.Config).compaction ?? {}
  // Some models may fill their whole context with output, which must not leave the prompt with nothing.
  const output = Math.min(outputLimit(model) ?? 0, context / 2)
  const usable =
    belowBuffer(model.limit, buffer) ?? (input ? input - (reserved ?? Math.min(output, 20_000)) : context - output)
  const used = tokens.total ?? tokens.input + tokens.output + tokens.reasoning + tokens.cache.read + tokens.cache.write
  return mayCompact(host) && context > 0 && used >= usable
}

/** `buffer` is a number of tokens or a percentage. As in OpenCode, one that fills the window is ignored. */
function belowBuffer({ context, input }: Sdk.Model["limit"], buffer: number | string | undefined): number | undefined {
  const window = Math.min(context, input || context)
  const tokens = typeof buffer === "string" ? Math.round((window * Number.parseFloat(buffer)) / 100) : buffer
  return tokens !== undefined && tokens < window ? window - tokens : undefined
}

/** A project may have turned the built-in agent off. */
export function backgroundAgent(services: TurnServices, name: string): AgentInfo {
  const agents = services.agents()
  return agents.find((agent) => agent.name === name) ?? { ...findAgent(agents, undefined), name, prompt: undefined }
}

/** `after` is the user message whose agent and model go on. An automatic compaction may give the next one to answer. */
export async function compact(
  turn: TurnContext,
  after: Sdk.UserMessage,
  options: CompactionOptions,
): Promise<{ summary: string; next?: Sdk.UserMessage }> {
  const { sessionID, signal } = turn
  const { host, sessions } = turn.services
  const { auto, overflow = false } = options
  const history = liveMessages(sessions, sessionID)
  const message = userMessage(sessionID, after.agent, after.model)
  sessions.putMessage(message)
  sessions.putPart({ sessionID, messageID: message.id, type: "compaction", auto, ...(auto && { overflow }) })
  sessions.setStatus(sessionID, { type: "busy" })

  const asked = await host.trigger("experimental.session.compacting", compactingInput(sessionID), {
    context: [],
    prompt: undefined,
  })
  const recent = history.filter((each) => !isSummary(each) && !isCompaction(each))
  const earlier = history.filter(isSummary).map((each) => `[Summary of what came before]: ${messageText(each)}`)
  const transformed = await transformMessages(host, recent)

  const agent = backgroundAgent(turn.services, "compaction")
  const selected = await turn.driver.findModel(agent.model ?? after.model)
  const model = await modelForRequest(turn, selected, agent.name, "compaction")
  const reply = { ...newReply(turn, message, agent.name, model), summary: true }
  signal.throwIfAborted()
  sessions.putMessage(reply)
  let summary: string
  try {
    // A hook on the whole request expects the instructions and the tools. The summary itself needs neither.
    const isHooked = turn.services.isHooked("compaction.transform")
    const system = [agent.prompt ?? SYSTEM, ...(isHooked ? await turn.services.instructions() : [])]
    const tools = isHooked ? await host.tools({ agent: after.agent, forModel: true }) : []
    const draft = { ...describeModel(host.config, model), agent, message, system, settings: model.settings }
    const originalBody = {
      ...(await buildSystemAndSettings(host, draft)),
      messages: withIds(transformed, model),
      tools,
    }
    const scope = { ...draftToScope(draft), agent: after.agent }
    const body = await runContextHook(host.trigger, "compaction.transform", scope, originalBody)
    let written: Step
    if (body.summary === undefined) {
      const content = { ...body, agent: agent.name, tools: [], ...(await routeHook(host, draft)) }
      const instructions = asked.prompt ?? [PROMPT, ...asked.context].join("\n\n")
      const transcript = [...earlier, ...body.messages.flatMap((each) => transcribe(each, options.repeat))].join("\n\n")
      written = await summarize(
        turn,
        { model, reply, content, kind: "compaction", toolChoice: "none" },
        instructions,
        transcript,
      )
    } else {
      const part = sessions.putPart({ sessionID, messageID: reply.id, type: "text", text: body.summary })
      written = { info: completed({ ...reply, finish: "stop" }), parts: [part] }
    }
    summary = messageText(written)
    if (summary.trim() === "") {
      const help = "Try again, or give the `compaction` agent another model."
      throw hostError("compaction-empty", "The model gave an empty summary, so the session is as it was.", help)
    }
    sessions.putMessage(written.info)
  } catch (thrown) {
    if (!signal.aborted) sessions.putMessage(completed({ ...reply, error: toMessageError(thrown) }))
    throw thrown
  }

  const next = auto ? await promptToContinue(turn, message, after, options) : undefined
  host.emit({ type: "session.compacted", properties: { sessionID } })
  return { summary, next }
}

/** While the provider finds the transcript too long, half of it is left out. Its start and its end matter most. */
async function summarize(
  turn: TurnContext,
  step: StepRequest,
  instructions: string,
  transcript: string,
): Promise<Step> {
  for (let length = transcript.length; ; length = Math.floor(length / 2)) {
    const head = Math.floor(length / 4)
    const excerpt =
      length === transcript.length
        ? transcript
        : `${transcript.slice(0, head)}\n\n[A part of the conversation is left out.]\n\n${transcript.slice(head - length)}`
    const messages = [userText(`${instructions}\n\nThe conversation:\n\n${excerpt}`.toWellFormed())]
    try {
      return await runStep(turn, { ...step, content: { ...step.content, messages } })
    } catch (error) {
      if (!isTooLong(error) || length <= SHORTEST_TRANSCRIPT) throw error
    }
  }
}

async function promptToContinue(
  turn: TurnContext,
  message: Sdk.UserMessage,
  after: Sdk.UserMessage,
  { overflow, repeat }: CompactionOptions,
): Promise<Sdk.UserMessage | undefined> {
  const { host } = turn.services
  const described = describeModel(host.config, await turn.driver.findModel(message.model))
  const input = autocontinueInput({ ...described, sessionID: turn.sessionID, agent: message.agent, message }, overflow)
  const { enabled } = await host.trigger("experimental.compaction.autocontinue", input, { enabled: true })
  if (!enabled) return undefined
  turn.signal.throwIfAborted()
  return addSyntheticPrompt(turn, after, [repeat || CONTINUE], { compaction_continue: true })
}

/** Stores a user message that no person wrote. It keeps the system text of `after`, and its limits on tools. */
export function addSyntheticPrompt(
  { services: { sessions }, sessionID }: TurnContext,
  after: Sdk.UserMessage,
  texts: string[],
  metadata?: Record<string, unknown>,
): Sdk.UserMessage {
  const message = { ...after, ...userMessage(sessionID, after.agent, after.model) }
  const time = { start: Date.now(), end: Date.now() }
  sessions.putMessage(message)
  for (const text of texts)
    sessions.putPart({
      sessionID,
      messageID: message.id,
      type: "text",
      text,
      synthetic: true,
      ...(metadata && { metadata }),
      time,
    })
  return message
}

function transcribe({ role, content }: ModelMessage, repeat: string | undefined): string[] {
  return content.flatMap((part) => {
    if (part.type === "text")
      return [role === "user" ? `[User]: ${withRepeatCut(part.text, repeat)}` : `[Assistant]: ${part.text}`]
    if (part.type === "media") return [`[Attached ${part.media.source.mediaType}]: ${part.filename ?? "a file"}`]
    if (part.type === "tool-call") return [`[Tool call]: ${part.name}(${toText(part.input)})`]
    if (part.type !== "tool-result") return []
    return [`[Result of ${part.name}]: ${cut(resultToText(part.result))}`]
  })
}

/** The prompt that follows the summary may be the very text that is too long, and the summary needs only its start. */
function withRepeatCut(text: string, repeat: string | undefined): string {
  if (repeat === undefined || repeat.length <= KEPT_CHARACTERS || text.length <= KEPT_CHARACTERS) return text
  // The text may be one of the prompt's parts, or a hook may have added to it.
  return repeat.includes(text) ? cut(text) : text.replaceAll(repeat, () => cut(repeat))
}

function cut(text: string): string {
  return text.length > KEPT_CHARACTERS ? `${text.slice(0, KEPT_CHARACTERS)} [cut]` : text
}
