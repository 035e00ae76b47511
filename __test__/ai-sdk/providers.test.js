// What the real provider packages send, over a `fetch` that keeps each body.
import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock"
import { createAnthropic } from "@ai-sdk/anthropic"
import { createAzure } from "@ai-sdk/azure"
import { createOpenAI } from "@ai-sdk/openai"
import {
  createGateway,
  generateText,
  simulateStreamingMiddleware,
  stepCountIs,
  streamText,
  wrapLanguageModel,
} from "ai"
import { describe, expect, test } from "vitest"
import { said, scriptedAgent, versions } from "../support/agent.js"

const sse = (...events) =>
  new Response(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""), {
    headers: { "content-type": "text/event-stream" },
  })

/** Each makes its model, and turns text or `{ call }` into its provider's answer. */
const providers = {
  anthropic: {
    model: (settings) => createAnthropic(settings)("claude-sonnet-4-5"),
    answer: ({ text, call }, id) => ({
      type: "message",
      content: [call ? { type: "tool_use", id, name: call, input: {} } : { type: "text", text }],
      stop_reason: call ? "tool_use" : "end_turn",
      usage: { input_tokens: 1, output_tokens: 1 },
    }),
  },
  bedrock: {
    model: (settings) => createAmazonBedrock({ ...settings, region: "none" })("anthropic.claude-sonnet-4-5"),
    answer: ({ text, call }, toolUseId) => ({
      output: {
        message: { role: "assistant", content: [call ? { toolUse: { toolUseId, name: call, input: {} } } : { text }] },
      },
      stopReason: call ? "tool_use" : "end_turn",
      usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 },
    }),
  },
  responses: {
    model: (settings) => createOpenAI(settings).responses("gpt-5"),
    answer: ({ text }, id) => ({
      id,
      created_at: 1,
      model: "m",
      output: [{ type: "message", role: "assistant", id, content: [{ type: "output_text", text, annotations: [] }] }],
      usage: { input_tokens: 1, output_tokens: 1 },
    }),
  },
  azure: {
    model: (settings) => createAzure(settings).chat("gpt-5"),
    answer: ({ text }) => ({ choices: [{ index: 0, message: { content: text }, finish_reason: "stop" }] }),
  },
  gateway: {
    model: (settings) => createGateway(settings)("openai/gpt-5"),
    answer: ({ text }) => ({
      content: [{ type: "text", text }],
      finishReason: { unified: "stop" },
      usage: { inputTokens: {}, outputTokens: {} },
    }),
  },
}

async function on(name, replies, options) {
  const bodies = []
  async function fetch(_url, { body }) {
    const reply = replies[bodies.push(JSON.parse(body)) - 1]
    if (reply instanceof Response) return reply
    return Response.json(
      providers[name].answer(typeof reply === "string" ? { text: reply } : reply, `id${bodies.length}`),
    )
  }
  const model = providers[name].model({ apiKey: "none", baseURL: "http://provider.invalid", fetch })
  // A turn always streams, and most of these replies are whole answers.
  const isStreamed = replies.some((reply) => reply.headers?.get("content-type") === "text/event-stream")
  const streaming = isStreamed ? model : wrapLanguageModel({ model, middleware: simulateStreamingMiddleware() })
  const { agent } = await scriptedAgent("ai", [], { model: streaming, ...options })
  return { agent, model, bodies }
}

const returning = (value) => ({ work: { description: "Work", args: {}, execute: async () => value } })
const count = (body, word) => JSON.stringify(body).split(word).length - 1

test.each([
  ["anthropic", "cache_control"],
  ["bedrock", "cachePoint"],
])("%s gets cache breakpoints on the system prompt and the last two messages", async (name, mark) => {
  const work = { call: "work" }
  const { agent, bodies } = await on(name, [work, work, work, "Done"], {
    system: ["Be brief."],
    tools: returning("ok"),
  })
  await agent.generate("Go")
  const { system, messages } = bodies.at(-1)
  expect([system, ...messages].map((each) => count(each, mark))).toEqual([1, 0, 0, 0, 0, 0, 1, 1])
})

test.each([
  ["bedrock", { additionalModelRequestFields: { mark: "set" } }, { additionalModelRequestFields: { mark: "set" } }],
  ["azure", { reasoningEffort: "low" }, { reasoning_effort: "low" }],
  [
    "gateway",
    { user: "u", gateway: { order: ["a"] } },
    { providerOptions: { openai: { user: "u" }, gateway: { order: ["a"] } } },
  ],
])("the options of chat.params arrive on %s", async (name, options, sent) => {
  const hooks = { "chat.params": async (_input, output) => void Object.assign(output.options, options) }
  const { agent, bodies } = await on(name, ["Done"], { hooks })
  await agent.generate("Go")
  expect(bodies[0]).toMatchObject(sent)
})

test("the last step on Bedrock keeps the tools that its history calls", async () => {
  const { agent, bodies } = await on("bedrock", [{ call: "work" }, "Done"], { maxSteps: 2, tools: returning("ok") })
  expect((await agent.generate("Go")).text).toBe("Done")
  expect([count(bodies[1].toolConfig, '"work"'), count(bodies[1].messages, '"toolResult"')]).toEqual([1, 1])
})

test.each(["application/zip", "image/bmp", "audio/wav"])(
  "an attachment of %s becomes a note, in each request",
  async (mime) => {
    const attachments = [mime, "image/png"].map((each) => ({
      type: "file",
      mime: each,
      url: `data:${each};base64,AAAA`,
    }))
    const { agent, bodies } = await on("anthropic", [{ call: "work" }, "Done", "Again"], {
      tools: returning({ output: "ok", attachments }),
    })
    const { sessionID } = await agent.generate("Go")
    expect((await agent.generate({ sessionID, prompt: "More" })).text).toBe("Again")
    expect([count(bodies[2], `cannot take it: a file (${mime})`), count(bodies[2], '"type":"image"')]).toEqual([1, 1])
  },
)

test("a picture that the provider refuses becomes a note too", async () => {
  const refusal = () =>
    Response.json({ type: "error", error: { type: "invalid", message: "Could not process image" } }, { status: 400 })
  const { agent, bodies } = await on("anthropic", [refusal(), "Done"])
  const files = [{ mime: "image/png", url: "data:image/png;base64,AAAA" }]
  expect((await agent.generate({ prompt: "Look", files })).text).toBe("Done")
  expect(bodies.map((body) => count(body, '"type":"image"'))).toEqual([1, 0])
})

test("blank text is left out, and a lone surrogate is replaced", async () => {
  const { agent, bodies } = await on("anthropic", [" \n", { call: "work" }, "Done"], { tools: returning("cut \ud83d") })
  const { sessionID } = await agent.generate("Go \ud83d")
  await agent.generate({ sessionID, prompt: "More" })
  expect(JSON.stringify(bodies[2])).not.toMatch(/\\ud83d|"text":"(\s|\\n)*"/)
})

test("an edit of an earlier reply is sent to the Responses API, from either loop", async () => {
  const edit = async (_input, { messages }) => messages[1]?.parts.forEach((part) => part.text && (part.text = "edited"))
  const { agent, model, bodies } = await on("responses", Array(4).fill("first"), {
    hooks: { "experimental.chat.messages.transform": edit },
  })
  await agent.generate({ sessionID: (await agent.generate("Go")).sessionID, prompt: "More" })
  const own = wrapLanguageModel({ model, middleware: agent.middleware() })
  const [go, more] = ["Go", "More"].map((content) => ({ role: "user", content }))
  const { response } = await generateText({ model: own, messages: [go] })
  await generateText({ model: own, messages: [go, ...response.messages, more] })
  for (const body of [bodies[1], bodies[3]])
    expect([count(body, "edited"), count(body, "item_reference")]).toEqual([1, 0])
})

test("an overload inside the stream is retried, and its half answer is not kept", async () => {
  const opening = (text) => [
    { type: "message_start", message: { usage: { input_tokens: 1 } } },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
  ]
  const ending = [
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 1 } },
    { type: "message_stop" },
  ]
  const failed = (type) => sse(...opening("half"), { type: "error", error: { type, message: "No" } })
  const { agent, bodies } = await on("anthropic", [
    failed("overloaded_error"),
    sse(...opening("whole"), ...ending),
    failed("invalid_request_error"),
  ])
  expect((await agent.stream("Go").result).text).toBe("whole")
  await expect(agent.stream("Go").result).rejects.toBeDefined()
  expect(bodies).toHaveLength(3)
})

describe.each(versions)("on %s", (version) => {
  test("the config's model is used without a `model`, and a list in `system` is kept beside an agent's prompt", async () => {
    const files = { "opencode.json": { model: "scripted/chosen", agent: { build: { prompt: "Theirs." } } } }
    const { agent, requests } = await scriptedAgent(version, ["Done"], { files, model: undefined, system: ["Mine."] })
    await agent.generate("Go")
    expect([requests[0].model, said(requests[0], "system")]).toEqual(["chosen", ["Mine.\nTheirs."]])
  })

  test("a name in the wrong case is corrected, but not into a tool that is hidden", async () => {
    const replies = [
      {
        calls: [
          ["Work", {}],
          ["Hidden", {}],
        ],
      },
      "Done",
    ]
    const tools = { ...returning("ran"), hidden: returning("ran").work }
    const hooks = { "chat.message": async (_input, { message }) => void (message.tools = { hidden: false }) }
    const { agent, requests } = await scriptedAgent(version, replies, { tools, hooks })
    await agent.generate("Go")
    expect(said(requests[1], "tool")).toEqual(["ran", expect.stringContaining("Hidden")])
  })

  test("a tool that is sent under another name may be called by its own", async () => {
    const tools = { "notes/add": returning("added").work }
    const { agent, requests } = await scriptedAgent(version, [{ calls: [["notes/add", {}]] }, "Done"], { tools })
    await agent.generate("Go")
    expect(said(requests[1], "tool")).toEqual(["added"])
  })

  test.each(["generateText", "streamText"])(
    "%s with the middleware is redacted, stored and announced",
    async (name) => {
      const ai = await import(version)
      const hooks = {
        "experimental.chat.messages.transform": async (_input, { messages }) => {
          for (const part of messages.flatMap(({ parts }) => parts)) {
            if (part.text) part.text = part.text.replace("hunter2", "***")
            if (part.state?.output) part.state.output = "***"
          }
        },
        "experimental.text.complete": async (_input, output) => void (output.text += "!"),
      }
      const replies = [{ text: "Wait", calls: [["Work", {}]] }, "All done"]
      const { agent, provider, requests, events } = await scriptedAgent(version, replies, {
        hooks,
        tools: returning("hunter2"),
      })
      const result = await ai[name]({
        model: ai.wrapLanguageModel({ model: provider("model"), middleware: agent.middleware({ sessionID: "s" }) }),
        tools: await agent.tools({ sessionID: "s" }),
        stopWhen: stepCountIs(5),
        messages: [
          {
            role: "user",
            content: [
              { type: "text", text: "It is hunter2" },
              { type: "file", mediaType: "image/png", data: new Uint8Array(3) },
            ],
          },
        ],
      })
      expect(await result.text).toBe("All done!")
      expect([count(requests, "hunter2"), count(requests[1], "image/png"), said(requests[1], "tool")]).toEqual([
        0,
        1,
        ["***"],
      ])
      const stored = agent.host.sessions
        .messages("s")
        .map(({ parts }) => parts.flatMap((part) => part.text ?? part.state?.status ?? []))
      expect(stored).toEqual([["It is hunter2"], ["Wait!", "completed"], ["All done!"]])
      expect(events.filter(({ type }) => type === "session.idle")).toHaveLength(1)
      expect(agent.host.diagnostics).toEqual([])
    },
  )
})

test("tools without the middleware say which hooks do not fire", async () => {
  const hooks = { "experimental.chat.messages.transform": async () => {} }
  const { agent, provider } = await scriptedAgent("ai", [{ calls: [["work", {}]] }], { hooks, tools: returning("ok") })
  await streamText({ model: provider("model"), tools: await agent.tools(), prompt: "Go" }).consumeStream()
  expect(agent.host.diagnostics).toMatchObject([
    { code: "hook-unfired", message: expect.stringContaining("messages.transform") },
  ])
})
