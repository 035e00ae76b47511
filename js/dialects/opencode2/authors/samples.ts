// Plausible values for the object that each hook gets, so that a test gives only the fields that it cares about.
import { createId } from "../../../formats/id.ts"

const BASE_URL = "https://provider.invalid/v1"

/** A hook that is not listed gets only the session's id. */
export function sampleHookEvent(hook: string, sessionID: string, directory: string): Record<string, unknown> {
  const agent = "build"
  const messageID = createId("msg")
  const id = createId("call")
  const call = { tool: "shell", sessionID, agent, messageID, id, input: {} }
  const scope = { sessionID, agent, model: { providerID: "test", id: "test" } }
  const context = { ...scope, system: [], messages: [], tools: {}, options: {} }
  const http = () => ({ ...scope, kind: "primary", request: new Request(BASE_URL, { method: "POST", body: "{}" }) })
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
    "session.generate": () => context,
    "session.title": () => context,
    "session.model.request": () => ({ ...scope, kind: "primary", baseURL: BASE_URL, headers: {} }),
    "session.http.request": http,
    "session.http.response": () => ({ ...http(), response: Response.json({}) }),
    "session.retry": () => ({
      ...scope,
      attempt: 2,
      error: { type: "provider.internal", message: "The request failed", status: 500 },
      decision: { retry: true, delay: 0 },
    }),
  }
  return samples[hook]?.() ?? { sessionID }
}
