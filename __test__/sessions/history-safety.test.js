// What holds for an agent's own history, whatever the agent does: nothing is lost, skipped or leaked.
import { createHash } from "node:crypto"
import { copyFileSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { project } from "../support/project.js"

const model = { providerID: "p", modelID: "m" }
const text = (words) => ({ type: "text", text: words })
const user = (words, id) => ({ role: "user", content: [text(words)], ...(id && { id }) })
const assistant = (words) => ({ role: "assistant", content: [text(words)] })
const call = (id, input = {}) => ({ type: "tool-call", id, name: "work", input })
const result = (id, value) => ({ type: "tool-result", id, name: "work", result: { type: "text", value } })
const hide = (words) => words.replaceAll("hunter2", "***")

const redacting = {
  "chat.message": async (_input, { parts }) => void (parts[0].text = hide(parts[0].text)),
  "experimental.text.complete": async (_input, output) => void (output.text = hide(output.text)),
}

async function looping({ hooks = {}, place = project(), ...options } = {}) {
  const seen = []
  const watching = { "chat.message": async (_input, { parts }) => void seen.push(parts[0].text) }
  const host = await place.open({ plugins: [async () => watching, async () => hooks], ...options })
  const prepare = (messages, sessionID = "s") => host.prepareRequest({ sessionID, model, messages })
  const ask = async (messages, words) => (await prepare(messages)).finish(assistant(words))
  const stored = () => host.sessions.messages("s").map(({ parts }) => parts.flatMap((part) => part.text ?? []).join())
  return { host, seen, prepare, ask, stored }
}

describe("a request only adds", () => {
  test("with a window that starts on a repeated exchange", async () => {
    const { ask, prepare, seen, stored } = await looping()
    const messages = []
    for (const answer of ["Done.", "Other", "Done."]) {
      messages.push(user("continue"))
      messages.push(await ask(messages, answer))
    }
    await prepare([...messages.slice(-2), user("continue")])
    expect(stored()).toEqual(["continue", "Done.", "continue", "Other", "continue", "Done.", "continue"])
    expect(seen).toHaveLength(4)
  })

  test("with a summary after the first message, and a side request", async () => {
    const { ask, stored } = await looping()
    await ask([user("task"), assistant("a1"), user("q2")], "a2")
    await ask([user("task"), user("Write a title")], "title")
    await ask([user("task"), assistant("summary"), user("q3")], "a3")
    expect(stored()).toEqual(["task", "a1", "q2", "a2", "Write a title", "title", "summary", "q3", "a3"])
  })

  test("a message is known by its id, and goes through the hooks again if it is edited", async () => {
    const { ask, prepare, seen } = await looping({ hooks: redacting })
    for (const id of ["u1", "u2", "u2", "u3"]) await ask([user("yes", id)], "ok")
    expect((await prepare([user("yes, hunter2", "u3")])).messages).toEqual([user("yes, ***", "u3")])
    expect(seen).toEqual(["yes", "yes", "yes", "yes, hunter2"])
    await expect(prepare([user("yes", {})])).rejects.toThrow("messages[0].id")
  })

  test("an edited reply with an id is stored beside its first version, once", async () => {
    const { ask, stored } = await looping()
    const summary = (words) => ({ ...assistant(words), id: "S" })
    await ask([summary("sum1"), user("b", "u1")], "a1")
    await ask([summary("sum2"), user("c", "u2")], "a2")
    await ask([summary("sum2"), user("d", "u3")], "a3")
    expect(stored()).toEqual(["sum1", "b", "a1", "sum2", "c", "a2", "d", "a3"])
  })

  test("a retry's other result is stored beside the first, once", async () => {
    const { host, prepare } = await looping()
    const reply = await (await prepare([user("q")])).finish({ role: "assistant", content: [call("c")] })
    for (const output of ["first", "second", "second", "first"]) {
      const request = await prepare([user("q"), reply, { role: "tool", content: [result("c", output)] }])
      expect(request.messages[2].content).toEqual([result("c", output)])
      await request.fail(new Error("overloaded"))
    }
    const part = host.sessions.messages("s")[1].parts.find(({ type }) => type === "tool")
    expect(part).toMatchObject({ state: { output: "first" }, laterResults: [{ output: "second" }] })
  })

  test("requests at the same time store a prompt once, though one of them is answered first", async () => {
    const { ask, seen } = await looping()
    await Promise.all([[user("q")], [user("side")], [user("q")], [user("q")]].map((messages) => ask(messages, "a")))
    expect(seen).toEqual(["q", "side"])
  })

  test("an edit in place is sent and seen, and an edit of what is sent does not last", async () => {
    const { ask, prepare, seen } = await looping()
    const messages = [user("first"), assistant("a1"), user("second")]
    messages.push(await ask(messages, "a2"), user("third"))
    const earlier = await prepare(messages)
    earlier.messages[1].content[0].text = "changed by the caller"
    messages[0].content[0].text = "edited"
    expect((await prepare(messages)).messages).toEqual([user("edited"), assistant("a1"), ...messages.slice(2)])
    expect(seen).toEqual(["first", "second", "third", "edited"])
  })

  test("messages that the memory has forgotten are not stored again, and stay redacted", async () => {
    const { prepare, seen } = await looping({ hooks: redacting, isolate: false, onLog() {} })
    const messages = Array.from({ length: 10_010 }, (_, at) => (at % 2 ? assistant(`${at}`) : user(`${at} hunter2`)))
    await prepare(messages)
    const request = await prepare([...messages, user("more")])
    expect([seen.length, request.messages.length, request.messages[0]]).toEqual([5006, 10_011, user("0 ***")])
  })
})

describe("a redaction stays in force", () => {
  const raw = [user("key hunter2"), assistant("saw hunter2")]
  const clean = [user("key ***"), assistant("saw ***")]

  test("after a restart without the plugin, however the history is rearranged", async () => {
    const place = project()
    const database = place.path("s.db")
    const first = await looping({ place, database, hooks: redacting })
    await first.ask([raw[0]], "saw hunter2")
    await first.host.close()
    const { prepare } = await looping({ place, database })
    const longer = { role: "assistant", content: [text("saw hunter2"), text("and more")] }
    for (const messages of [[raw[0]], [...raw, user("more")], [...raw, ...raw, user("again")], [raw[0], longer]]) {
      const sent = (await prepare(messages)).messages
      expect(JSON.stringify(sent)).toBe(hide(JSON.stringify(messages)))
    }
  })

  test.each([
    ["appends a word", [text("saw hunter2 today")]],
    ["adds a part", [text("saw hunter2"), text("yes, hunter2")]],
    ["splits the text", [text("saw"), text("hunter2")]],
  ])("when the caller %s in its own copy of the reply", async (_name, content) => {
    for (const fields of [{}, { id: "a1" }]) {
      const { host, prepare } = await looping({ hooks: redacting })
      await (await prepare([raw[0]])).finish({ ...raw[1], ...fields })
      const edited = [raw[0], { ...raw[1], ...fields, content }, user("more")]
      for (const messages of [edited, [...edited, assistant("ok"), user("again")]])
        expect(JSON.stringify((await prepare(messages)).messages)).toBe(hide(JSON.stringify(messages)))
      expect(JSON.stringify(host.sessions.messages("s"))).not.toContain("hunter2")
    }
  })

  test("and the hook changes each text of an edited reply once", async () => {
    const sign = async (_input, output) => void (output.text += "!")
    const { ask, prepare } = await looping({ hooks: { "experimental.text.complete": sign } })
    const reply = await ask([user("q")], "a")
    for (const added of [["b"], ["b"], ["b", "c"]]) {
      const { messages } = await prepare([user("q"), { ...reply, content: [...reply.content, ...added.map(text)] }])
      expect(messages[1].content).toEqual(["a", ...added].map((words) => text(`${words}!`)))
    }
  })

  test("and an edited reply that the hook refuses is not stored", async () => {
    async function signOrRefuse(_input, output) {
      if (output.text.includes("hunter2")) throw new Error("no")
      output.text += "!"
    }
    const { host, ask, prepare, stored } = await looping({ hooks: { "experimental.text.complete": signOrRefuse } })
    await ask([user("q")], "saw")
    await expect(prepare([user("q"), raw[1]])).rejects.toThrow("no")
    expect([stored(), host.sessions.status("s").type]).toEqual([["q", "saw!"], "idle"])
  })

  test("but the replies of an earlier process do not go through the hook again", async () => {
    const sign = async (_input, output) => void (output.text += "!")
    const { prepare } = await looping({ hooks: { "experimental.text.complete": sign } })
    const messages = [user("q"), assistant("a!"), user("more")]
    expect((await prepare(messages)).messages).toEqual(messages)
  })

  test("in a session whose messages have only a digest, as the first release stored them", async () => {
    const { host, prepare, seen, stored } = await looping()
    raw.forEach(({ role, content }, at) => {
      const digest = createHash("sha1").update(`${role}\0${content[0].text}`).digest("base64")
      const info = { id: `m${at}`, sessionID: "s", role, time: { created: 0 }, agent: "build", model, digest }
      host.sessions.putMessage(at === 0 ? info : { ...info, parentID: "m0" })
      host.sessions.putPart({ ...clean[at].content[0], sessionID: "s", messageID: info.id })
    })
    expect((await prepare([...raw, user("more")])).messages).toEqual([...clean, user("more")])
    expect([seen, stored()]).toEqual([["more"], ["key ***", "saw ***", "more"]])
  })
})

test("the history hook can redact every text that is sent", async () => {
  async function transform(_input, { messages }) {
    for (const part of messages.flatMap(({ parts }) => parts)) {
      if (part.text) part.text = hide(part.text)
      if (part.state) part.state = JSON.parse(hide(JSON.stringify(part.state)))
    }
  }
  const { prepare } = await looping({ hooks: { "experimental.chat.messages.transform": transform } })
  const searched = { ...call("w", { query: "hunter2" }), providerExecuted: true }
  const document = { type: "document", title: "hunter2", source: { type: "text", data: "is hunter2" } }
  const histories = {
    "a call whose input is text": [
      { role: "assistant", content: [call("c", '{"key":"hunter2')] },
      { role: "tool", content: [result("c", "bad JSON")] },
    ],
    "a provider's call and its result": [{ role: "assistant", content: [searched, result("w", "found hunter2")] }],
    "a provider's call with its result apart": [
      { role: "assistant", content: [searched] },
      { role: "tool", content: [result("w", "found hunter2")] },
    ],
    "parts of unknown types": [
      { role: "user", content: [text("Read"), document] },
      { role: "assistant", content: [{ type: "refusal", refusal: "not hunter2" }] },
      { role: "tool", content: [{ type: "approval", reason: "hunter2" }] },
    ],
  }
  for (const [name, messages] of Object.entries(histories))
    expect((await prepare(messages, name)).messages, name).toEqual(JSON.parse(hide(JSON.stringify(messages))))
})

test("the history hook's edits last for one request, and the caller's own fields reach the model", async () => {
  async function edit(_input, { messages }) {
    for (const { info, parts } of messages) {
      info.time.created = 0
      for (const part of parts) if (part.type === "text") part.text += "!"
    }
  }
  const { host, prepare } = await looping({ hooks: { "experimental.chat.messages.transform": edit } })
  const providerMetadata = { p: { itemId: "1" } }
  const marked = (words) => ({ role: "assistant", content: [{ ...text(words), providerMetadata }] })
  const sent = async (messages) => (await prepare(messages)).messages
  const first = [user("q1"), marked("a1"), user("q2"), assistant("a2"), user("q3")]
  expect(await sent(first)).toEqual([user("q1!"), marked("a1!"), user("q2!"), assistant("a2!"), user("q3!")])
  const stored = structuredClone(host.sessions.messages("s"))
  expect(stored.map(({ info }) => info.time.created)).not.toContain(0)

  const second = [user("q1"), assistant("a1"), user("q2"), marked("a2"), user("q3")]
  expect(await sent(second)).toEqual([user("q1!"), assistant("a1!"), user("q2!"), marked("a2!"), user("q3!")])
  expect(host.sessions.messages("s")).toEqual(stored)
})

describe("work that was aborted", () => {
  function gate() {
    let open
    const opened = new Promise((resolve) => (open = resolve))
    return { open, opened }
  }

  test.each(["run", "prompt"])("in sessions.%s changes nothing afterwards", async (way) => {
    const { host, prepare, ask } = await looping()
    const { sessions } = host
    const started = gate()
    const resumed = gate()
    async function ignoreAbort() {
      await (await prepare([user("q1")])).finish({ role: "assistant", content: [call("c")] })
      const asked = [user("q1"), { role: "assistant", content: [call("c")] }]
      const request = await prepare(asked)
      const failing = await prepare(asked)
      started.open()
      await resumed.opened
      const [{ info, parts }] = sessions.messages("s")
      sessions.putPart({ ...parts[0], text: "late" })
      sessions.putMessage({ ...info, id: "late" })
      sessions.removeMessage("s", info.id)
      sessions.setStatus("s", { type: "busy" })
      sessions.remove("s")
      await failing.fail(new Error("late"))
      return Promise.allSettled([prepare([user("late")]), request.finish(assistant("late"))])
    }
    let late
    const begin = () => (late = ignoreAbort())
    const ended = Promise.allSettled([way === "run" ? sessions.run("s", begin) : sessions.prompt("s", "q1", begin)])
    await started.opened
    await sessions.abort("s")
    await ended
    const [, cut] = sessions.messages("s")
    expect([cut.info.error.name, cut.parts[1].state.status]).toEqual(["MessageAbortedError", "error"])

    await sessions.run("s", () => ask([user("q2")], "a2"))
    const before = structuredClone(sessions.messages("s"))
    resumed.open()
    expect((await late).map(({ reason }) => reason.name)).toEqual(["AbortError", "AbortError"])
    expect([sessions.messages("s"), sessions.status("s").type]).toEqual([before, "idle"])
  })

  test("runs no more tools", async () => {
    const runs = []
    const { host } = await looping({ tools: { work: { description: "Works", args: {}, execute: () => runs.push(1) } } })
    let late
    const running = host.sessions.run("s", async () => {
      void host.sessions.abort("s")
      late = host.callTool("work", {}, { sessionID: "s" })
      await late
    })
    await expect(running).rejects.toMatchObject({ name: "AbortError" })
    await expect(late).rejects.toMatchObject({ name: "AbortError" })
    expect(runs).toEqual([])
  })

  test("does not silence a plugin whose hook it ran", async () => {
    const resumed = gate()
    let noted
    const plugin = async ({ client }) => ({
      async "chat.params"() {
        const body = { noReply: true, parts: [text("A note")] }
        noted = resumed.opened.then(() => client.session.prompt({ path: { id: "s" }, body }))
      },
    })
    const { host, prepare, stored } = await looping({ plugins: [plugin], isolate: false })
    const run = host.sessions.run("s", () => prepare([user("q")]).then(() => host.sessions.abort("s")))
    await expect(run).rejects.toMatchObject({ name: "AbortError" })
    resumed.open()
    await noted
    expect(stored()).toEqual(["q", "A note"])
  })
})

describe("on a file", () => {
  async function onFile() {
    const place = project()
    return looping({ place, database: place.path("s.db"), isolate: false })
  }

  test("a new session's first turn inside sessions.run stores its prompt", async () => {
    const { host, ask, stored } = await onFile()
    await host.sessions.run("s", () => ask([user("q")], "a"))
    expect(stored()).toEqual(["q", "a"])
  })

  test("a call's real result replaces the error that it got after a kill", async () => {
    const place = project()
    const killed = await looping({ place, database: place.path("s.db"), isolate: false })
    const reply = { role: "assistant", content: [call("c")] }
    await killed.host.sessions.run("s", async () => {
      await (await killed.prepare([user("q")])).finish(reply)
      // The files as they are at this moment are what a killed process leaves.
      for (const suffix of ["", "-wal"]) copyFileSync(place.path(`s.db${suffix}`), place.path(`copy.db${suffix}`))
    })
    const { host, ask } = await looping({ place, database: place.path("copy.db"), isolate: false })
    const state = () => host.sessions.messages("s")[1].parts.find(({ type }) => type === "tool").state
    expect(state().error).toContain("cut off")
    await host.sessions.run("s", () => ask([user("q"), reply, { role: "tool", content: [result("c", "real")] }], "a"))
    expect(state()).toMatchObject({ status: "completed", output: "real" })
  })

  test("a session that the cache has dropped during its request goes idle", async () => {
    const { host, prepare, stored } = await onFile()
    const request = await prepare([user("q")])
    for (let count = 0; count < 1001; count++) host.sessions.setStatus(`other${count}`, { type: "busy" })
    expect(host.sessions.status("s").type).toBe("busy")
    const idle = []
    host.on("session.idle", ({ properties }) => idle.push(properties.sessionID))
    await request.finish(assistant("a"))
    expect([idle, stored()]).toEqual([["s"], ["q", "a"]])
  })
})
