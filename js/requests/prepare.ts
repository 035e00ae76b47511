// Prepares a model request. Every request comes through here, whoever drives the loop.
import type {
  AgentInfo,
  Config,
  ModelMessage,
  ModelRequest,
  PreparedRequest,
  ToolInfo,
  UserMessage,
} from "../../index.js"
import { hostError, type Report } from "../diagnostics/error.ts"
import type { Policy } from "../native/policy.ts"
import { instructionEntriesToSystem } from "../formats/instruction-entries.ts"
import { userMessage } from "../formats/messages.ts"
import type { RequestOrigin } from "../hooks/turn-points.ts"
import { unlessAborted } from "../lib/abort.ts"
import { deepCopy } from "../lib/plain.ts"
import { type Described, describeModel } from "../providers/describe.ts"
import { isOffered } from "../sessions/switches.ts"
import { cachedAgents } from "../sessions/prompt.ts"
import { checkRequest } from "./check.ts"
import { CallerHistory } from "./caller-history.ts"
import { type History, sessionHistory } from "./history.ts"
import { AGENT_HOOKS, findAgent, routeHook } from "./hooks.ts"
import { loadInstructions } from "./instructions.ts"
import { mirror } from "./mirror.ts"
import { withQuestion } from "./question.ts"
import { openReply, type ReplyDeps } from "./reply.ts"
import { sendableMessages, sendableTool } from "./sendable.ts"
import { type RequestHookDeps, runRequestHooks } from "./hook-order.ts"

/** All fields but `reply` come from one load of the plugins, so that a reload does not change a request's hooks. */
export interface RequestDeps extends RequestHookDeps {
  reply: ReplyDeps
  config: Config
  policy: Policy
  tools(agent: string): Promise<ToolInfo[]>
  fetchFor(origin: RequestOrigin, redirect?: PreparedRequest["redirect"]): typeof fetch
  report: Report
  reportUnfired(hooks: string[], by: string): void
}

/** What is sent to the model. */
export type RequestContent = Pick<
  PreparedRequest,
  "agent" | "system" | "settings" | "headers" | "redirect" | "messages" | "tools"
>

/** What a request is about, before its hooks have run. */
interface RequestSubject extends Described {
  history: History
  agent: AgentInfo
  prompt: UserMessage
  kind?: "generate"
}

/** Prepares a request for the caller's own loop, which ends the request itself. */
export async function prepareRequest(
  deps: RequestDeps,
  request: ModelRequest,
  signal: AbortSignal,
): Promise<PreparedRequest> {
  checkRequest(request)
  const { sessions } = deps.reply
  const { sessionID } = request
  signal.throwIfAborted()
  const subject = await unlessAborted(signal, findSubject(deps, request))
  const { providerID, modelID } = request.model
  const agent = subject.agent.name
  sessions.ownLoops.recordAgent(sessionID, agent)
  const prompt = { ...subject.prompt, agent, model: { providerID, modelID } }
  const follows = subject.history.lastID
  const { opened, ...reply } = openReply(deps.reply, { prompt, model: subject.model, follows, signal })
  sessions.setStatusUnlessRunning(sessionID, "busy")
  try {
    const [content] = await unlessAborted(signal, Promise.all([buildContent(deps, request, subject), opened]))
    const fetch = deps.fetchFor(
      { sessionID, agent, model: { providerID, id: modelID }, kind: "step" },
      content.redirect,
    )
    const finish: typeof reply.finish = (...args) => {
      // A hook that has fired is not reported, so a caller that uses `fetch` gets no warning.
      deps.reportUnfired(["http.request", "http.response"], "a model client that does not use the request's `fetch`")
      return reply.finish(...args)
    }
    return { ...content, ...reply, finish, signal, fetch }
  } catch (error) {
    if (!sessions.isRunning(sessionID)) await reply.fail(error)
    throw error
  }
}

/**
 * Prepares a request for a turn, which keeps the session's status and stores the reply.
 * A `question` follows the history and is not stored.
 */
export async function prepareStep(
  deps: RequestDeps,
  request: ModelRequest,
  question?: string,
): Promise<RequestContent> {
  checkRequest(request)
  const subject = await findSubject(deps, request)
  if (question === undefined) return buildContent(deps, request, subject)
  const history = withQuestion(subject.history, subject.prompt, question)
  return buildContent(deps, request, { ...subject, history, kind: "generate" })
}

export async function findSubject(deps: RequestDeps, request: ModelRequest): Promise<RequestSubject> {
  const { config, policy } = deps
  const { sessions } = deps.reply
  const { sessionID, messages: callerMessages } = request
  const model = { providerID: request.model.providerID, modelID: request.model.modelID }
  const agents = cachedAgents(policy)
  if (request.agent !== undefined) findAgent(agents, request.agent)
  requireAllowedProvider(policy, model.providerID)

  sessions.throwIfAborted(sessionID)
  if (!callerMessages) await sessions.loadOrCreate(sessionID)
  const history = callerMessages
    ? await mirrorHistory(deps, request, callerMessages)
    : sessionHistory(sessions, sessionID, model)
  const namedMessage =
    request.messageID === undefined ? undefined : sessions.message(sessionID, request.messageID)?.info
  const prompt = namedMessage?.role === "user" ? namedMessage : history.prompt
  const agent = findAgent(agents, request.agent ?? prompt?.agent)
  const described = describeModel(config, { ...request.model, apiID: request.model.apiID ?? model.modelID })
  return { ...described, history, agent, prompt: prompt ?? userMessage(sessionID, agent.name, model) }
}

export function requireAllowedProvider(policy: Policy, providerID: string): void {
  if (policy.forbids("provider.use", providerID))
    throw hostError("permission-denied", `a policy in the config forbids the provider "${providerID}"`)
}

async function buildContent(
  deps: RequestDeps,
  request: ModelRequest,
  subject: RequestSubject,
): Promise<RequestContent> {
  const { policy } = deps
  const { sessions } = deps.reply
  const { sessionID } = request
  const { history, agent, prompt, model, provider, kind } = subject
  const tools = (await deps.tools(agent.name)).filter(isOffered(sessions.get(sessionID), prompt))
  const instructions = await loadInstructions(policy, deps.report)
  const system = [
    ...(request.system ?? []),
    agent.prompt,
    ...instructions,
    ...instructionEntriesToSystem(sessions.get(sessionID)),
    policy.skillsPrompt(agent.name),
    prompt.system,
  ]
  const draft = { model, provider, agent, message: deepCopy(prompt), system, settings: request.settings ?? {}, kind }
  const body = await runRequestHooks(deps, draft, { history, tools })
  const route = await routeHook(deps, draft)
  sessions.throwIfAborted(sessionID)
  return {
    agent: agent.name,
    system: body.system.map((entry) => entry.toWellFormed()),
    settings: body.settings,
    ...route,
    messages: sendableMessages(body.messages, request.model),
    tools: body.tools.map(sendableTool),
  }
}

/** Copies the new messages of the caller's history into the session. */
function mirrorHistory(deps: RequestDeps, request: ModelRequest, callerMessages: ModelMessage[]): Promise<History> {
  const { sessionID, agent, model } = request
  const history = new CallerHistory(callerMessages, deps.reply.toolNamed)
  deps.reportUnfired(AGENT_HOOKS, "a loop on prepareRequest")
  const onUnguarded = () =>
    deps.reportUnfired(["tool.execute.before", "tool.execute.after"], "a tool that runs without authorize or callTool")
  const { providerID, modelID } = model
  return mirror({ ...deps.reply, sessionID, agent, model: { providerID, modelID }, onUnguarded }, history).catch(
    (refusal: unknown) => {
      // The last reply may have left the session busy.
      deps.reply.sessions.setStatusUnlessRunning(sessionID, "idle")
      throw refusal
    },
  )
}
