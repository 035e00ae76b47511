// A loop that the AI SDK runs, on a scripted model which hands the tool whatever it was told.
import assert from "node:assert/strict"
import { createOpenAICompatible } from "@ai-sdk/openai-compatible"
import { generateText, stepCountIs, wrapLanguageModel } from "ai"
import { createAgent } from "opencode-plugin-host/ai-sdk"
import { scriptedModel } from "../../../__test__/support/scripted-model.js"
import vibeguard from "./vibeguard.mjs"

const prompt = "Deploy with open-sesame-42 and tell ada@mail.invalid"

export default {
  ...vibeguard,
  title: "Redacts under `generateText`, with `agent.tools()` and `agent.middleware()`",
  async run() {
    const endpoint = await scriptedModel([
      ({ messages }) => ({ calls: [["echo", { words: messages.at(-1).content }]] }),
      ({ messages }) => messages.at(-1).content,
      "Bye.",
    ])
    const model = createOpenAICompatible({ name: "scripted", baseURL: endpoint.url })("model")
    const heard = []
    const echo = {
      description: "Echo",
      args: {},
      execute: async ({ words }) => {
        heard.push(words)
        return words
      },
    }
    const agent = await createAgent({ model, tools: { echo }, offline: true, watch: false })
    const loop = {
      model: wrapLanguageModel({ model, middleware: agent.middleware() }),
      tools: await agent.tools(),
      stopWhen: stepCountIs(5),
    }
    const { text, response } = await generateText({ ...loop, prompt })
    const history = [{ role: "user", content: prompt }, ...response.messages, { role: "user", content: "Thanks." }]
    await generateText({ ...loop, messages: history })
    await agent.close()

    assert.equal(endpoint.requests.length, 3)
    assert.doesNotMatch(JSON.stringify(endpoint.requests), /sesame|ada@/)
    assert.deepEqual([heard, text], [[prompt], prompt])
    // A placeholder ends in a digest under a random key.
    return endpoint.requests[2].messages.slice(-3, -1).map(({ content }) => content.replace(/[\da-f]{12}/g, "digest"))
  },
}
