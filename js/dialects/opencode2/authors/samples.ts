// The object that each hook gets, with OpenCode 2.2.5's fields, so that a test gives only those that it cares about.
import { createId } from "../../../formats/id.ts"

const BASE_URL = "https://provider.invalid/v1"
const SDK_PACKAGE = "test-provider"

/** A hook that is not listed gets only the session's id. */
export function sampleHookEvent(hook: string, sessionID: string, directory: string): Record<string, unknown> {
  const agent = "build"
  const messageID = createId("msg")
  const id = createId("call")
  const call = { tool: "shell", sessionID, agent, messageID, id, input: {} }
  const scope = { sessionID, agent, model: { providerID: "test", id: "test" } }
  const context = { ...scope, system: [], messages: [], tools: {}, options: {} }
  const http = () => ({ ...scope, kind: "primary", request: sampleRequest() })
  const client = { model: { ...scope.model, package: `aisdk:${SDK_PACKAGE}` }, options: { name: "test" } }
  const samples: Record<string, () => Record<string, unknown>> = {
    "tool.execute.before": () => call,
    "tool.execute.after": () => ({ ...call, status: "completed", result: { content: [] } }),
    "permission.evaluate": () => ({
      sessionID,
      agent,
      action: "shell",
      resources: [],
      metadata: {},
      source: { type: "tool", messageID, id },
      effect: "ask",
    }),
    "shell.create.before": () => ({ command: "", cwd: directory, timeout: 120_000, shell: "bash", env: {} }),
    "session.prompt": () => ({ sessionID, messageID, prompt: { text: "Hello", files: [] }, delivery: "steer" }),
    "session.context": () => context,
    "session.compaction": () => context,
    "session.generate": () => ({ ...context, messages: [userMessage()] }),
    "session.title": () => ({ sessionID, model: scope.model, system: [], messages: [userMessage()], options: {} }),
    "session.experimental.idle": () => ({ sessionID, background: [] }),
    "session.experimental.model.resolve": () => ({ ...scope, kind: "primary" }),
    "session.model.request": () => ({ ...scope, kind: "primary", baseURL: BASE_URL, headers: {} }),
    "session.http.request": http,
    "session.http.response": () => ({ ...http(), response: sampleResponse() }),
    "aisdk.sdk": () => ({ ...client, package: SDK_PACKAGE }),
    "aisdk.language": () => ({ ...client, sdk: { languageModel: sampleLanguageModel } }),
    "session.retry": () => ({
      ...scope,
      attempt: 2,
      error: { type: "provider.internal", message: "The request failed", status: 500, response: { body: "{}" } },
      decision: { retry: true, delay: 2000 },
    }),
  }
  return samples[hook]?.() ?? { sessionID }
}

/** A hook can wrap this model. A test that calls the wrapper gives `sdk` itself. */
function sampleLanguageModel(modelId: string): object {
  const refuse = async () => {
    throw new Error("The sample model sends nothing. Give `fire` an `sdk` whose `languageModel` returns your own.")
  }
  return {
    specificationVersion: "v3",
    provider: "test",
    modelId,
    supportedUrls: {},
    doGenerate: refuse,
    doStream: refuse,
  }
}

function userMessage(): object {
  return { role: "user", content: [{ type: "text", text: "Hello" }] }
}

function sampleRequest(): Request {
  return new Request(`${BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { authorization: "Bearer test", "content-type": "application/json" },
    body: JSON.stringify({ model: "test", messages: [{ role: "user", content: "Hello" }], stream: true }),
  })
}

/** OpenCode 2 streams every kind of request, so a hook that reads the response as JSON must fail here too. */
function sampleResponse(): Response {
  const chunk = { choices: [{ index: 0, delta: { content: "Hi" }, finish_reason: "stop" }] }
  const body = `data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`
  return new Response(body, { headers: { "content-type": "text/event-stream" } })
}
