// Gives a new session a title, from its first prompt.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { StoredMessage } from "../../index.js"
import { describeThrown } from "../diagnostics/error.ts"
import { parseModel } from "../formats/messages.ts"
import { toModelMessages } from "../formats/model-messages.ts"
import { smallModelInput } from "../hooks/inputs.ts"
import { describeModel } from "../providers/describe.ts"
import { draftToScope, runContextHook } from "../requests/context.ts"
import { transformMessages } from "../requests/history.ts"
import { routeHook, buildSystemAndSettings } from "../requests/hooks.ts"
import { sendableMessages } from "../requests/sendable.ts"
import { backgroundAgent } from "./compaction.ts"
import { modelForRequest } from "./model.ts"
import { findReplyError, replyText, sendWithRetries } from "./send.ts"
import type { Model, TurnContext } from "./types.ts"

const SYSTEM =
  "Write a title of a few words for a conversation that starts with this message. Reply with the title alone."
const UNTITLED = /^New session - \d{4}-/
const MAX_LENGTH = 100

/** A failure is reported and does not fail the turn. */
export async function writeTitle(turn: TurnContext, prompt: StoredMessage<Sdk.UserMessage>): Promise<void> {
  const { sessions, report } = turn.services
  const isUntitled = () => UNTITLED.test(sessions.get(turn.sessionID)?.title ?? "")
  if (!isUntitled()) return
  try {
    const lines = (await askForTitle(turn, prompt))
      .replace(/<think>.*?<\/think>/gs, "")
      .trim()
      .split("\n")
    const title = lines[0]?.trim().slice(0, MAX_LENGTH).toWellFormed()
    if (title && isUntitled()) sessions.update(turn.sessionID, { title })
  } catch (error) {
    turn.signal.throwIfAborted()
    report({
      severity: "warning",
      code: "request-failed",
      message: `The session got no title: ${describeThrown(error)}`,
    })
  }
}

async function askForTitle(turn: TurnContext, prompt: StoredMessage<Sdk.UserMessage>): Promise<string> {
  const { host } = turn.services
  const agent = backgroundAgent(turn.services, "title")
  const selected = agent.model ? await turn.driver.findModel(agent.model) : await findSmallModel(turn, prompt.info)
  const model = await modelForRequest(turn, selected, agent.name, "title")
  const system = [agent.prompt ?? SYSTEM]
  const draft = { ...describeModel(host.config, model), agent, message: prompt.info, system, settings: model.settings }
  // A plugin that redacts the history must see this request too.
  const texts = { ...prompt, parts: prompt.parts.filter((part) => part.type === "text" && !part.synthetic) }
  const history = toModelMessages(await transformMessages(host, [texts]), model)
  const untouched = { ...(await buildSystemAndSettings(host, draft)), messages: history, tools: [] }
  const body = turn.services.isHooked("session.title")
    ? await runContextHook(host.trigger, "session.title", draftToScope(draft), untouched)
    : { ...untouched, title: undefined }
  if (body.title !== undefined || body.messages.length === 0) return body.title ?? ""
  const messages = sendableMessages(body.messages, model)
  const content = { ...body, ...(await routeHook(host, draft)), agent: agent.name, messages }
  const reply = await sendWithRetries(turn, { model, content, kind: "title" })
  return findReplyError(reply) ? "" : replyText(reply)
}

async function findSmallModel({ services: { host }, driver }: TurnContext, prompt: Sdk.UserMessage): Promise<Model> {
  const configured = parseModel(host.config.small_model)
  if (configured) return driver.findModel(configured)
  const usual = await driver.findModel(prompt.model)
  const input = smallModelInput(describeModel(host.config, usual).provider)
  const { model } = await host.trigger("experimental.provider.small_model", input, {})
  return model ? driver.findModel({ providerID: model.providerID, modelID: model.id }) : usual
}
