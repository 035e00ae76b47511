import { describe, expect, test } from "vitest"
import { project } from "../support/project.js"
import { calls, failure, model, recordingTool, resultsOf, says, script, storedTexts, textsOf } from "./support.js"

const turn = { sessionID: "s", model, prompt: "Go" }
const picture = (data) => ({ mime: "image/png", url: `data:image/png;base64,${data}` })
const streaming = (text, then) => (request) => {
  request.delta("text", text)
  return then(request)
}

test("streams, runs calls, and stores each text once", async () => {
  const look = recordingTool("at")
  const host = await project().open({ tools: { look } })
  const events = []
  const send = script(
    calls(["LOOK", '{"at":"it"}'], ["look", "{"], ["nothing"]),
    streaming("Hi", () => says("Hi")),
  )
  const result = await host.runTurn({ ...turn, send, onEvent: ({ type }) => events.push(type) })
  expect(result).toMatchObject({ text: "Hi", waiting: [] })
  expect(look.runs).toEqual([{ at: "it" }])
  expect(resultsOf(send.requests[1])).toEqual([
    "run 1",
    expect.stringMatching(/valid JSON/),
    expect.stringMatching(/no tool/),
  ])
  expect(storedTexts(host, "s")).toEqual(["Go", "Hi"])
  expect(result.messages[1].info.id).toBe(send.requests[1].messageID)
  expect(events.slice(-3)).toEqual(["step-end", "text", "step-end"])
})

test("fails the turn, and not the call, when `onEvent` throws at a tool's result", async () => {
  const host = await project().open({ tools: { look: recordingTool("at") } })
  const events = []
  function onEvent({ type }) {
    events.push(type)
    if (type === "tool-result") throw new Error("no screen")
  }
  const send = script(calls(["look", { at: "it" }]), says("Hi"))
  await expect(host.runTurn({ ...turn, send, onEvent })).rejects.toThrow("no screen")
  expect(events).toEqual(["tool-call", "tool-result"])
  await host.runTurn({ ...turn, send })
  expect(resultsOf(send.requests[1])).toEqual(["run 1"])
})

test("keeps the text so far when a client ignores the abort", async () => {
  const host = await project().open()
  const controller = new AbortController()
  const send = script(streaming("So far", () => new Promise(() => controller.abort())))
  await expect(host.runTurn({ ...turn, send, signal: controller.signal })).rejects.toMatchObject({ name: "AbortError" })
  expect(storedTexts(host, "s")).toEqual(["Go", "So far"])
})

test("runs built-in commands, and writes a title only if asked", async () => {
  const host = await project().open()
  const send = script(says("One"), says("Two"), says("A title\nand more"))
  await host.runTurn({ ...turn, prompt: "/init briefly", send })
  expect(textsOf(send.requests[0])[0]).toMatch(/AGENTS\.md[^]*briefly/)
  await host.runTurn({ ...turn, send, titles: true })
  await host.runTurn({ ...turn, send, titles: true })
  expect(send.requests.map(({ kind }) => kind)).toEqual(["step", "step", "title", "step"])
  expect(host.sessions.get("s").title).toBe("A title")
})

test("@path in a command's template or arguments attaches a file", async () => {
  const files = { ".opencode/commands/compare.md": "Compare @a.txt with @$1", "a.txt": "First", "b.txt": "Second" }
  const host = await project(files).open()
  const send = script()
  await host.runTurn({ ...turn, prompt: "/compare b.txt", send })
  expect(textsOf(send.requests[0])).toEqual([
    "Compare @a.txt with @b.txt",
    expect.stringContaining("First"),
    expect.stringContaining("Second"),
  ])
})

test("@path attaches a file, unless the rules refuse it", async () => {
  const host = await project({ "notes.txt": "Buy milk", ".env": "KEY=hunter2" }).open()
  const send = script()
  await host.runTurn({ ...turn, prompt: "See @notes.txt, @.env and @missing.txt.", send })
  const [, notes, secret, ...rest] = textsOf(send.requests[0])
  expect([notes, secret, rest]).toEqual([
    expect.stringContaining("Buy milk"),
    expect.stringContaining("not attached"),
    [],
  ])
  expect(JSON.stringify(host.sessions.messages("s"))).not.toContain("hunter2")
})

test("what chat.message adds without a reply follows the prompt", async () => {
  const plugin = async ({ client }) => ({
    async "chat.message"({ sessionID: id }, { parts }) {
      const body = { noReply: true, parts: [{ type: "text", text: "Added" }] }
      if (parts[0].text === "Go") await client.session.prompt({ path: { id }, body })
    },
  })
  const place = project()
  const database = `${place.root}/sessions.db`
  await (await place.open({ database, plugins: [plugin] })).runTurn({ ...turn, send: script() })
  expect(storedTexts(await place.open({ database }), "s")).toEqual(["Go", "Added", "Done"])
})

test("an abort straight after the first request or turn is not lost", async () => {
  const host = await project().open()
  const started = [host.prepareRequest({ sessionID: "s", model }), host.runTurn({ ...turn, send: script() })]
  const outcomes = Promise.allSettled(started)
  await host.sessions.abort("s")
  expect((await outcomes).map(({ reason }) => reason?.name)).toEqual(["AbortError", "AbortError"])
})

test("the third identical call in a row needs doom_loop", async () => {
  const look = recordingTool("at")
  const host = await project({ "opencode.json": { permission: { doom_loop: "deny" } } }).open({ tools: { look } })
  const send = script(...["a", "a", "a", "b"].map((at) => calls(["look", { at }])))
  await host.runTurn({ ...turn, send })
  expect(resultsOf(send.requests[4])).toEqual(["run 1", "run 2", expect.stringContaining("doom_loop"), "run 3"])
})

test("an abort ends the question about a template's command", async () => {
  const signals = []
  const onPermission = (_, { signal }) => new Promise(() => signals.push(signal))
  const files = { "opencode.json": { command: { now: { template: "It is !`date`" } } } }
  const host = await project(files).open({ enforce: { permission: { bash: "ask" } }, onPermission })
  const outcome = host.runTurn({ ...turn, prompt: "/now", send: script() }).catch(({ name }) => name)
  await expect.poll(() => signals.length).toBe(1)
  await host.sessions.abort("s")
  expect([await outcome, signals[0].aborted]).toEqual(["AbortError", true])
})

test("an auth plugin signs request.fetch, and is reported if that is not used", async () => {
  const fetch = async (_, { headers }) => new Response(new Headers(headers).get("x-api-key"))
  const auth = { provider: "stub", methods: [], loader: async () => ({ apiKey: "theirs", fetch }) }
  const host = await project().open({ plugins: [async () => ({ auth })], onLog() {} })
  await host.auth.set("stub", { type: "api", key: "stored" })
  const init = { headers: { "x-api-key": "ours" } }
  const send = script(async (request) => says(await (await request.fetch("http://model.invalid", init)).text()))
  expect((await host.runTurn({ ...turn, send })).text).toBe("theirs")
  expect(host.diagnostics).toEqual([])
  await host.runTurn({ ...turn, send })
  expect(host.diagnostics).toMatchObject([{ code: "hook-unfired", message: expect.stringContaining("auth") }])
})

describe("what a provider answers", () => {
  test("an overload is announced and retried, without its text", async () => {
    const host = await project().open()
    const statuses = []
    host.on("session.status", ({ properties }) => statuses.push(properties.status.type))
    await host.runTurn({ ...turn, send: script(streaming("Lost", () => failure(529, "Overloaded"))) })
    await host.settled()
    expect(statuses).toEqual(["busy", "retry", "busy", "idle"])
    expect(storedTexts(host, "s")).toEqual(["Go", "Done"])
  })

  test.each([
    ["max_tokens", "reply-cut-off"],
    ["refusal", "reply-refused"],
    ["content_filter", "reply-refused"],
  ])("a reply that ends with %s runs no tool, and is no summary", async (finish, code) => {
    const look = recordingTool()
    const host = await project().open({ tools: { look } })
    const send = script({ ...calls(["look"]), finish }, failure(400, "prompt is too long"), says("Half a", { finish }))
    await expect(host.runTurn({ ...turn, prompt: "Ticket 881", send })).rejects.toMatchObject({ code })
    await expect(host.runTurn({ ...turn, send })).rejects.toMatchObject({ code })
    await host.runTurn({ ...turn, send })
    expect(look.runs).toEqual([])
    expect(textsOf(send.requests[3])).toEqual(["Ticket 881", "Go", "Go"])
  })

  test("a session that is too long, even to summarise, is compacted", async () => {
    const host = await project().open()
    await host.runTurn({ ...turn, send: script(says("x".repeat(50_000))) })
    const sent = []
    const send = async (request) => {
      if (textsOf(request).join().length > 20_000) throw failure(400, "prompt is too long")
      sent.push(textsOf(request))
      return says(request.kind === "compaction" ? "Summary" : "Done")
    }
    expect((await host.runTurn({ ...turn, prompt: "More", send })).text).toBe("Done")
    expect(sent.at(-1).slice(-2)).toEqual(["Summary", "More"])
  })

  test("a picture that is too large is left out from then on, and others are not", async () => {
    const host = await project().open()
    const sent = []
    const send = async ({ messages }) => {
      sent.push(JSON.stringify(messages))
      if (sent.at(-1).includes("HUGE")) throw failure(413, "request_too_large")
      return says("Done")
    }
    await host.runTurn({ ...turn, files: [picture("HUGE")], send })
    await host.runTurn({ ...turn, files: [picture("TINY")], send })
    expect(sent.map((body) => body.match(/HUGE|TINY/g))).toEqual([["HUGE"], null, ["TINY"]])
  })
})

describe("an agent's own loop", () => {
  const request = { sessionID: "s", model, messages: [{ role: "user", content: [{ type: "text", text: "Go" }] }] }

  test("streams under the request's message id, and stops at a session abort", async () => {
    const look = recordingTool()
    const host = await project().open({ tools: { look } })
    const prepared = await host.prepareRequest(request)
    prepared.delta("text", "So far")
    await host.sessions.abort("s")
    expect(prepared.signal.aborted).toBe(true)
    await expect(prepared.finish(calls(["look"]))).rejects.toMatchObject({ name: "AbortError" })
    await expect(host.callTool("look", {}, { sessionID: "s", callID: "c" })).rejects.toMatchObject({
      name: "AbortError",
    })
    expect(host.sessions.message("s", prepared.messageID).parts.at(-1).text).toBe("So far")
    expect((await host.prepareRequest(request)).signal.aborted).toBe(false)
  })

  test("a call with no agent runs as the agent of the latest request", async () => {
    const host = await project().open({ tools: { write: recordingTool("filePath") } })
    const write = () => host.callTool("write", { filePath: "a.txt" }, { sessionID: "s" })
    await host.prepareRequest({ ...request, agent: "plan" })
    await expect(write()).rejects.toMatchObject({ code: "permission-denied" })
    await host.prepareRequest({ ...request, agent: "build" })
    expect((await write()).output).toBe("run 1")
  })
})
