// What the AI SDK's provider packages send for the caller's options and the hooks', and in a loop on the middleware.
import { createAzure } from "@ai-sdk/azure"
import { createOpenAI } from "@ai-sdk/openai"
import { generateText, wrapLanguageModel } from "ai"
import { describe, expect, test } from "vitest"
import { scriptedAgent, versions } from "../support/agent.js"
import { importProvider, MODELS, openClient, picture, tools } from "./clients.js"
import { BROKEN_IMAGE } from "./mock/index.js"

/** Keeps each body, and answers with the next of `replies`, or else with an error that is not retried. */
function recorder(...replies) {
  const bodies = []
  async function fetch(_url, { body }) {
    bodies.push(JSON.parse(body))
    return replies.length > 0 ? Response.json(replies.shift()) : new Response("{}", { status: 404 })
  }
  return { bodies, settings: { apiKey: "none", region: "none", baseURL: "http://provider.invalid", fetch } }
}

const openaiOptions = { given: { user: "caller" }, hooked: { serviceTier: "flex" } }
const onOpenAI = { ...openaiOptions, sent: { user: "caller", service_tier: "flex" } }
const onVertex = {
  from: "google",
  create: (pkg, settings) =>
    pkg.createGoogleGenerativeAI({ ...settings, name: "google.vertex.chat" })("gemini-2.5-pro"),
  given: { labels: { by: "caller" } },
  hooked: { thinkingConfig: { thinkingBudget: 9 } },
  sent: { labels: { by: "caller" }, generationConfig: { thinkingConfig: { thinkingBudget: 9 } } },
}
const onBedrock = {
  from: "amazon-bedrock",
  create: (pkg, settings) => pkg.createAmazonBedrock(settings)("amazon.nova-pro-v1:0"),
  given: { additionalModelRequestFields: { by: "caller" } },
  hooked: { serviceTier: "flex" },
  sent: { additionalModelRequestFields: { by: "caller" }, serviceTier: { type: "flex" } },
}
const renamed = (api) => ({
  ...onOpenAI,
  from: "openai",
  create: (pkg, settings) => pkg.createOpenAI({ ...settings, name: "proxy" })[api]("gpt-5"),
})

describe.each(versions)("on %s", (version) => {
  test.each([
    ["Bedrock", "bedrock", onBedrock],
    ["Bedrock", "amazonBedrock", onBedrock],
    ["Vertex", "vertex", onVertex],
    ["Vertex", "googleVertex", onVertex],
    ["Vertex", "google", onVertex],
    ["a renamed Responses model", "openai", renamed("responses")],
    ["a renamed chat model", "openai", renamed("chat")],
    ["Azure", "openai", { ...onOpenAI, from: "openai", create: (_pkg, settings) => createAzure(settings)("gpt-5") }],
  ])(
    "%s gets the hooks' options and the caller's under %s",
    async (_name, key, { from, create, given, hooked, sent }) => {
      const ai = await import(version)
      const { bodies, settings } = recorder()
      const model = create(await importProvider(version, from), settings)
      const providerOptions = { [key]: given }
      const hooks = { "chat.params": async (_input, { options }) => void Object.assign(options, hooked) }
      const { agent } = await scriptedAgent(version, [], { model, hooks, settings: { providerOptions } })
      await expect(agent.generate("Go")).rejects.toThrow()
      const wrapped = ai.wrapLanguageModel({ model, middleware: agent.middleware() })
      await expect(ai.generateText({ model: wrapped, providerOptions, prompt: "Go" })).rejects.toThrow()
      expect(bodies).toMatchObject([sent, sent])
    },
  )

  test("Claude is asked to drop stale thoughts, so a change of agent costs no request", async () => {
    const { mock, runTurn } = await openClient(version, () => ({ thought: "Hm", text: "Done" }))
    const model = MODELS["Claude with bound thoughts"]
    for (const agent of ["plan", "build"]) await runTurn({ sessionID: "s", model, agent, prompt: "Go" })
    expect(mock.requests.map(({ refusal }) => refusal)).toEqual([undefined, undefined])
  })

  test("a loop on the middleware gets past odd ids, files and signatures on each provider", async () => {
    const ai = await import(version)
    const attachments = [picture(BROKEN_IMAGE), { type: "file", mime: "image/png", url: "file:///chart.png" }]
    const draw = { ...tools.look, execute: async () => ({ output: "", attachments }) }
    const replies = []
    const { agent, mock, resolveModel } = await openClient(version, replies, { tools: { ...tools, draw } })
    const stale = { type: "reasoning", text: "Old", providerOptions: { anthropic: { signature: "stale" } } }
    for (const [sessionID, name] of Object.entries(MODELS)) {
      replies.push({ calls: ["look", "draw"].map((tool, index) => [tool, {}, `functions.${tool}:${index}`]) })
      const { text } = ai.streamText({
        model: ai.wrapLanguageModel({ model: resolveModel(name), middleware: agent.middleware({ sessionID }) }),
        tools: await agent.tools({ sessionID }),
        stopWhen: ai.stepCountIs(2),
        messages: [
          { role: "user", content: "Hello" },
          { role: "assistant", content: [stale, { type: "text", text: "Hello" }] },
          { role: "user", content: "Go" },
        ],
      })
      expect(await text, sessionID).toBe("Done")
      expect(mock.requests.at(-1).raw, sessionID).toContain("not read: file:///chart.png")
    }
    expect(mock.violations()).toEqual([])
  })
})

test("a web search of the Responses API is sent with its reasoning, though a hook edits the history", async () => {
  const output = [
    { type: "reasoning", id: "rs_1", summary: [] },
    { type: "web_search_call", id: "ws_1", status: "completed", action: { type: "search", query: "q" } },
    {
      type: "message",
      role: "assistant",
      id: "msg_1",
      content: [{ type: "output_text", text: "Hi", annotations: [] }],
    },
  ]
  const reply = { id: "r", created_at: 1, model: "m", output, usage: { input_tokens: 1, output_tokens: 1 } }
  const { bodies, settings } = recorder(reply, reply)
  const openai = createOpenAI(settings)
  const edit = async (_input, { messages }) => {
    for (const part of messages.flatMap(({ parts }) => parts)) if (part.text === "Hi") part.text = "Edited"
  }
  const { agent } = await scriptedAgent("ai", [], { hooks: { "experimental.chat.messages.transform": edit } })
  const loop = {
    model: wrapLanguageModel({ model: openai("gpt-5"), middleware: agent.middleware() }),
    tools: { web_search: openai.tools.webSearch({}) },
  }
  const prompt = { role: "user", content: "Go" }
  const { response } = await generateText({ ...loop, messages: [prompt] })
  await generateText({ ...loop, messages: [prompt, ...response.messages, prompt] })
  expect(bodies[1].input.flatMap(({ id }) => id ?? [])).toEqual(["rs_1", "ws_1"])
  expect(JSON.stringify(bodies[1])).toContain("Edited")
})

test("a blank text between two thoughts keeps its place", async () => {
  const { agent } = await scriptedAgent("ai", [])
  const thought = { type: "reasoning", text: "Hm", providerMetadata: { anthropic: { signature: "s" } } }
  const text = (value) => ({ type: "text", text: value })
  const prompt = { role: "user", content: [text("Go")] }
  const reply = { role: "assistant", content: [text(" "), thought, text(""), thought, text("Done")] }
  const { messages } = await agent.host.prepareRequest({
    sessionID: "s",
    model: MODELS.claude,
    messages: [prompt, reply, prompt],
  })
  expect(messages[1].content).toEqual([thought, text(" "), thought, text("Done")])
})
