// A streamed turn of 40 tool calls through `createAgent` and on the bare AI SDK, and how `prepareRequest` grows with the history.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible"
import { jsonSchema, stepCountIs, streamText, tool } from "ai"
import { createAgent } from "opencode-plugin-host/ai-sdk"
import { figure, layOut, race, row, times } from "./measure.mjs"

const CALLS = 40

/** The real provider package with no network, so that nothing hides what the loop itself costs. */
async function fetch(_url, { body }) {
  const made = body.split('"role":"tool"').length - 1
  const tool_calls = [
    { index: 0, id: `c${made}`, type: "function", function: { name: "look", arguments: `{"at":"${made}"}` } },
  ]
  const [delta, finish_reason] = made < CALLS ? [{ tool_calls }, "tool_calls"] : [{ content: "Done" }, "stop"]
  const chunk = JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })
  return new Response(`data: ${chunk}\n\ndata: [DONE]\n\n`, { headers: { "content-type": "text/event-stream" } })
}

const model = createOpenAICompatible({ name: "scripted", baseURL: "http://model.invalid", fetch })("model")
const inputSchema = jsonSchema({ type: "object", properties: { at: { type: "string" } } })
const tools = { look: tool({ description: "Looks", inputSchema, execute: async () => "A line of text. ".repeat(60) }) }
const idle = async () => {}
const hooks = ["tool.execute.before", "tool.execute.after", "chat.params", "experimental.chat.messages.transform"]
const plugins = [async () => Object.fromEntries(hooks.map((hook) => [hook, idle]))]
const agent = await createAgent({ ...layOut({}), watch: false, model, tools, plugins })

async function drain({ fullStream }) {
  for await (const part of fullStream) if (part.type === "error") throw part.error
}

const turn = await race({
  bare: () => drain(streamText({ model, tools, prompt: "Go", stopWhen: stepCountIs(CALLS + 1) })),
  ours: () => drain(agent.stream("Go")),
})
row(
  `A streamed turn of ${CALLS} tool calls`,
  `${figure(turn.ours)} ms`,
  `${figure(turn.ours / turn.bare)}x the bare AI SDK`,
)

const request = (count) => {
  const message = (at) => ({ role: at % 2 ? "assistant" : "user", content: [{ type: "text", text: `Words ${at}` }] })
  const given = { sessionID: `s${count}`, model: { providerID: "p", modelID: "m" }, messages: times(count, message) }
  return () => agent.host.prepareRequest(given)
}
const { small, large } = await race({ small: request(1000), large: request(4000) })
row("prepareRequest, 1,000 messages", `${figure(small)} ms`, `four times ${figure(large / small)}x`)
await agent.close()
