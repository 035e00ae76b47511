// `prepareRequest`, as an agent with a loop of its own uses it.
import { symlinkSync } from "node:fs"
import { createServer } from "node:http"
import { once } from "node:events"
import { describe, expect, onTestFinished, test } from "vitest"
import * as z from "zod"
import { scriptedAgent } from "../support/agent.js"
import { project } from "../support/project.js"

const model = { providerID: "p", modelID: "m" }
const text = (words) => ({ type: "text", text: words })
const user = (words) => ({ role: "user", content: [text(words)] })
const assistant = (...content) => ({
  role: "assistant",
  content: content.map((each) => (each.type ? each : text(each))),
})
const call = (id, name, input = {}) => ({ type: "tool-call", id, name, input })
const result = (id, name, value, type = "text") => ({ type: "tool-result", id, name, result: { type, value } })
const tool = (...content) => ({ role: "tool", content })
const echo = { description: "Echo", args: {}, execute: async (args) => JSON.stringify(args) }

function frozen(value) {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(frozen)
  return value
}

async function looping(hooks = {}, { files, ...options } = {}) {
  const place = project(files)
  const host = await place.open({ plugins: [typeof hooks === "function" ? hooks : async () => hooks], ...options })
  const prepare = (messages, more) => host.prepareRequest(frozen({ sessionID: "s", model, messages, ...more }))
  const stored = () =>
    host.sessions.messages("s").map(({ parts }) => parts.flatMap((part) => part.text ?? part.tool ?? []).join())
  return { place, host, prepare, stored }
}

const redacting = {
  "experimental.chat.messages.transform": async (_input, { messages }) => {
    const hide = (words) => words.replaceAll("hunter2", "***")
    for (const part of messages.flatMap(({ parts }) => parts)) {
      if (part.text) part.text = hide(part.text)
      if (part.state?.output) part.state.output = hide(part.state.output)
      if (part.state?.error) part.state.error = hide(part.state.error)
      if (part.state?.input.word) part.state.input.word = hide(part.state.input.word)
    }
  },
}

describe("a loop of the agent's own", () => {
  test("fires every hook and event that createAgent does", async () => {
    const names = "chat.message chat.params chat.headers tool.definition tool.execute.before tool.execute.after"
    const more = "chat.messages.transform chat.system.transform text.complete"
      .split(" ")
      .map((name) => `experimental.${name}`)
    const tracer = (seen) => ({
      ...Object.fromEntries([...names.split(" "), ...more].map((name) => [name, async () => void seen.add(name)])),
      event: async ({ event }) => void seen.add([event.type, event.properties.part?.type].join()),
    })
    const theirs = new Set()
    const ours = new Set()
    const { agent } = await scriptedAgent("ai", [{ calls: [["echo", {}]] }, "Done"], {
      hooks: tracer(theirs),
      tools: { echo },
    })
    await agent.generate("Go")

    const { host, prepare } = await looping(tracer(ours), { tools: { echo } })
    const messages = [user("Go")]
    messages.push(await (await prepare([...messages])).finish(assistant(call("c", "echo"))))
    expect(host.sessions.status("s").type).toBe("busy")
    const { output } = await host.callTool("echo", {}, { sessionID: "s", callID: "c" })
    await (await prepare([...messages, tool(result("c", "echo", output))])).finish(assistant("Done"))
    expect(ours).toEqual(theirs)
    expect(host.sessions.status("s").type).toBe("idle")
    expect(host.sessions.messages("s")[1].parts.filter(({ type }) => type === "tool")).toMatchObject([
      { callID: "c", state: { status: "completed", output: "{}" } },
    ])
    expect(host.diagnostics).toEqual([])
  })

  test("a secret is redacted in text, arguments and results of each kind, and the input stays", async () => {
    const { prepare, stored } = await looping(redacting)
    const file = { type: "file", uri: "data:image/png;base64,AAAA", mime: "image/png" }
    const { messages } = await prepare([
      user("It is hunter2"),
      assistant("hunter2?", ...["a", "b", "c", "d"].map((id) => call(id, "echo", { word: "hunter2" }))),
      tool(result("a", "echo", "hunter2"), result("b", "echo", { key: "hunter2" }, "json")),
      tool(result("c", "echo", "no hunter2", "error"), result("d", "echo", [text("hunter2"), file], "content")),
    ])
    expect(JSON.stringify(messages)).not.toContain("hunter2")
    expect(messages[3].content[1].result).toEqual({ type: "content", value: [text("***"), file] })
    expect(stored()[0]).toBe("It is hunter2")
  })

  test("unknown parts and fields pass through unchanged", async () => {
    const { prepare } = await looping(redacting)
    const signed = { providerMetadata: { anthropic: { signature: "x" } } }
    const picture = { type: "media", media: { source: { type: "base64", data: "AAAA", mediaType: "image/png" } } }
    const messages = [
      { role: "user", content: [{ type: "effort", effort: "high" }] },
      {
        role: "user",
        id: "mine",
        content: [{ ...text("Look"), cache: { type: "ephemeral" } }, picture, { type: "new" }],
      },
      assistant(
        { type: "reasoning", text: "", ...signed },
        { ...call("w", "search"), providerExecuted: true },
        result("w", "search", [1], "json"),
        { ...call("a", "echo", "not an object"), ...signed },
        call("b", "echo"),
      ),
      tool(result("b", "echo", { ok: true }, "json")),
      tool(result("a", "echo", { code: 1 }, "error"), { type: "approval" }),
      { role: "assistant", content: [{ type: "compaction", text: "so far" }] },
    ]
    expect((await prepare(messages)).messages).toEqual(messages)
  })

  test("chat.message fires once for each new message, and what it changed stays changed", async () => {
    const seen = []
    const { prepare, stored } = await looping({
      "chat.message": async (_input, { parts }) => {
        seen.push(parts[0].text)
        parts[0].text += "!"
        parts.push(text("added"))
      },
    })
    await (await prepare([user("yes")])).finish(assistant("Sure?"))
    const second = [user("yes"), assistant("Sure?"), user("yes")]
    await prepare(second)
    const { messages } = await prepare(second)
    expect(seen).toEqual(["yes", "yes"])
    expect(messages.map(({ content }) => content.map((part) => part.text).join())).toEqual(stored())
    expect(stored()).toEqual(["yes!,added", "Sure?", "yes!,added"])
  })

  test("a history that is cut short is not stored twice, and one that is taken back removes nothing", async () => {
    const { prepare, stored } = await looping()
    await (await prepare([user("1"), assistant("2"), user("3")])).finish(assistant("4"))
    await (await prepare([user("3"), assistant("4"), user("5")])).finish(assistant("6"))
    await (await prepare([user("5")])).finish(assistant("7"))
    expect(stored()).toEqual(["1", "2", "3", "4", "5", "6", "5", "7"])
  })

  test("text.complete edits the reply, even for an agent that keeps the model's own", async () => {
    const { prepare, stored } = await looping({
      "experimental.text.complete": async (_input, output) => void (output.text = "kind"),
    })
    const first = await prepare([user("Hi")])
    expect(await first.finish(assistant("rude"))).toEqual(assistant("kind"))
    for (const kept of ["rude", "kind"])
      expect((await prepare([user("Hi"), assistant(kept), user("More")])).messages[1]).toEqual(assistant("kind"))
    expect(stored()).toEqual(["Hi", "kind", "More"])
  })

  test("a plugin reads the conversation, and what it adds is sent", async () => {
    let client
    const { prepare } = await looping(async (context) => {
      client = context.client
      return {}
    })
    await (await prepare([user("Hi")])).finish(assistant("Hello"))
    expect((await client.session.messages({ path: { id: "s" } })).data).toHaveLength(2)
    await client.session.prompt({ path: { id: "s" }, body: { noReply: true, parts: [text("A note")] } })
    const given = [user("Hi"), assistant("Hello"), user("More")]
    for (const _ of [1, 2]) expect((await prepare(given)).messages).toEqual(given.toSpliced(2, 0, user("A note")))
  })

  test("a call is judged by the agent whose reply asked for it", async () => {
    const files = { "opencode.json": { agent: { careful: { permission: { bash: "deny" } } } } }
    const { host, prepare } = await looping({}, { files })
    await (await prepare([user("Go")], { agent: "careful" })).finish(assistant(call("c", "bash")))
    await expect(host.authorize("bash", { command: "ls" }, { sessionID: "s" })).rejects.toThrow(/denied/)
  })

  test("a hook that throws, or a failed request, leaves the session idle with an error", async () => {
    const fault = new Error("no")
    const { host, prepare } = await looping({
      "chat.params": async ({ agent }) => agent === "plan" && Promise.reject(fault),
    })
    const errors = []
    host.on("session.error", ({ properties }) => errors.push(properties.error.data.message))
    await expect(prepare([user("Go")], { agent: "plan" })).rejects.toBe(fault)
    await (await prepare([user("Go")], { agent: "build" })).fail(new Error("down"))
    expect([errors, host.sessions.status("s").type]).toEqual([["no", "down"], "idle"])
  })

  test("a conversation in a database goes on after a restart", async () => {
    const { place, host, prepare } = await looping()
    await host.close()
    await expect(prepare([user("Hi")])).rejects.toMatchObject({ code: "closed" })
    let count = 0
    const options = {
      database: place.path("s.db"),
      plugins: [async () => ({ "chat.message": async () => void count++ })],
    }
    for (const messages of [[user("Hi")], [user("Hi"), assistant("Hello"), user("More")]]) {
      const next = await place.open(options)
      await (await next.prepareRequest({ sessionID: "s", model, messages })).finish(assistant("Hello"))
      expect(next.sessions.messages("s")).toHaveLength(messages.length + 1)
      await next.close()
    }
    expect(count).toBe(2)
  })

  test.each([
    [[{ role: "system", content: [] }], "messages[0].role"],
    [[user("a"), { role: "user", content: "b" }], "messages[1].content must be a list"],
    [[null], "messages[0] must be"],
    [[{ role: "user", content: [text("a"), { type: "text" }] }], "messages[0].content[1]"],
    [[assistant({ type: "tool-call", name: "a" })], "messages[0].content[0] is a tool-call part, whose `id`"],
    [[user("a"), tool(result("x", "echo", ""))], 'messages[1].content[0] is a result for "x"'],
    [[assistant(call("x", "a")), tool({ ...result("x", "a"), result: "ok" })], "messages[1].content[0]"],
  ])("%j is refused by its place", async (messages, named) => {
    const { host, prepare } = await looping()
    await expect(prepare(messages)).rejects.toThrow(named)
    expect(host.sessions.list()).toEqual([])
  })

  test("hooks that the loop never fires are reported once for each plugin", async () => {
    const idle = async () => {}
    const hooks = { "command.execute.before": idle, "tool.execute.before": idle, "chat.params": idle }
    const { host, prepare } = await looping(hooks)
    await (await prepare([user("Go")])).finish(assistant(call("c", "mine")))
    await prepare([user("Go"), assistant(call("c", "mine")), tool(result("c", "mine", "ran"))])
    expect(host.diagnostics.map(({ code, message }) => [code, /registers (\S+),/.exec(message)[1]])).toEqual([
      ["hook-unfired", "command.execute.before"],
      ["hook-unfired", "tool.execute.before"],
    ])
  })
})

describe("tools", () => {
  test("those that are added are guarded, and can be taken away", async () => {
    const { host, prepare } = await looping({}, { files: { "opencode.json": { permission: { secret: "deny" } } } })
    const remove = host.addTools({ echo, secret: echo })
    await host.reload()
    expect((await prepare([user("Go")])).tools.map(({ id }) => id)).toEqual(["skill", "echo"])
    await expect(host.callTool("secret", {})).rejects.toThrow(/denied/)
    remove()
    await expect(host.callTool("echo", {})).rejects.toMatchObject({ code: "tool-unknown" })
    expect(() => host.addTools({ bad: {} })).toThrow('"bad"')
  })

  test("a name that providers refuse is sent as another, and mapped back", async () => {
    const ids = ["notes.find", "notes/find", "notes_find", "n".repeat(70), "n".repeat(71), "7up"]
    const tools = Object.fromEntries(ids.map((id) => [id, { ...echo, execute: async () => id }]))
    const { host, prepare, stored } = await looping({ tool: tools })
    const names = (await prepare([user("Go")])).tools.slice(1).map(({ id }) => id)
    for (const name of names) expect(name).toMatch(/^[a-z_][\w-]{0,63}$/)
    expect(await Promise.all(names.map(async (name) => (await host.callTool(name, {})).output))).toEqual(ids)
    const history = [user("Go"), assistant(call("c", names[0])), tool(result("c", names[0], "ok"))]
    expect((await prepare(history)).messages).toEqual(history)
    expect(stored()[1]).toBe("notes.find")
  })

  test("a framework that wants them before the first request gets them as a request lists them", async () => {
    const files = { "opencode.json": { permission: { secret: "deny" } } }
    const { host, prepare } = await looping({ tool: { "notes/add": echo, secret: echo } }, { files })
    const tools = await host.tools({ forModel: true })
    expect(tools.map(({ id }) => id)).toEqual(["skill", expect.stringMatching(/^notes_add_/)])
    expect(tools).toEqual((await prepare([user("Go")])).tools)
  })

  test("a name in the wrong case meets the rules of the right one", async () => {
    const { host } = await looping(
      {},
      { tools: { echo }, files: { "opencode.json": { permission: { bash: "deny" } } } },
    )
    expect((await host.callTool("Echo", {})).output).toBe("{}")
    await expect(host.authorize("Bash", { command: "ls" })).rejects.toThrow(/denied/)
  })

  test("a union at the top is sent as one object, and still validated", async () => {
    const args = z.union([z.object({ kind: z.literal("a"), a: z.number() }), z.object({ kind: z.literal("b") })])
    const { host, prepare } = await looping({}, { tools: { echo: { ...echo, args } } })
    const { parameters } = (await prepare([user("Go")])).tools[1]
    expect(parameters).toMatchObject({ type: "object", required: ["kind"], properties: { a: { type: "number" } } })
    expect(parameters).not.toHaveProperty("anyOf")
    await expect(host.callTool("echo", { kind: "a" })).rejects.toMatchObject({ code: "tool-arguments" })
  })

  const optional = { type: "object", properties: { tag: { type: "string" }, none: { type: ["string", "null"] } } }
  test.each([
    { args: { tag: z.string().optional(), none: z.string().nullable() } },
    { args: z.object({ tag: z.string().optional(), none: z.string().nullish() }) },
    { args: optional },
    { args: undefined, parameters: optional },
  ])("null is taken as absent unless it is allowed, %#", async (declared) => {
    const { host } = await looping({}, { tools: { echo: { ...echo, ...declared } } })
    expect((await host.callTool("echo", { tag: null, none: null })).output).toBe('{"none":null}')
  })

  test("dates, big integers and sets are callable, at any depth", async () => {
    const args = { days: z.set(z.date()), rows: z.array(z.object({ id: z.bigint(), tag: z.string().default("x") })) }
    let got
    const { host, prepare } = await looping(
      {},
      { tools: { echo: { ...echo, args, execute: async (all) => void (got = all) } } },
    )
    await host.callTool("echo", { days: ["2020-01-02T00:00:00Z"], rows: [{ id: 7, tag: null }] })
    expect(got).toEqual({ days: new Set([new Date("2020-01-02")]), rows: [{ id: 7n, tag: "x" }] })
    await expect(host.callTool("echo", { days: ["soon"], rows: null })).rejects.toThrow(/days.*\n.*rows/)
    expect((await prepare([user("Go")])).tools[1].parameters.properties.days.type).toBe("array")
  })

  test("the agent learns which plugin changed a call, and which refused it, with its own error", async () => {
    const fault = new Error("no")
    const before = (hook) => ({ "tool.execute.before": async (_input, output) => hook(output) })
    const [watcher, editor, guard] = [() => {}, ({ args }) => void (args.a = 1), () => Promise.reject(fault)].map(
      before,
    )
    const plugins = [
      async function watches() {
        return watcher
      },
      async function edits() {
        return editor
      },
      async function refuses() {
        return guard
      },
    ]
    const host = await project().open({ plugins, tools: { echo } })
    const told = []
    for (const type of ["host.tool.changed", "host.tool.refused"])
      host.on(type, ({ properties }) => told.push(properties))
    await expect(host.callTool("echo", {}, { callID: "c" })).rejects.toBe(fault)
    expect(told).toMatchObject([
      { plugin: "edits", callID: "c" },
      { plugin: "refuses", error: fault },
    ])
  })
})

describe("instructions", () => {
  const systemOf = async (place, options) => {
    const host = await place.open(options)
    const { system } = await host.prepareRequest({ sessionID: "s", model, system: ["mine"], messages: [user("Go")] })
    return system
      .join("\n")
      .split("\n")
      .filter((line) => !line.startsWith("Instructions from: "))
  }

  test("follow the caller's system and the agent's prompt, in OpenCode's order", async () => {
    const place = project({
      "~/.config/opencode/AGENTS.md": "global",
      "~/.claude/CLAUDE.md": "passed over",
      "~/mine.md": "home",
      "AGENTS.md": "\uFEFFroot\r\nsecond",
      "app/AGENTS.md": "inner",
      "app/CLAUDE.md": "passed over",
      "docs/a.md": "a",
      "docs/deep/b.md": "passed over",
      "more/x/y.md": "hooked",
      "opencode.json": {
        instructions: ["docs/*.md", "~/mine.md", "AGENTS.md", "absent.md"],
        agent: { build: { prompt: "agent" } },
      },
    })
    const plugins = [async () => ({ config: async (config) => void config.instructions.push("more/**/*.md") })]
    const options = { directory: place.path("app"), plugins }
    expect((await systemOf(place, options)).join(" ")).toBe("mine agent global inner root second a home hooked")
    expect(await systemOf(place, { ...options, instructions: false })).toEqual(["mine", "agent"])
  })

  test("fall back on Claude Code's files, unless those are off", async () => {
    const place = project({ "~/.claude/CLAUDE.md": "global", "CLAUDE.md": "project" })
    expect(await systemOf(place)).toEqual(["mine", "global", "project"])
    expect(await systemOf(place, { env: { ...place.env, OPENCODE_DISABLE_CLAUDE_CODE: "1" } })).toEqual(["mine"])
  })

  test("are read only from a trusted project", async () => {
    const place = project({
      "AGENTS.md": "project",
      "docs/a.md": "a",
      "~/secret.md": "secret",
      "~/.config/opencode/opencode.json": { instructions: ["docs/*.md"] },
      "opencode.json": { instructions: ["~/secret.md", "../home/*.md"] },
    })
    symlinkSync(place.path("~/secret.md"), place.path("docs/link.md"))
    let sources
    const trust = (asked) => {
      sources = asked.sources
      return false
    }
    expect(await systemOf(place, { trust })).toEqual(["mine"])
    expect(sources).toEqual(expect.arrayContaining([place.path("AGENTS.md"), place.path("docs/a.md")]))
    expect(await systemOf(place, { trust: () => "data" })).toEqual(["mine", "project", "a"])
  })

  test("are fetched from an address, and one that fails is named", async () => {
    const server = createServer(({ url }, response) => response.writeHead(url === "/a" ? 200 : 404).end("fetched"))
    await once(server.listen(0, "127.0.0.1"), "listening")
    onTestFinished(() => server.close())
    const base = `http://127.0.0.1:${server.address().port}`
    const logs = []
    const place = project({ "opencode.json": { instructions: [`${base}/a`, `${base}/b?token=x`] } })
    expect(await systemOf(place, { onLog: ({ message }) => logs.push(message) })).toEqual(["mine", "fetched"])
    expect(logs).toEqual([`the instructions at ${base}/b are left out: the server answered 404`])
  })
})
