// The pieces of an AI SDK prompt that the host has no shape for, on their way through the history hook.
import { MockLanguageModelV3 } from "ai/test"
import { createAgent } from "opencode-plugin-host/ai-sdk"
import { expect, onTestFinished, test } from "vitest"
import { project } from "../support/project.js"

const hide = (words) => words.replaceAll("hunter2", "***")

test("the history hook redacts a late system message, a provider's call and an approval's reason", async () => {
  async function transform(_input, { messages }) {
    for (const part of messages.flatMap(({ parts }) => parts)) {
      if (part.text) part.text = hide(part.text)
      if (part.state) part.state = JSON.parse(hide(JSON.stringify(part.state)))
    }
  }
  const { directory, env } = project()
  const model = new MockLanguageModelV3()
  const plugins = [async () => ({ "experimental.chat.messages.transform": transform })]
  const agent = await createAgent({ directory, env, offline: true, watch: false, model, plugins })
  onTestFinished(() => agent.close())
  const search = { toolCallId: "w", toolName: "search" }
  const prompt = [
    { role: "user", content: [{ type: "text", text: "Go" }] },
    { role: "system", content: "The key is hunter2" },
    {
      role: "assistant",
      content: [
        { type: "tool-call", ...search, input: { query: "hunter2" }, providerExecuted: true },
        { type: "tool-result", ...search, output: { type: "text", value: "found hunter2" } },
      ],
    },
    {
      role: "tool",
      content: [{ type: "tool-approval-response", approvalId: "a", approved: false, reason: "hunter2" }],
    },
  ]
  const sent = await agent.middleware({ sessionID: "s" }).transformParams({ params: { prompt }, model })
  expect(sent.prompt.slice(-prompt.length)).toEqual(JSON.parse(hide(JSON.stringify(prompt))))
})
