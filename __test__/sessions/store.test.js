// The session store, and the prompts and commands that run in a session.
import { describe, expect, test } from "vitest"
import { connect, say, texts } from "../support/client.js"

const echo = { prompt: ({ text }) => `echo: ${text}` }
const message = (sessionID, id) => ({ id, sessionID, role: "user", time: { created: 0 } })

test("sessions are created, changed and deleted with their children", async () => {
  const { client, host, events } = await connect()
  const { data: parent } = await client.session.create()
  const { data: child } = await client.session.create({ body: { parentID: parent.id, title: "Child" } })
  const path = { id: parent.id }
  expect(parent).toMatchObject({ directory: host.directory, projectID: host.project.id })
  expect((await client.session.update({ path, body: { title: "Named", id: "other" } })).data).toMatchObject({
    id: parent.id,
    title: "Named",
  })
  expect((await client.session.children({ path })).data).toEqual([child])
  expect((await client.session.list({ query: { roots: true } })).data).toMatchObject([{ title: "Named" }])
  expect((await client.session.create({ body: { title: 7 } })).error.data.message).toContain("`title` of type string")

  await client.session.delete({ path })
  expect((await client.session.get({ path: { id: child.id } })).error.name).toBe("NotFoundError")
  expect(events.map(({ type, properties }) => [type, properties.info.id])).toEqual([
    ["session.created", parent.id],
    ["session.created", child.id],
    ["session.updated", parent.id],
    ["session.deleted", child.id],
    ["session.deleted", parent.id],
  ])
})

test("plugins can read what the agent stores, and get events for it", async () => {
  const { client, host, types } = await connect()
  const { sessions } = host
  const id = "a/b c"
  const todos = [{ content: "Test", status: "pending", priority: "high" }]
  for (const messageID of ["one", "two"]) sessions.putMessage(message(id, messageID))
  const part = sessions.putPart({ type: "text", text: "Hel", sessionID: id, messageID: "two" })
  sessions.putPart({ ...part, text: "Hello" })
  sessions.setTodos(id, todos)

  expect(texts((await client.session.messages({ path: { id }, query: { limit: 1 } })).data)).toEqual(["Hello"])
  expect((await client.session.message({ path: { id, messageID: "one" } })).data.info.id).toBe("one")
  expect((await client.session.todo({ path: { id } })).data).toEqual(todos)
  expect([
    sessions.removePart(id, "two", part.id),
    sessions.removeMessage(id, "one"),
    sessions.removeMessage(id, "one"),
  ]).toEqual([true, true, false])
  expect(texts(sessions.messages(id))).toEqual([""])
  expect([...new Set(types())]).toEqual([
    "session.created",
    "message.updated",
    "message.part.updated",
    "todo.updated",
    "message.part.removed",
    "message.removed",
  ])
})

describe("a prompt", () => {
  test("goes through chat.message to the back end, and both messages are stored", async () => {
    const adding = async () => ({
      "chat.message": async (_, { parts }) => void parts.push({ type: "text", text: "please" }),
    })
    const { client, host, types } = await connect(
      { "opencode.json": { model: "acme/big/v2" } },
      { backend: echo, plugins: [adding] },
    )
    const { id } = host.sessions.create()
    const { data } = await client.session.prompt(say(id, "hi"))

    expect(data.info).toMatchObject({
      role: "assistant",
      agent: "build",
      providerID: "acme",
      modelID: "big/v2",
      finish: "stop",
      time: { completed: expect.any(Number) },
    })
    expect(texts(host.sessions.messages(id))).toEqual(["hi|please", "echo: hi\nplease"])
    expect(types().filter((type) => type.startsWith("session"))).toEqual([
      "session.created",
      "session.status",
      "session.status",
      "session.idle",
    ])

    const { data: fork } = await client.session.fork({ path: { id }, body: { messageID: data.info.id } })
    expect(texts(host.sessions.messages(fork.id))).toEqual(["hi|please"])
  })

  test("with no model behind it is a clear error, unless it wants no reply", async () => {
    const { client, host, problems } = await connect()
    const { id } = host.sessions.create()
    for (const method of ["prompt", "promptAsync"])
      expect((await client.session[method](say(id, "hi"))).error.data.message).toMatch(
        /no model.*`backend` with `prompt`/,
      )
    expect((await client.session.summarize({ path: { id } })).response.status).toBe(501)
    expect(problems("no-backend")).toHaveLength(3)
    expect((await client.session.prompt(say(id, "note", { noReply: true }))).data.info.role).toBe("user")
    expect(texts(host.sessions.messages(id))).toEqual(["note"])

    const detach = host.sessions.attach(echo)
    expect(texts([await host.sessions.prompt(id, "hi")])).toEqual(["echo: hi"])
    detach()
    await expect(host.sessions.prompt(id, "hi")).rejects.toMatchObject({ code: "no-backend" })
  })

  test("that is malformed, or for an unknown agent or session, is refused", async () => {
    const { client, host } = await connect({}, { backend: echo })
    const { id } = host.sessions.create()
    const refusal = async (options) => (await client.session.prompt(options)).error.data.message
    expect(await refusal({ path: { id }, body: { parts: [null] } })).toContain("must be an object")
    expect(await refusal(say(id, "hi", { model: "a/b" }))).toContain("`model`")
    expect(await refusal(say(id, "hi", { agent: "nobody" }))).toContain('Agent not found: "nobody"')
    expect(await refusal(say("gone", "hi"))).toContain("Session not found")
    expect(host.sessions.messages(id)).toEqual([])
  })

  test("whose responder throws ends in session.error, then idle", async () => {
    const { host, types } = await connect()
    const fail = (thrown) => host.sessions.prompt("s", "hi", () => Promise.reject(thrown))
    expect((await fail(new Error("broken"))).info.error).toEqual({ name: "UnknownError", data: { message: "broken" } })
    expect(types().slice(-3)).toEqual(["session.error", "session.status", "session.idle"])
    expect((await fail({ message: "slow down", statusCode: 429 })).info.error).toMatchObject({
      name: "APIError",
      data: { statusCode: 429 },
    })
  })

  test("waits for its own session's turns only", async () => {
    const release = new Map()
    const prompt = ({ text }) => new Promise((resolve) => release.set(text, resolve))
    const { client, host, events } = await connect({}, { backend: { prompt } })
    for (const id of ["a", "b"]) host.sessions.create({ id })
    for (const text of ["a1", "a2", "b1"])
      expect((await client.session.promptAsync(say(text[0], text))).response.status).toBe(204)

    await expect.poll(() => [...release.keys()]).toEqual(["a1", "b1"])
    release.get("a1")("done")
    await expect.poll(() => release.has("a2")).toBe(true)
    expect((await client.session.status()).data).toEqual({ a: { type: "busy" }, b: { type: "busy" } })
    release.get("a2")("done")
    await expect.poll(async () => (await client.session.status()).data).toEqual({ b: { type: "busy" } })
    expect(events.filter(({ type }) => type === "session.idle")).toHaveLength(1)
  })

  test.each([
    ["abort", ({ client }) => client.session.abort({ path: { id: "s" } }), 1],
    ["deletion", ({ client }) => client.session.delete({ path: { id: "s" } }), 0],
    ["closing", ({ host }) => host.close(), 1],
  ])("ends on %s, even if the responder ignores its signal", async (_, end, left) => {
    const signals = []
    const connection = await connect({}, { backend: { prompt: ({ abort }) => new Promise(() => signals.push(abort)) } })
    const { sessions } = connection.host
    const turns = [sessions.prompt("s", "running"), sessions.prompt("s", "waiting")]
    await expect.poll(() => signals.length).toBe(1)
    await end(connection)
    expect((await Promise.all(turns)).map(({ info }) => info.error.name)).toEqual([
      "MessageAbortedError",
      "MessageAbortedError",
    ])
    expect([signals.map(({ aborted }) => aborted), sessions.status("s").type, sessions.list().length]).toEqual([
      [true],
      "idle",
      left,
    ])
  })

  test("has the parts of the tools that it calls in its reply", async () => {
    const { host } = await connect({}, { tools: { clock: { description: "", args: {}, execute: () => "noon" } } })
    const reply = await host.sessions.prompt("s", "time?", async ({ sessionID, reply: { id } }) => {
      const { output } = await host.callTool("clock", {}, { sessionID, messageID: id })
      return { text: output, cost: 2 }
    })
    expect(reply).toMatchObject({
      info: { cost: 2 },
      parts: [{ tool: "clock", state: { status: "completed", output: "noon" } }, { text: "noon" }],
    })
  })
})

describe("a command", () => {
  const run = async (template, typed) => {
    const { host } = await connect({ "opencode.json": { command: { go: { template } } } })
    const reply = await host.sessions.command("s", { command: "go", arguments: typed }, ({ text }) => text)
    return reply.parts[0].text
  }

  test.each([
    ["$1 then $2", `one "two and" three`, "one then two and three"],
    ["!`echo a $1 | tr a b; exit 1`.", "", "b\n."],
    ["Review", "this", "Review\n\nthis"],
    ["Say $ARGUMENTS", "$& $1 !`echo no`", "Say $& $1 !`echo no`"],
    [
      "!`printf '[%s]' $ARGUMENTS \"x $ARGUMENTS\" 'y $ARGUMENTS'`",
      `a'"; $(b)`,
      `[a'"; $(b)][x a'"; $(b)][y a'"; $(b)]`,
    ],
  ])("fills in %s", async (template, typed, expected) => {
    expect(await run(template, typed)).toBe(expected)
  })

  test("for a subagent becomes a subtask of the session's own agent", async () => {
    const config = {
      agent: { critic: { mode: "subagent" } },
      command: { go: { template: "Judge $1", agent: "critic" } },
    }
    const { host } = await connect({ "opencode.json": config }, { backend: echo })
    await host.sessions.command("s", { command: "go", arguments: "this" })
    expect(host.sessions.messages("s")[0]).toMatchObject({
      info: { agent: "build" },
      parts: [{ type: "subtask", agent: "critic", command: "go", prompt: "Judge this" }],
    })
  })

  test("runs its hook and its agent, unless the back end takes it over", async () => {
    const marking = async () => ({
      "command.execute.before": async ({ command }, { parts }) => void (parts[0].text += ` (${command})`),
    })
    const files = { "opencode.json": { command: { go: { template: "Go", agent: "plan" } } } }
    const { client, host, types } = await connect(files, { backend: echo, plugins: [marking] })
    const send = (command) =>
      client.session.command({ path: { id: host.sessions.create().id }, body: { command, arguments: "" } })
    expect((await send("go")).data).toMatchObject({ info: { agent: "plan" }, parts: [{ text: "echo: Go (go)" }] })
    expect(types()).toContain("command.executed")
    expect((await send("stop")).error.data.message).toContain("Available commands: init, review, go")
    host.sessions.attach({ command: (_, { command }) => ({ info: { id: command }, parts: [] }) })
    expect((await send("stop")).data.info.id).toBe("stop")
  })
})

test("the agent's own store answers first, and the host's fills the gaps", async () => {
  const own = { id: "own", title: "Mine", time: { created: 0, updated: 0 } }
  const sessions = {
    list: () => [own],
    messages: (id) =>
      id === "own" ? [{ info: message(id, "m"), parts: [{ type: "text", text: "kept" }] }] : undefined,
    todos: () => Promise.reject(new Error("the database is down")),
  }
  const summarized = []
  const { client, types } = await connect(
    {},
    { backend: { ...echo, sessions, summarize: (id) => summarized.push(id) } },
  )
  const path = { id: "own" }
  expect((await client.session.get({ path })).data).toEqual(own)
  expect(texts((await client.session.messages({ path })).data)).toEqual(["kept"])
  expect(texts([(await client.session.prompt(say("own", "hi"))).data])).toEqual(["echo: hi"])
  expect(types()).not.toContain("session.created")
  expect((await client.session.todo({ path })).error.data.message).toContain("the database is down")
  expect((await client.session.delete({ path })).error.data.message).toContain("sessions.remove")
  await client.session.summarize({ path })
  expect([summarized, types().at(-1)]).toEqual([["own"], "session.compacted"])

  const { data: child } = await client.session.create({ body: { parentID: "own" } })
  expect((await client.session.list()).data).toEqual([own, child])
})

describe("memory is bounded", () => {
  test("by the number of sessions, sparing busy ones", async () => {
    const { host, problems } = await connect()
    host.sessions.setStatus("busy", { type: "busy" })
    for (let index = 0; index < 1010; index++) host.sessions.create({ id: `s${index}` })
    expect(host.sessions.list()).toHaveLength(1000)
    expect(["busy", "s10", "s11"].map((id) => host.sessions.get(id)?.id)).toEqual(["busy", undefined, "s11"])
    expect(problems("sessions-full")).toHaveLength(1)
  })

  test("by the number and the size of messages", async () => {
    const { sessions } = (await connect()).host
    for (let index = 0; index < 10_005; index++) sessions.putMessage(message("long", `m${index}`))
    expect([sessions.messages("long").length, sessions.messages("long")[0].info.id]).toEqual([10_000, "m5"])

    const text = "x".repeat(10_000_000)
    for (let index = 0; index < 10; index++) {
      sessions.putMessage(message("big", `m${index}`))
      for (const id of ["same", "same"])
        sessions.putPart({ id, type: "text", text, sessionID: "big", messageID: `m${index}` })
    }
    expect(sessions.messages("big").map(({ info }) => info.id)).toEqual(["m4", "m5", "m6", "m7", "m8", "m9"])
  })
})
