// One request that a plugin asks for, whose reply is not stored.
import { type ModelName, parseModel } from "../formats/messages.ts"
import { userText } from "../formats/model-messages.ts"
import { findAgent } from "../requests/hooks.ts"
import type { RequestContent } from "../requests/prepare.ts"
import { modelForRequest } from "./model.ts"
import { openingSystem } from "./options.ts"
import { findReplyError, replyText, sendWithRetries } from "./send.ts"
import type { Model, TurnContext } from "./types.ts"

interface Question {
  model: Model
  content: RequestContent
}

/** Without a session, the request has only the prompt. */
export async function generateText(turn: TurnContext, prompt: string, wanted: ModelName | undefined): Promise<string> {
  const question = await (turn.sessionID ? askInSession : askAlone)(turn, prompt, wanted)
  const reply = await sendWithRetries(turn, { ...question, kind: "generate" })
  const error = findReplyError(reply)
  if (error) throw error
  return replyText(reply)
}

async function askAlone({ driver }: TurnContext, prompt: string, wanted: ModelName | undefined): Promise<Question> {
  const model = await driver.findModel(driver.nameModel(wanted, undefined))
  const messages = [userText(prompt)]
  return { model, content: { agent: "", system: [], messages, tools: [], settings: model.settings, headers: {} } }
}

/** The request begins as a step's would, with the tools too, so that the provider's cache serves it. */
async function askInSession(turn: TurnContext, prompt: string, wanted: ModelName | undefined): Promise<Question> {
  const { services, driver, sessionID } = turn
  const { sessions, host } = services
  const last = sessions
    .messages(sessionID)
    .map(({ info }) => info)
    .findLast((info) => info.role === "user")
  const agent = findAgent(services.agents(), sessions.get(sessionID)?.agent ?? last?.agent)
  const name = driver.nameModel(wanted ?? last?.model ?? agent.model, parseModel(host.config.model))
  const model = await modelForRequest(turn, await driver.findModel(name), agent.name, "generate")
  const request = {
    sessionID,
    agent: agent.name,
    model,
    system: openingSystem(driver, agent),
    settings: model.settings,
  }
  return { model, content: await services.prepare(request, prompt) }
}
