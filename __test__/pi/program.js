// A throwaway project and home for pi, with a scripted model.
import { spawn } from "node:child_process"
import { EventEmitter, once } from "node:events"
import { createInterface } from "node:readline"
import { pi } from "../../programs/pi/index.mjs"
import { scriptedModel } from "../support/scripted-model.js"
import { checkout, requireLoopbackOnly, stage } from "../support/turns/stage.js"

/** `replies` are those of `scriptedModel`, or `[tool, args]` for one call. `packages` are what pi has installed. */
export async function piProject({ files, replies = [], settings, env, packages = [checkout] }) {
  requireLoopbackOnly()
  const model = await scriptedModel(replies.map((reply) => (Array.isArray(reply) ? { calls: [reply] } : reply)))
  const scripted = { baseUrl: model.url, api: "openai-completions", apiKey: "none", models: [{ id: "model" }] }
  const place = stage(
    {
      "~/.pi/agent/models.json": { providers: { scripted } },
      "~/.pi/agent/settings.json": { packages, defaultProvider: "scripted", defaultModel: "model", ...settings },
      ...files,
    },
    { PI_OFFLINE: "1", PI_TELEMETRY: "0", ...env },
  )
  return {
    ...place,
    requests: model.requests,
    /** The text of each tool result in the last request. */
    results: () => model.requests.at(-1).messages.flatMap(({ role, content }) => (role === "tool" ? content : [])),
    /** Runs pi to its end, and gives what it printed. */
    pi: (...args) => place.run([...pi, ...args]),
    rpc: (...args) => startRpc(place, args),
    remove() {
      model.close()
      place.remove()
    },
  }
}

/** pi as an editor drives it. Each dialog gets the next of `answers`. */
function startRpc({ directory, env }, args) {
  const child = spawn(pi[0], [pi[1], "--mode", "rpc", ...args], { cwd: directory, env, timeout: 120_000 })
  const closed = once(child, "close")
  const events = new EventEmitter()
  const write = (message) => child.stdin.write(`${JSON.stringify(message)}\n`)
  const client = {
    answers: [],
    dialogs: [],
    notifications: [],
    async send(command) {
      write(command)
      const [response] = await once(events, "response")
      if (!response.success) throw new Error(response.error)
      return response.data
    },
    prompt: (message) => Promise.all([once(events, "agent_settled"), client.send({ type: "prompt", message })]),
    close() {
      child.stdin.end()
      return closed
    },
  }
  createInterface(child.stdout).on("line", (line) => {
    const event = JSON.parse(line)
    if (event.method === "notify") client.notifications.push(event.message)
    if (event.method === "select") {
      client.dialogs.push(event.title)
      write({ type: "extension_ui_response", id: event.id, value: client.answers.shift() })
    }
    events.emit(event.type, event)
  })
  return client
}
