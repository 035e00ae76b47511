// Runs version 2's session hooks for routing and retrying a model request, and for the end of a turn.
import { errorToV2 } from "../../formats/opencode2/errors.ts"
import type { InputOf, InternalSubscribers, OutputOf } from "../../hooks/points.ts"
import type { RequestOrigin } from "../../hooks/turn-points.ts"
import type { Described } from "../../providers/describe.ts"
import { configuredBaseURL } from "../../providers/redirect.ts"
import type { AgentHeaders } from "./agents.ts"
import type { Providers } from "./providers.ts"
import { fire, type PluginHandle } from "./registry.ts"

type RouteInput = Described & { sessionID: string; agent: string; kind?: "generate" }
type Route = { headers: Record<string, string>; baseURL?: string }

/**
 * A plugin with one of these hooks depends on `chat.headers`. An agent transform is left out, since it seldom sets
 * headers.
 */
export const ROUTE_HOOKS: string[] = ["session.model.request", "provider.transform"]

export function turnHooks(
  plugin: PluginHandle,
  providers: Providers,
  agentHeaders: AgentHeaders,
): InternalSubscribers & Record<string, unknown> {
  async function route(input: RouteInput, output: Route): Promise<void> {
    const { sessionID, agent } = input
    const { id, providerID } = input.model
    const providerChanges = providers.changesTo(providerID)
    const kind = input.kind ?? (agent === "compaction" || agent === "title" ? agent : "primary")
    const overriddenBaseURL = output.baseURL ?? providerChanges.baseURL
    const baseURL = overriddenBaseURL ?? configuredBaseURL(input)
    const headers = {
      ...providerChanges.headers,
      ...input.model.headers,
      ...(await agentHeaders.read(agent)),
      ...output.headers,
    }
    const event = { sessionID, agent, model: { id, providerID }, kind, baseURL, headers }
    await fire(plugin, "session.model.request", event)
    output.headers = event.headers
    if (overriddenBaseURL !== undefined || event.baseURL !== baseURL) output.baseURL = event.baseURL
  }

  async function resolveModel(input: InputOf<"model.resolve">, output: OutputOf<"model.resolve">): Promise<void> {
    const { model } = await fire(plugin, "session.experimental.model.resolve", toScope({ ...input, ...output }))
    if ("variant" in model && model.variant)
      plugin.warn({ code: "unsupported", message: "chooses a model's `variant` for a request, which has no effect" })
    output.model = { providerID: model.providerID, id: model.id }
  }

  function addBody({ model }: Described, output: { options: object }): void {
    output.options = { ...providers.changesTo(model.providerID).body, ...output.options }
  }

  // An isolated plugin gets a copy of a request or a response, and may change its headers in place or tee its body.
  // Only a new object carries that back to the host, so both hooks always return one.
  async function httpRequest(origin: RequestOrigin, output: OutputOf<"http.request">): Promise<void> {
    if (!origin.sessionID) return
    const { request } = await fire(plugin, "session.http.request", { ...toScope(origin), request: output.request })
    output.request = new Request(request)
  }

  async function httpResponse(input: InputOf<"http.response">, output: OutputOf<"http.response">): Promise<void> {
    if (!input.sessionID) return
    const event = { ...toScope(input), request: input.request, response: output.response }
    const { response } = await fire(plugin, "session.http.response", event)
    output.response = new Response(response.body, response)
  }

  async function retry(input: InputOf<"request.retry">, output: OutputOf<"request.retry">): Promise<void> {
    const { sessionID, agent, model, attempt, error } = input
    if (!sessionID) return
    const defaultDecision: { retry: boolean; delay?: number } = output.retry
      ? { retry: true, delay: output.delayMs }
      : { retry: false }
    const failure = errorToV2({ data: { message: error.message, statusCode: error.status, responseBody: error.body } })
    const event = { sessionID, agent, model, attempt, error: failure, decision: defaultDecision }
    const { decision } = await fire(plugin, "session.retry", event)
    output.retry = decision.retry
    output.delayMs = decision.delay ?? output.delayMs
  }

  async function idle({ sessionID }: InputOf<"turn.ending">): Promise<void> {
    const background = await plugin.callHost("host.runningSubagents", { sessionID })
    await fire(plugin, "session.experimental.idle", { sessionID, background })
  }

  async function fork({ sessionID }: InputOf<"session.fork">): Promise<void> {
    await fire(plugin, "session.fork", { sessionID })
  }

  const { registry } = plugin
  return {
    "chat.headers": registry.has(...ROUTE_HOOKS, "agent.transform") && route,
    "chat.params": registry.has("provider.transform") && addBody,
    "http.request": registry.has("session.http.request") && httpRequest,
    "http.response": registry.has("session.http.response") && httpResponse,
    "model.resolve": registry.has("session.experimental.model.resolve") && resolveModel,
    "request.retry": registry.has("session.retry") && retry,
    "session.fork": registry.has("session.fork") && fork,
    "turn.ending": registry.has("session.experimental.idle") && idle,
  }
}

function toScope({ sessionID, agent, model, kind }: RequestOrigin) {
  return { sessionID, agent, model, kind: kind === "step" ? "primary" : kind }
}
