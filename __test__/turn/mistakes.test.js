// Mistakes that a newcomer makes, each of which would otherwise pass without a sign.
import { MockLanguageModelV3 } from "ai/test"
import { expect, test } from "vitest"
import { createAgent } from "opencode-plugin-host/ai-sdk"
import { project } from "../support/project.js"
import { calls, model, recordingTool, says, script } from "./support.js"

const turn = { model, prompt: "Go" }

test("refuses an option that a turn would ignore", async () => {
  const { directory, env } = project()
  const agent = await createAgent({ directory, env, model: new MockLanguageModelV3() })
  const send = script()
  const run = (options) => agent.host.runTurn({ ...turn, send, ...options })
  const signal = AbortSignal.abort()
  await expect(run({ sessionId: "s" })).rejects.toThrow("Rename it to `sessionID`")
  await expect(run({ abortSignal: signal })).rejects.toThrow("Rename it to `signal`")
  await expect(run({ tools: {} })).rejects.toThrow("Give it to `createHost`")
  await expect(run({ onPermission: () => "reject" })).rejects.toThrow("Give it to `createHost`")
  await expect(run({ messages: [] })).rejects.toThrow("Pass the new `prompt`")
  await expect(run({ prompt: undefined, replies: { id: "once" } })).rejects.toThrow("needs a `sessionID`")
  await expect(agent.generate({ prompt: "Go", signal })).rejects.toThrow("Rename it to `abortSignal`")
  expect(() => agent.stream({ prompt: "Go", sessionId: "s" })).toThrow("Rename it to `sessionID`")
  expect(send.requests).toEqual([])
  expect(await run({ sessionID: "s", sessionId: "s", user: "mine", tools: undefined })).toMatchObject({ text: "Done" })
  await agent.close()
})

test("refuses a reply that is still in its provider's format", async () => {
  const host = await project().open()
  const run = (reply) => host.runTurn({ ...turn, send: script(reply) })
  const content = [{ type: "tool_use", id: "a", name: "look", input: {} }]
  await expect(run({ role: "assistant", content })).rejects.toThrow("provider's format")
  await expect(run(says("", { tool_calls: [{ id: "a" }] }))).rejects.toThrow("provider's format")
  await expect(run(says("Hi", { tokens: { prompt_tokens: 3 } }))).rejects.toThrow("{ input, output }")
  await expect(run(says("Hi", { tokens: 3 }))).rejects.toThrow("{ input, output }")
  await expect(run((request) => request.delta("Hi"))).rejects.toThrow('delta("text", piece)')
  const { messages } = await run(says("Hi", { tool_calls: [], tokens: { input: 3, output: undefined } }))
  expect(messages[0].info.tokens).toEqual({ input: 3, output: 0, reasoning: 0, cache: { read: 0, write: 0 } })
})

test("tells the agent's author when `onPermission` gives no answer", async () => {
  const look = recordingTool()
  const place = project({ "opencode.json": { permission: { look: "ask" } } })
  const host = await place.open({ tools: { look }, onPermission: () => true, onLog() {} })
  await host.runTurn({ ...turn, send: script(calls(["look"])) })
  expect(look.runs).toEqual([])
  expect(host.diagnostics).toMatchObject([
    { code: "permission-reply", message: expect.stringMatching(/^onPermission/) },
  ])
})

test("an own loop takes the replies of a `send` that was written for runTurn", async () => {
  const look = recordingTool("at")
  const host = await project({ "opencode.json": { permission: { read: { "secret.txt": "deny" } } } }).open({
    tools: { look },
  })
  const messages = [{ role: "user", content: [{ type: "text", text: "Go" }] }]
  const prepare = () => host.prepareRequest({ sessionID: "s", model, messages })
  const given = { ...calls(["look", '{"at":"it"}']), finish: "tool_calls", tokens: { input: 3, output: 2 } }
  const reply = await (await prepare()).finish(given)
  const [{ id, name, input }] = reply.content
  const { output } = await host.callTool(name, input, { sessionID: "s", callID: id })
  expect(look.runs).toEqual([{ at: "it" }])
  messages.push(reply, {
    role: "tool",
    content: [{ type: "tool-result", id, name, result: { type: "text", value: output } }],
  })
  const next = await prepare()
  expect(next.messages[1].content).toEqual(given.content)
  await next.finish(says("Done"))
  const stored = host.sessions.messages("s").map(({ info }) => info)
  expect(stored).toMatchObject([
    {},
    { finish: "tool-calls", tokens: { input: 3, output: 2, reasoning: 0 } },
    { finish: "stop" },
  ])

  const secret = JSON.stringify({ filePath: "secret.txt" })
  expect(host.check("read", secret).action).toBe("deny")
  await expect(host.authorize("read", secret)).rejects.toMatchObject({ code: "permission-denied" })
})

test("refuses a database path that starts with ~", async () => {
  await expect(project().open({ database: "~/sessions.db" })).rejects.toThrow("not expanded")
})
