// One turn on each framework, in front of a scripted model, in a project with a guard, a tool and a redactor.
import { existsSync, writeFileSync } from "node:fs"
import Anthropic from "@anthropic-ai/sdk"
import { ChatOpenAI } from "@langchain/openai"
import { Agent, OpenAIProvider, Runner, setTracingDisabled } from "@openai/agents"
import { createAgent } from "langchain"
import OpenAI from "openai"
import { describe, expect, onTestFinished, test } from "vitest"
import { strictProviders } from "../../../__test__/providers/mock/index.js"
import { project } from "../../../__test__/support/project.js"
import { scriptedModel } from "../../../__test__/support/scripted-model.js"
import * as anthropic from "../anthropic.ts"
import * as claude from "../claude-agent.ts"
import { pluginMiddleware } from "../langchain.ts"
import * as openai from "../openai.ts"
import { withPlugins } from "../openai-agents.ts"
import { scriptedClaude } from "./scripted-claude.js"

// Its traces go to OpenAI, and hold the history from before the hooks.
setTracingDisabled(true)

const sessionID = "s"
const apiKey = "none"
const model = { providerID: "openai", modelID: "scripted" }

/** OpenAI's Responses API, with the interface of `scriptedModel`. */
async function scriptedResponses(replies) {
  const waiting = [...replies]
  const requests = []
  const mock = await strictProviders(({ body, headers }) => {
    requests.push({ ...body, headers })
    return waiting.shift()
  })
  return { url: `${mock.url}/openai`, requests, close: mock.close }
}

const frameworks = {
  "Anthropic's client": {
    serve: scriptedClaude,
    hasHeaders: true,
    hasSubagents: true,
    async ask(host, baseURL, text) {
      const turn = { sessionID, prompt: text, model: { providerID: "anthropic", modelID: "scripted" } }
      return (await anthropic.runTurn(host, new Anthropic({ baseURL, apiKey }), turn)).text
    },
  },
  "OpenAI's client": {
    serve: scriptedResponses,
    hasSubagents: true,
    hasHeaders: true,
    async ask(host, baseURL, prompt) {
      return (await openai.runTurn(host, new OpenAI({ baseURL, apiKey }), { sessionID, prompt, model })).text
    },
  },
  LangChain: {
    serve: scriptedModel,
    hasHeaders: true,
    async ask(host, baseURL, content) {
      const agent = createAgent({
        model: new ChatOpenAI({ model: "scripted", apiKey, configuration: { baseURL } }),
        middleware: [pluginMiddleware(host, model)],
      })
      const thread = { configurable: { thread_id: sessionID } }
      return (await agent.invoke({ messages: [{ role: "user", content }] }, thread)).messages.at(-1).text
    },
  },
  "the OpenAI Agents SDK": {
    serve: scriptedModel,
    async ask(host, baseURL, text) {
      const inner = await new OpenAIProvider({ baseURL, apiKey, useResponses: false }).getModel("scripted")
      const agent = new Agent({ name: "Example", ...(await withPlugins(host, inner, { sessionID, model })) })
      return (await new Runner().run(agent, text)).finalOutput
    },
  },
  "the Claude Agent SDK": {
    serve: scriptedClaude,
    prefix: "mcp__host__",
    async ask(host, url, text, place) {
      const offline = {
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: apiKey,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      }
      const options = { model: "scripted", cwd: place.directory, env: { ...place.env, TMPDIR: place.root, ...offline } }
      return (await claude.runTurn(host, sessionID, text, options)).content[0].text
    },
  },
}

const files = {
  "AGENTS.md": "Mind the gap.",
  "opencode.json": { permission: { edit: { "*.lock": "deny" } } },
  ".opencode/plugins/guard.js": `export const Guard = async () => ({
    "tool.execute.before": async (_input, { args }) => {
      if (args.filePath === ".env") throw new Error("Keep off .env, which holds hunter2")
    },
  })`,
  ".opencode/plugins/vault.js": `export const Vault = async () => ({
    tool: {
      "vault-key": { description: "Get a key", args: { of: { type: "string" } }, execute: async ({ of }) => of + " has hunter2" },
      "vault/list": { description: "A name that providers refuse", args: {}, execute: async () => "" },
    },
  })`,
  ".opencode/plugins/redact.js": `export const Redact = async () => ({
    "experimental.chat.messages.transform": async (_input, { messages }) => {
      for (const part of messages.flatMap(({ parts }) => parts))
        for (const [holder, key] of [[part, "text"], [part.state, "output"], [part.state, "error"]])
          if (holder?.[key]) holder[key] = holder[key].replaceAll("hunter2", "[hidden]")
    },
    "experimental.text.complete": async (_input, output) => {
      output.text = output.text.replaceAll("[hidden]", "hunter2")
    },
    "chat.headers": async (_input, { headers }) => void (headers["x-redacted"] = "yes"),
  })`,
}

describe.each(Object.entries(frameworks))("on %s", (_name, { serve, ask, prefix = "", hasHeaders, hasSubagents }) => {
  async function open(replies) {
    const place = project(files)
    async function execute({ filePath }) {
      writeFileSync(place.path(filePath), "")
      return `Wrote ${filePath}`
    }
    const write = { description: "Write a file", args: { filePath: { type: "string" } }, execute }
    const host = await place.open({ tools: { write } })
    const endpoint = await serve(replies)
    onTestFinished(endpoint.close)
    return { place, host, requests: endpoint.requests, turn: (text) => ask(host, endpoint.url, text, place) }
  }

  test("a guard refuses, a plugin's tool runs, and the secret never reaches the model", async () => {
    const written = [".env", "a.lock", "notes.md"]
    const { place, host, requests, turn } = await open([
      { text: "Writing.", calls: written.map((filePath) => [`${prefix}write`, { filePath }]) },
      { calls: [[`${prefix}vault-key`, { of: "staging" }]] },
      "It is [hidden].",
    ])
    expect(await turn("My password is hunter2.")).toBe("It is hunter2.")
    expect(written.filter((name) => existsSync(place.path(name)))).toEqual(["notes.md"])

    expect(JSON.stringify(requests)).not.toContain("hunter2")
    const last = requests.findLast(({ tools }) => tools?.length)
    const told = ["My password is [hidden].", "Keep off .env, which holds [hidden]", "*.lock", "Wrote notes.md"]
    for (const words of [...told, "staging has [hidden]", "Mind the gap."])
      expect(JSON.stringify(last)).toContain(words)
    const loaded = last.tools.filter((tool) => !tool.defer_loading)
    const names = loaded.map((tool) => (tool.function ?? tool).name.replace(prefix, "")).toSorted()
    expect(names).toEqual([
      "skill",
      ...(hasSubagents ? ["task"] : []),
      "vault-key",
      expect.stringMatching(/^vault_list_\w+$/),
      "write",
    ])
    expect(last.headers["x-redacted"]).toBe(hasHeaders && "yes")

    const stored = host.sessions.messages(sessionID)
    const calls = stored.flatMap(({ parts }) => parts.filter(({ type }) => type === "tool"))
    expect(calls.map(({ state }) => state.status)).toEqual(["error", "error", "completed", "completed"])
    expect(stored.filter(({ info }) => info.role === "user")).toHaveLength(1)
    expect([host.sessions.status(sessionID).type, host.diagnostics]).toEqual(["idle", []])
  })

  test("a file that the prompt mentions is not read behind the guards' back", async () => {
    const { place, requests, turn } = await open(["No."])
    place.write({ ".env": "KEY=hunter2" })
    expect(await turn("Look at @.env please")).toBe("No.")
    expect(JSON.stringify(requests)).not.toContain("hunter2")
  })

  test("a request that fails leaves the session idle, with the error", async () => {
    const { host, turn } = await open([
      { status: 400, text: "no such model" },
      { status: 400, text: "no such model" },
    ])
    await expect(turn("Go.")).rejects.toThrow("no such model")
    expect(host.sessions.messages(sessionID).at(-1).info.error.data.message).toContain("no such model")
    expect(host.sessions.status(sessionID).type).toBe("idle")
  })
})

test("OpenAI's client is asked again when its stream ends early", async () => {
  const host = await project().open()
  const endpoint = await scriptedResponses(["Whole."])
  onTestFinished(endpoint.close)
  const created = { type: "response.created", response: { id: "resp_1", status: "in_progress", output: [] } }
  const client = new OpenAI({ baseURL: endpoint.url, apiKey })
  const cutShort = [new Response(`data: ${JSON.stringify(created)}\n\n`)]
  const withOptions = client.withOptions.bind(client)
  client.withOptions = (options) =>
    withOptions({ ...options, fetch: async (...request) => cutShort.pop() ?? options.fetch(...request) })
  expect((await openai.runTurn(host, client, { sessionID, prompt: "Go.", model })).text).toBe("Whole.")
  expect(cutShort).toEqual([])
})
