// The AI SDK adapter. The turn runner drives the loop, and the adapter converts models, tools, messages and streams.
import type * as Api from "../../../types/ai-sdk.js"
import { hostError } from "../../diagnostics/error.ts"
import { createId } from "../../formats/id.ts"
import { openHost, getTurnRunner } from "../../host/open.ts"
import { findAgent, REQUEST_HOOKS } from "../../requests/hooks.ts"
import type { TurnInput, TurnRunner } from "../../turn/index.ts"
import { checkMaxSteps, checkTurnOptions } from "../../turn/options.ts"
import { taskTool, withSubagents } from "../../turn/task.ts"
import { createDriver } from "./driver.ts"
import { createMiddleware } from "./middleware.ts"
import { TurnFeed } from "./stream.ts"
import { toHostTools, toToolSet } from "./tools.ts"

export const createAgent: typeof Api.createAgent = async (options) => {
  checkOptions(options)
  const callerTools = { task: taskTool(() => runner), ...(await toHostTools(options.tools)) }
  const host = await openHost({ ...options, tools: callerTools })
  const runner: TurnRunner = await getTurnRunner(host)
  const { services } = runner
  const driver = createDriver(options, services)
  runner.serve(driver)
  const defaultSessionID = createId("ses")
  const hostToolNames = new Set<string>()
  let hasMiddleware = false
  const close = (): Promise<void> => host.close()

  return {
    host,
    generate: async (prompt) => runner.run(driver, toTurnInput(prompt)),
    stream(prompt) {
      const input = toTurnInput(prompt)
      const { sessionID } = input
      const feed = new TurnFeed()
      const streamingDriver = createDriver(options, services, (part, request) => {
        if (request.kind === "step" && request.sessionID === sessionID) feed.addModelPart(part)
      })
      const result = runner.run(streamingDriver, { ...input, onEvent: (event) => feed.addEvent(event) })
      return { sessionID, result, ...feed.streams(result) }
    },
    compact: (sessionID) => runner.compact(sessionID, { queued: true }),
    async tools({ sessionID = defaultSessionID, agent: requestedAgent } = {}) {
      const { name: agent } = findAgent(services.agents(), requestedAgent)
      const toolInfos = withSubagents(services, agent, await host.tools({ agent }))
      const onCall = () => {
        if (!hasMiddleware) host.reportUnfired(REQUEST_HOOKS, "agent.tools() without agent.middleware()")
      }
      const tools = toToolSet(host, toolInfos, { sessionID, agent: requestedAgent }, onCall)
      for (const name of Object.keys(tools)) hostToolNames.add(name)
      return tools
    },
    middleware({ sessionID = defaultSessionID, agent: name } = {}) {
      hasMiddleware = true
      return createMiddleware({ host, options, sessionID, agent: name, hostToolNames })
    },
    close,
    [Symbol.asyncDispose]: close,
  }
}

function toTurnInput(request: string | Api.Prompt | Api.Resumption): TurnInput {
  const prompt: Partial<Api.Prompt & Api.Resumption> =
    typeof request === "string" ? { prompt: request } : { ...request }
  checkTurnOptions(prompt, "abortSignal")
  return { ...prompt, sessionID: prompt.sessionID ?? createId("ses"), signal: prompt.abortSignal }
}

function checkOptions(options: Api.AgentOptions | undefined): void {
  const { model, resolveModel, maxSteps, limit } = options ?? {}
  if ((model !== undefined || !resolveModel) && typeof model?.doStream !== "function") {
    throw hostError(
      "option-invalid",
      "`model` is not a language model.",
      'Pass a provider\'s model, such as `openai("gpt-5")` or `gateway("openai/gpt-5")`.',
    )
  }
  checkMaxSteps(maxSteps)
  if (limit !== undefined && !(limit?.output > 0 && limit.context > limit.output)) {
    throw hostError(
      "option-invalid",
      "`limit` leaves no room for a prompt.",
      "Pass `{ context, output }` in tokens, with `context` the larger.",
    )
  }
}
