// A session that follows an agent's own history through summaries, notes, retries and refusals.
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const model = { providerID: "p", modelID: "m" }
const text = (words) => ({ type: "text", text: words })
const user = (words) => ({ role: "user", content: [text(words)] })
const assistant = (words) => ({ role: "assistant", content: [text(words)] })
const call = (id, name = "echo") => ({ role: "assistant", content: [{ type: "tool-call", id, name, input: {} }] })
const result = (id, given = { type: "text", value: "ok" }) => ({
  role: "tool",
  content: [{ type: "tool-result", id, name: "echo", result: given }],
})

async function looping(hooks = {}, files) {
  let client
  async function plugin(context) {
    client = context.client
    return hooks
  }
  const host = await project(files).open({ plugins: [plugin] })
  const prepare = (messages, more) => host.prepareRequest({ sessionID: "s", model, messages, ...more })
  const stored = () => host.sessions.messages("s").map(({ parts }) => parts.flatMap((part) => part.text ?? []).join())
  const note = (parts) => client.session.prompt({ path: { id: "s" }, body: { noReply: true, parts } })
  return { host, prepare, stored, note }
}

test("a summary in the place of old messages is stored once, and so are those that follow it", async () => {
  const seen = []
  const { prepare, stored } = await looping({
    "chat.message": async (_input, { parts }) => void seen.push(parts[0].text),
  })
  await (await prepare([user("1"), assistant("2"), user("3")])).finish(assistant("4"))
  const messages = [user("summary"), assistant("noted"), user("3"), assistant("4")]
  for (const [asked, answered] of ["56", "78", "9X"]) {
    messages.push(user(asked))
    await prepare(messages)
    const request = await prepare(messages)
    expect(request.messages).toEqual(messages)
    messages.push(await request.finish(assistant(answered)))
  }
  expect(stored().join(" ")).toBe("1 2 3 4 summary noted 5 6 7 8 9 X")
  expect(seen.join(" ")).toBe("1 3 summary 5 7 9")
})

test("a note that a plugin adds in the midst of a turn is in every later request", async () => {
  const { prepare, note } = await looping()
  await (await prepare([user("Go")])).finish(call("a"))
  await note([text("A note")])
  const given = [user("Go"), call("a"), result("a")]
  await (await prepare(given)).finish(call("b"))
  const later = [call("b"), result("b")]
  expect((await prepare([...given, ...later])).messages).toEqual([...given, user("A note"), ...later])
})

test("a refused call that is tried again is judged by the same agent", async () => {
  const files = { "opencode.json": { agent: { careful: { permission: { bash: "deny" } } } } }
  const { host, prepare } = await looping({}, files)
  await (await prepare([user("Go")], { agent: "careful" })).finish(call("c", "bash"))
  for (const _ of [1, 2])
    await expect(host.authorize("bash", { command: "ls" }, { sessionID: "s", callID: "c" })).rejects.toThrow(/denied/)
  expect(host.sessions.messages("s")[1].parts.filter(({ type }) => type === "tool")).toHaveLength(1)
})

test("a tool that the session, or a hook on the prompt, has switched off is refused if the model calls it", async () => {
  const { host, prepare } = await looping({
    "chat.message": async (_input, { message }) => void (message.tools = { grep: false }),
  })
  host.sessions.create({ id: "s", permission: [{ permission: "bash", pattern: "*", action: "deny" }] })
  const content = ["bash", "grep", "glob"].flatMap((name) => call(name, name).content)
  await (await prepare([user("Go")])).finish({ role: "assistant", content })
  const authorize = (name) => host.authorize(name, { command: "ls", pattern: "a" }, { sessionID: "s", callID: name })
  for (const name of ["bash", "grep"]) await expect(authorize(name)).rejects.toThrow("switched off")
  await expect(authorize("glob")).resolves.toHaveProperty("args")
})

test("the history hook sees the words of a text file, which a model reads as any others", async () => {
  const { prepare, note } = await looping({
    "experimental.chat.messages.transform": async (_input, { messages }) => {
      for (const part of messages.flatMap(({ parts }) => parts)) {
        if (part.text) part.text = part.text.replaceAll("hunter2", "***")
        if (part.state?.output) part.state.output = part.state.output.replaceAll("hunter2", "***")
      }
    },
  })
  const mime = "text/plain"
  const data = btoa("key hunter2")
  const uri = `data:${mime};base64,${data}`
  const given = [
    { role: "user", content: [{ type: "media", media: { source: { type: "base64", mediaType: mime, data } } }] },
    { role: "user", content: [{ type: "media", media: { source: { type: "url", url: uri } } }] },
    call("a"),
    result("a", { type: "content", value: [text("Read"), { type: "file", uri, mime }] }),
  ]
  await prepare(given)
  await note([{ type: "file", mime, url: uri }])
  for (const { messages } of [await prepare(given), await prepare(undefined)]) {
    expect(JSON.stringify(messages).match(/key \*\*\*/g)).toHaveLength(4)
    expect(JSON.stringify(messages)).not.toMatch(new RegExp(`hunter2|${data}`))
  }
})

test("a refused message, or a malformed reply, does not leave the session busy", async () => {
  const fault = new Error("no")
  const { host, prepare } = await looping({
    "chat.message": async (_input, { parts }) => parts[0].text === "Bad" && Promise.reject(fault),
  })
  await (await prepare([user("Go")])).finish(call("a"))
  await expect(prepare([user("Go"), call("a"), result("a"), user("Bad")])).rejects.toBe(fault)
  expect(host.sessions.status("s").type).toBe("idle")
  await expect((await prepare([user("Go")])).finish("words")).rejects.toMatchObject({ code: "request-invalid" })
  expect(host.sessions.status("s").type).toBe("idle")
})

test("a loop that stops after a call can set the session idle", async () => {
  const { host, prepare } = await looping()
  let count = 0
  host.on("session.idle", () => count++)
  await (await prepare([user("Go")])).finish(call("a"))
  host.sessions.setStatus("s", { type: "idle" })
  expect(count).toBe(1)
})
