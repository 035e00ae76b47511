// OpenCode 2's config and plugins, in this process and in a child. What the real program does is in ../turns/.
import { discover, install } from "opencode-plugin-host"
import { describe, expect, test, vi } from "vitest"
import { offered, said, scriptedAgent } from "../support/agent.js"
import { project } from "../support/project.js"

const P = ".opencode/plugins/"
const HEAD = `const tool = (name, execute, more) => ({ name, description: name, input: { type: "object" }, execute, ...more })
const json = (value) => ({ content: JSON.stringify(value) })\n`
const v2 = (id, body, imports = "") =>
  `${imports}\n${HEAD}export default { id: "${id}", async setup(ctx) {\n${body}\n} }`
const rule = (action, resource, effect) => ({ action, resource, effect })
const read = {
  description: "Reads",
  args: { filePath: { type: "string" } },
  execute: async ({ filePath }) => `read ${filePath}`,
}
const bash = { description: "Runs", args: { command: { type: "string" } }, execute: async ({ command }) => command }
const callForOutput = async (host, ...call) => (await host.callTool(...call)).output
const codes = (host) => host.diagnostics.map(({ code }) => code)
const model = { providerID: "p", modelID: "m" }
const user = (text) => ({ role: "user", content: [{ type: "text", text }] })

describe("config", () => {
  test("both versions' keys make one model, with file and line", async () => {
    const place = project({
      "opencode.json": {
        model: { providerID: "p", model: "m" },
        agent: { old: { prompt: "1" }, both: { prompt: "1", description: "kept" } },
        agents: {
          both: { system: "2", model: "p/m#high", permissions: [rule("shell", "*", "deny")] },
          plan: { disabled: true },
        },
        commands: { go: { template: "Go", subagent: true } },
        mcp: {
          timeout: { startup: 5 },
          servers: { s: { type: "local", command: ["x"], disabled: true, timeout: { execution: 7 } } },
        },
        providers: { p: { settings: { baseURL: "u" }, models: { m: { modelID: "real" } } } },
        compaction: { buffer: 9 },
      },
      ".opencode/agents/md.md": "---\npermissions:\n  - { action: edit, resource: '*', effect: deny }\n---\nText",
    })
    const host = await place.open()
    expect(host.diagnostics).toEqual([])
    expect(host.config).toMatchObject({
      model: "p/m",
      command: { go: { subtask: true } },
      mcp: { s: { enabled: false, timeout: 7, startup_timeout: 5 } },
      provider: { p: { options: { baseURL: "u" }, models: { m: { id: "real" } } } },
      compaction: { reserved: 9 },
    })
    expect(host.agents().find(({ name }) => name === "both")).toMatchObject({
      prompt: "2",
      description: "kept",
      variant: "high",
    })
    expect(host.agents().map(({ name }) => name)).not.toContain("plan")
    const cited = { action: "deny", rule: { file: place.path("opencode.json"), line: expect.any(Number) } }
    expect(host.check("bash", { command: "ls" }, { agent: "both" })).toMatchObject(cited)
    expect(host.check("write", { filePath: "a" }, { agent: "md" }).action).toBe("deny")
  })

  test("a list keeps its order, a later file outranks it in either form, and so does a config hook", async () => {
    const place = project({
      "~/.config/opencode/opencode.json": {
        permissions: [rule("shell", "a*", "deny"), rule("*", "*", "allow"), rule("shell", "b*", "deny")],
      },
      "opencode.json": {
        permission: { bash: { "c*": "deny", "d*": "deny" } },
        permissions: [rule("shell", "d*", "ask")],
      },
    })
    const host = await place.open({
      plugins: [async () => ({ config: async (config) => void (config.permission.bash["e*"] = "deny") })],
    })
    expect([..."abcde"].map((command) => host.check("bash", { command }).action)).toEqual([
      "allow",
      "deny",
      "deny",
      "ask",
      "deny",
    ])
  })

  test.each([
    [{ permissions: { bash: "deny" } }, "is not a list"],
    [{ permissions: [{ action: "shell", effect: "deny" }] }, "`permissions[0]` must be an object with"],
    [{ plugins: [{ options: {} }] }, "`plugins[0]`"],
  ])("%j stops the start", async (config, message) => {
    await expect(project({ "opencode.json": config }).open()).rejects.toThrow(message)
  })

  test("a project that is trusted as data can only tighten with a list", async () => {
    const place = project({
      "~/.config/opencode/opencode.json": { permission: { webfetch: "deny" } },
      "opencode.json": { permissions: [rule("*", "*", "allow"), rule("shell", "*", "deny")], plugins: ["./a.js"] },
      "a.js": "throw new Error('ran')",
    })
    const host = await place.open({ trust: () => "data" })
    expect([host.check("webfetch", { url: "u" }).action, host.check("bash", { command: "ls" }).action]).toEqual([
      "deny",
      "deny",
    ])
    expect(host.plugins).toEqual([])
  })

  test("policies hold against the project, or are said not to", async () => {
    const denied = { "tool.use": "shell:rm *", "plugin.use": "b.js", "provider.use": "p", "websearch.use": "*" }
    const place = project({
      "~/.config/opencode/opencode.json": { policies: Object.entries(denied).map((each) => rule(...each, "deny")) },
      "opencode.json": { permission: "allow", policies: [rule("tool.use", "*", "allow")] },
      [P + "b.js"]: "throw new Error('ran')",
    })
    const host = await place.open()
    expect(host.check("bash", { command: "env rm x" }).action).toBe("deny")
    expect(host.plugins).toMatchObject([{ status: "skipped", reason: "a policy forbids it" }])
    await expect(host.prepareRequest({ sessionID: "s", model, messages: [] })).rejects.toThrow("forbids the provider")
    expect(host.diagnostics).toMatchObject([{ message: "the policy on `websearch.use` is not applied" }])
  })

  test("the SDK is installed only for a plugin that takes more than Plugin from it", async () => {
    const specsFor = async (imports) => {
      const { directory, env } = project({ [P + "a.ts"]: v2("a", "", imports) })
      const report = await install({ directory, env: { ...env, PATH: "" }, timeouts: { install: 1 } })
      return report.packages.map(({ spec }) => spec)
    }
    expect(await specsFor('import { Plugin, type Agent } from "@opencode/plugin"')).toEqual([])
    expect(await specsFor('import { Agent } from "@opencode/plugin"')).toEqual(["@opencode/plugin@2.3.0"])
  })

  test("discover lists `plugins` after the folders", async () => {
    const place = project({
      "opencode.json": { plugins: ["second", "gone", "-gone"], plugin: ["first"] },
      [P + "a.js"]: "",
    })
    const listed = (await discover(place)).plugins.map(({ spec, status }) => `${spec.split("/").at(-1)} ${status}`)
    expect(listed).toEqual(["first missing", "a.js ready", "second missing", "gone skipped"])
  })
})

describe.each([false, true])("isolate: %s", (isolate) => {
  const open = (files, options) => project(files).open({ isolate, tools: { read, bash }, ...options })

  test("a module for both versions runs `server`, unless `plugins` lists it or it is left to OpenCode 2", async () => {
    const both = `${HEAD}export default { id: "both", server: async () => ({ tool: { one: { ...tool("one", () => ""), args: {} } } }),
      setup: (ctx) => void ctx.tool.transform((tools) => tools.add(tool("two", () => json(2)))) }`
    const toolsWith = async (config, options) =>
      (await open({ "opencode.json": config, "both.js": both, "folder/index.js": both }, options)).plugins.flatMap(
        ({ tools }) => tools,
      )
    expect(await toolsWith({ plugin: ["./both.js"] })).toEqual(["one"])
    expect(await toolsWith({ plugins: ["./both.js"] })).toEqual(["two"])
    expect(await toolsWith({ plugin: ["./both.js"] }, { versions: [1] })).toEqual(["one"])
    expect(await toolsWith({ plugin: ["./folder"] }, { versions: [1] })).toEqual([])
  })

  test("each version's guard stops the other's tool, and sees its own names", async () => {
    const host = await open({
      [P + "a.js"]: `export default async () => ({ "tool.execute.before": async ({ tool }, { args }) => {
        if (tool === "second" || args.filePath === "one") throw new Error("1 refuses") } })`,
      [P + "b.js"]: v2(
        "b",
        `await ctx.tool.transform((tools) => tools.add(tool("second", () => json(0))))
        await ctx.tool.hook("execute.before", (call) => {
          if (call.input.path === "two") throw new Error("2 refuses " + call.agent)
          if (call.tool === "read") call.input.path += "!" })`,
      ),
    })
    await expect(host.callTool("second", {})).rejects.toThrow("1 refuses")
    await expect(host.callTool("read", { filePath: "one" })).rejects.toThrow("1 refuses")
    await expect(host.authorize("read", { filePath: "two", path: "decoy" })).rejects.toThrow("2 refuses build")
    expect(await callForOutput(host, "read", { filePath: "a" })).toBe("read a!")
  })

  test("a transform wraps, describes and removes the agent's tools, those that come later too", async () => {
    const files = {
      [P + "a.js"]: v2(
        "a",
        `await ctx.tool.transform((tools) => {
        tools.update("read", (read) => {
          const { execute } = read
          read.description += " " + Object.keys(read.input.properties)
          read.execute = async (input, context) => ({ content: "wrapped " + (await execute({ path: input.path + "?" }, context)).content[0].text })
        })
        for (const id of ["shell", "late", "edit"]) tools.remove(id) })`,
      ),
    }
    const host = await open(files)
    host.addTools({ late: bash })
    expect((await host.tools()).slice(1)).toMatchObject([
      { id: "read", description: "Reads path", parameters: { required: ["filePath"] } },
    ])
    expect(await callForOutput(host, "read", { filePath: "a" })).toBe("wrapped read a?")
    await expect(host.authorize("edit", { filePath: "a" })).rejects.toMatchObject({ code: "tool-unknown" })
    const enforced = await open(files, { enforce: { tools: true } })
    expect([await callForOutput(enforced, "read", { filePath: "a" }), codes(enforced)]).toEqual([
      "read a",
      ["tool-replaced", "tool-replaced"],
    ])
  })

  test("a tool's input may be Zod's or Effect's", async () => {
    const body = `await ctx.tool.transform((tools) => {
      tools.add(tool("zod", json, { input: z.object({ n: z.number().default(1).describe("A number") }) }))
      tools.add(tool("effect", json, { input: Schema.Struct({ n: Schema.Number }), options: { namespace: "my.ns" } })) })`
    const host = await open({ [P + "a.js"]: v2("a", body, 'import { z } from "zod"\nimport { Schema } from "effect"') })
    const schemas = (await host.tools())
      .slice(3)
      .map(({ id, parameters }) => [id, parameters.properties.n.description, parameters.required])
    expect(schemas).toEqual([
      ["zod", "A number", undefined],
      ["my_ns_effect", undefined, ["n"]],
    ])
    expect(await callForOutput(host, "zod", {})).toBe('{"n":1}')
    for (const id of ["zod", "my_ns_effect"]) await expect(host.callTool(id, { n: "x" })).rejects.toThrow(/- n: /)
  })

  test("a plugin adds and removes registrations while it runs, and transforms are replayed", async () => {
    const host = await open({
      [P + "a.js"]: v2(
        "a",
        `let [name, guard] = ["first"]
        const agent = await ctx.agent.transform((agents) => agents.update(name, () => {}))
        await ctx.tool.transform((tools) => {
          tools.add(tool(name, async () => { name = "second"; await ctx.tool.reload(); await ctx.agent.reload(); return json(0) }))
          tools.add(tool("arm", async () => json(guard = await ctx.tool.hook("execute.before", (call) => { if (call.tool === "shell") throw new Error("armed") }))))
          tools.add(tool("disarm", async () => json([await guard.dispose(), await agent.dispose()]))) })`,
      ),
    })
    const names = async () =>
      [...(await host.tools()).map(({ id }) => id), ...host.agents().map(({ name }) => name)].filter((name) =>
        /first|second/.test(name),
      )
    expect(await names()).toEqual(["first", "first"])
    await host.callTool("first", {})
    expect(await names()).toEqual(["second", "second"])
    await host.callTool("arm", {})
    await expect(host.callTool("bash", { command: "ls" })).rejects.toThrow("armed")
    await host.callTool("disarm", {})
    expect([await callForOutput(host, "bash", { command: "ls" }), await names()]).toEqual(["ls", ["second"]])
  })

  test("agents, skills and servers are added, and the config outranks a plugin", async () => {
    const host = await open({
      "opencode.json": { permissions: [rule("read", "secret", "deny")], agents: { mine: { description: "config" } } },
      ".opencode/skills/old/SKILL.md": "---\nname: old\ndescription: d\n---\n",
      [P + "a.js"]: v2(
        "a",
        `await ctx.agent.transform((agents) => {
          agents.update("mine", (agent) => Object.assign(agent, { description: "plugin", system: "Mine", permissions: [{ action: "read", resource: "*", effect: "allow" }] }))
          agents.update("build", (agent) => agent.permissions.push({ action: "shell", resource: "*", effect: "deny" }))
          agents.remove("plan")
          agents.default("mine") })
        await ctx.skill.transform((skills) => { skills.remove("old"); skills.add({ id: "new", name: "new", description: "d", path: "/new/SKILL.md", content: "Body" }) })
        await ctx.mcp.transform((servers) => servers.set("s", { type: "local", command: ["x"], disabled: true }))`,
      ),
    })
    expect(host.diagnostics).toEqual([])
    expect(host.agents()[0]).toMatchObject({ name: "mine", description: "config", prompt: "Mine" })
    const calls = [
      ["read", { filePath: "secret" }],
      ["read", { filePath: "a" }],
      ["bash", { command: "ls" }],
      ["bash", { command: "ls" }, { agent: "build" }],
    ]
    expect(calls.map((call) => host.check(...call).action)).toEqual(["deny", "allow", "ask", "deny"])
    // As in OpenCode, a transform cannot remove the skill of a file.
    expect(host.skills().map(({ name }) => name)).toEqual(["new", "old"])
    expect(await callForOutput(host, "skill", { name: "new" }, { agent: "build" })).toContain("Body")
    expect(host.config.mcp.s).toMatchObject({ command: ["x"], enabled: false })
  })

  test("evaluate may ask or refuse, and cannot answer for enforce", async () => {
    const asked = []
    const body = `await ctx.permission.hook("evaluate", (request) => { request.effect = request.resources[0].split(" ")[1]; request.message = "why" })`
    const host = await open(
      { [P + "a.js"]: v2("a", body) },
      {
        enforce: { permission: { bash: { "held *": "ask" } } },
        onPermission: ({ patterns }) => {
          asked.push(...patterns)
          return "once"
        },
      },
    )
    for (const command of ["x allow", "x ask", "held allow"]) await host.callTool("bash", { command })
    expect(asked).toEqual(["x ask", "held allow"])
    await expect(host.callTool("bash", { command: "x deny" })).rejects.toThrow("by a.js: why")
  })

  test("the shell hook's command is the one that the rules judge", async () => {
    const body = `await ctx.shell.hook("create.before", (shell) => { shell.command = "rm " + shell.command })`
    const host = await open({
      "opencode.json": { permission: { bash: { "rm b": "deny" } } },
      [P + "a.js"]: v2("a", body),
    })
    expect((await host.authorize("bash", { command: "a" })).args).toEqual({ command: "rm a" })
    await expect(host.authorize("bash", { command: "b" })).rejects.toThrow("denied")
  })

  test("an enforced plugin sees what the context hook has added", async () => {
    const body = `await ctx.session.hook("context", (request) => {
      request.messages.push({ role: "user", content: [{ type: "text", text: "secret " + typeof request.messages[0].id }] })
      delete request.tools.shell })`
    let calls = 0
    const redact = async (_input, { messages }) => {
      calls++
      for (const { parts } of messages) parts[0].text = parts[0].text.replace("secret", "***")
    }
    const host = await open(
      { [P + "a.js"]: v2("a", body) },
      { enforce: { plugins: [async () => ({ "experimental.chat.messages.transform": redact })] } },
    )
    const { messages, tools } = await host.prepareRequest({ sessionID: "s", model, messages: [user("Hi")] })
    expect([messages, tools.map(({ id }) => id), calls]).toEqual([
      [user("Hi"), user("*** string")],
      ["skill", "read"],
      1,
    ])
  })

  test("storage is each plugin's own, and lasts in a database", async () => {
    const counter = (id) =>
      v2(
        id,
        `const n = ((await ctx.storage.get("n")) ?? 0) + 1
      await ctx.storage.set("n", n)
      await ctx.tool.transform((tools) => tools.add(tool("${id}", async () => json(await ctx.storage.scan({ prefix: "" })))))`,
      )
    const place = project({ [P + "a.js"]: counter("a"), [P + "b.js"]: counter("b") })
    const options = { isolate, database: place.path("s.db") }
    await (await place.open(options)).close()
    expect(JSON.parse(await callForOutput(await place.open(options), "b", {}))).toEqual({
      entries: [{ key: "n", value: 2 }],
    })
  })

  test("an unsupported call rejects by name, and a failed setup leaves nothing", async () => {
    const files = {
      [P + "a.js"]: v2(
        "a",
        `await ctx.tool.transform((tools) => tools.add(tool("t", json))); await ctx.session.move({ directory: ".." })`,
      ),
      [P + "b.js"]: v2("b", `await ctx.session.hook("experimental.ws.send", () => {})`),
    }
    const host = await open(files)
    expect(host.plugins).toMatchObject([
      { status: "failed", reason: expect.stringContaining("session.move"), tools: [] },
      { id: "b", status: "loaded" },
    ])
    await vi.waitFor(() => expect(codes(host).sort()).toEqual(["hook-unfired", "plugin-failed", "unsupported"]))
    await expect(open(files, { required: ["a"] })).rejects.toThrow("a.js")
  })

  test("a reload swaps it, and runs its cleanup", async () => {
    const version = (n) =>
      v2(
        "a",
        `await ctx.tool.transform((tools) => tools.add(tool("t", async () => json([${n}, await ctx.storage.get("gone")]))))
      return () => ctx.storage.set("gone", ${n})`,
      )
    const place = project({ [P + "a.js"]: version(1) })
    const host = await place.open({ isolate })
    place.write({ [P + "a.js"]: version(2) })
    await host.reload()
    expect(await callForOutput(host, "t", {})).toBe("[2,1]")
  })

  test("commands, session calls, events and compaction work in a turn", async () => {
    const files = {
      [P + "a.js"]: v2(
        "a",
        `const events = []
        void (async () => { for await (const { type } of ctx.event.subscribe()) events.push(type) })()
        await ctx.command.transform((commands) => {
          commands.add({ name: "ask", execute: ({ sessionID, prompt }) => ctx.session.prompt({ sessionID, text: "Asked: " + prompt.text }) })
          commands.add({ name: "quiet", execute: async () => {} }) })
        await ctx.session.hook("compaction", (request) => { request.result = { summary: "Of " + request.messages.length } })
        await ctx.tool.transform((tools) => {
          tools.add(tool("events", async () => json(events)))
          tools.add(tool("delegate", async (_, { sessionID }) => {
            const child = await ctx.session.create({ parentID: sessionID, title: "Child" })
            await ctx.session.prompt({ sessionID: child.id, text: "Work" })
            await ctx.session.wait({ sessionID: child.id })
            await ctx.session.synthetic({ sessionID, text: "A note" })
            const context = await ctx.session.context({ sessionID: child.id })
            return json([context.map(({ type }) => type), context[1].content[0].text, (await ctx.generate.text({ prompt: "P" })).text]) })) })`,
      ),
    }
    const replies = [{ calls: [["delegate", {}]] }, "Worked", "Generated", "Done", "After"]
    const { agent, requests } = await scriptedAgent("ai", replies, { files, isolate })
    const { sessionID, text } = await agent.generate("/ask why")
    expect([text, said(requests[3], "user"), offered(requests[0]).at(-1)]).toEqual([
      "Done",
      ["Asked: why", "A note"],
      "delegate",
    ])
    expect(said(requests[3], "tool")).toEqual(['[["user","assistant","idle"],"Worked","Generated"]'])
    expect((await agent.generate({ sessionID, prompt: "/quiet" })).text).toBe("")
    expect(await agent.compact(sessionID)).toMatch(/^Of \d$/)
    expect(requests).toHaveLength(4)
    await agent.host.settled()
    const steps = "execution.started step.started tool.called text.delta tool.success step.ended execution.succeeded"
    expect(JSON.parse(await callForOutput(agent.host, "events", {}))).toEqual(
      expect.arrayContaining(steps.split(" ").map((name) => `session.${name}`)),
    )
    expect(agent.host.diagnostics).toEqual([])
  })

  /** A plugin whose tool `heard` gives the data of the events of these types. */
  const listener = (types, body = "") => ({
    [P + "a.js"]: v2(
      "a",
      `const heard = []
      void (async () => { for await (const { data } of ctx.event.subscribe({ types: ${JSON.stringify(types)} })) heard.push(data) })()
      await ctx.tool.transform((tools) => tools.add(tool("heard", async () => json(heard))))
      ${body}`,
    ),
  })
  const heardBy = async (host) => {
    await host.settled()
    return JSON.parse(await callForOutput(host, "heard", {}))
  }

  test("a file in a request can be read, cloned and added, and stays plain data", async () => {
    const body = `await ctx.session.hook("context", ({ messages: [{ content }] }) => {
      const [{ media }, { media: linked }] = content
      let refusal
      try { media.bytes() } catch (error) { refusal = error.message }
      const made = { toJSON: () => ({ source: { type: "bytes", data: "Qg==", mediaType: "image/gif" } }) }
      const text = [media.kind, media.mediaType, media.inline().dataUrl, linked.kind, typeof linked.inline(), refusal].join(" ")
      content.push(structuredClone(content[0]), { type: "media", media: made }, { type: "text", text }) })`
    const file = (source) => ({ type: "media", media: { source } })
    const inline = file({ type: "base64", data: "QQ==", mediaType: "image/png" })
    const linked = file({ type: "url", url: "https://example.invalid/a", mediaType: "application/pdf" })
    const host = await open({ [P + "a.js"]: v2("a", body) })
    const given = [{ role: "user", content: [inline, linked] }]
    const { messages } = await host.prepareRequest({ sessionID: "s", model, messages: given })
    const text = expect.stringMatching(/^image image.png data:image.png;base64,QQ== document undefined .*bytes\(\)/)
    const made = file({ type: "base64", data: "Qg==", mediaType: "image/gif" })
    expect(messages[0].content).toEqual([inline, linked, inline, made, { type: "text", text }])
  })

  test.each([
    [400, "provider.invalid-request"],
    [401, "provider.auth"],
    [402, "provider.quota"],
    [429, "provider.rate-limit"],
    [503, "provider.internal"],
  ])("a provider's %i is a failure of the type %s", async (status, type) => {
    const host = await open(listener(["session.execution.failed"]))
    await host.sessions.prompt("s", "Go", () => {
      throw Object.assign(new Error("No"), { statusCode: status, responseBody: "{}" })
    })
    expect(await heardBy(host)).toEqual([
      { sessionID: "s", error: { type, message: "No", status, response: { body: "{}" } } },
    ])
  })

  test("a session's usage is the sum of its steps", async () => {
    const replies = [
      { text: "One", tokens: 10 },
      { text: "Two", tokens: 30 },
    ]
    const { agent } = await scriptedAgent("ai", replies, { files: listener(["session.usage.updated"]), isolate })
    const { sessionID } = await agent.generate("Go")
    await agent.host.settled()
    await agent.generate({ sessionID, prompt: "On" })
    expect(await heardBy(agent.host)).toMatchObject([
      { sessionID, cost: 0, tokens: { input: 10, output: 5 } },
      { sessionID, cost: 0, tokens: { input: 40, output: 10 } },
    ])
  })

  test("an agent's retry is an event, and an event that never comes is named", async () => {
    const host = await open(listener(["session.retry.scheduled", "session.skill.activated"]))
    const { id } = host.sessions.create()
    host.sessions.setStatus(id, { type: "retry", attempt: 1, next: 5, message: "Busy" })
    expect(await heardBy(host)).toMatchObject([{ sessionID: id, attempt: 2, at: 5, error: { message: "Busy" } }])
    const message = expect.stringContaining('"session.skill.activated"')
    await vi.waitFor(() => expect(host.diagnostics).toMatchObject([{ code: "hook-unfired", message }]))
  })

  test("two prompts with one id are stored once", async () => {
    const body = `await ctx.tool.transform((tools) => tools.add(tool("send", async ({ sessionID }) => {
      const send = (text, call = "prompt") => ctx.session[call]({ sessionID, id: "msg_once", text }).then(({ payload }) => payload.text, ({ message }) => message)
      const racing = await Promise.all([send("first"), send("first")])
      await ctx.session.wait({ sessionID })
      return json([...racing, await send("late"), await send("note", "synthetic")]) })))`
    const prompt = vi.fn(() => "Done")
    const host = await open({ [P + "a.js"]: v2("a", body) }, { backend: { prompt } })
    const { id: sessionID } = host.sessions.create()
    const answers = JSON.parse(await callForOutput(host, "send", { sessionID }))
    expect(answers).toEqual(["first", "first", "first", expect.stringContaining("another kind of message")])
    expect([prompt.mock.calls.length, host.sessions.messages(sessionID).map(({ parts }) => parts.length)]).toEqual([
      1,
      [1, 1],
    ])
  })

  test("the prompt hook sees the agents that are mentioned, and is told that it cannot change them", async () => {
    const body = `await ctx.session.hook("prompt", ({ prompt }) => {
      if (prompt.text === "drop") prompt.agents = []
      else prompt.text += " " + prompt.agents[0].name })`
    const host = await open({ [P + "a.js"]: v2("a", body) })
    const send = (text) =>
      host.sessions.prompt("s", {
        noReply: true,
        parts: [
          { type: "text", text },
          { type: "agent", name: "plan" },
        ],
      })
    expect([(await send("ask")).parts[0].text, codes(host)]).toEqual(["ask plan", []])
    await send("drop")
    await vi.waitFor(() => expect(codes(host)).toEqual(["unsupported"]))
  })

  test("the Effect form has tools, failures, streams and calls", async () => {
    const host = await open({
      [P + "a.js"]: `import { Effect, Stream } from "effect"
        import { Plugin } from "@opencode/plugin/effect"
        ${HEAD}export default Plugin.define({ id: "a", effect: (ctx) => Effect.gen(function* () {
          const seen = []
          yield* ctx.event.subscribe().pipe(Stream.runForEach(({ type }) => Effect.sync(() => seen.push(type))), Effect.forkScoped)
          yield* ctx.tool.hook("execute.before", (call) => call.tool === "shell" ? Effect.fail(new Error("no shell")) : Effect.void)
          yield* ctx.tool.transform((tools) => tools.add(tool("t", () => ctx.agent.get({ agentID: "plan" }).pipe(Effect.map(({ data }) => json([data.id, seen[0]]))))))
        }) })`,
    })
    // On a busy machine, the import of Effect is reported as slow.
    expect(codes(host).filter((code) => code !== "slow")).toEqual([])
    await expect(host.callTool("bash", { command: "ls" })).rejects.toThrow("no shell")
    await vi.waitFor(async () => expect(await callForOutput(host, "t", {})).toMatch(/^\["plan","session\./))
  })

  test("a subscription in a deeply forked fiber gets the first event", async () => {
    const host = await open({
      [P + "a.js"]: `import { Effect, Stream } from "effect"
        ${HEAD}export default { id: "a", effect: (ctx) => Effect.gen(function* () {
          const seen = []
          const listen = Effect.suspend(() => Stream.runForEach(ctx.event.subscribe(), ({ type }) => Effect.sync(() => seen.push(type))))
          const forked = (depth) => depth === 0 ? listen : Effect.forkScoped(Effect.suspend(() => forked(depth - 1)))
          yield* ctx.tool.transform((tools) => tools.add(tool("t", () => Effect.sync(() => json(seen[0])))))
          yield* forked(50)
        }) }`,
    })
    await host.sessions.create()
    await host.settled()
    await expect.poll(() => callForOutput(host, "t", {})).toBe('"session.created"')
  })

  test("a hook that is registered while the host finishes loading is in force", async () => {
    // The first transform runs after the hook chains have been compiled.
    const body = `let registered
      const guard = () => { throw new Error("no shell") }
      await ctx.tool.transform(() => void (registered ??= ctx.tool.hook("execute.before", guard)))`
    const slow = `await ctx.tool.transform(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50))`
    const host = await open({ [P + "a.js"]: v2("a", body), [P + "b.js"]: v2("b", slow) })
    await expect.poll(() => host.callTool("bash", { command: "ls" }).catch(String)).toMatch("no shell")
  })
})

test("after its child has died, a plugin's tools and removals are there again", async () => {
  const body = `await ctx.tool.transform((tools) => { tools.add(tool("die", () => process.exit(1))); tools.add(tool("kill", () => process.kill(process.pid, 9))); tools.add(tool("t", () => json(1))); tools.remove("shell") })`
  const host = await project({ [P + "a.js"]: v2("a", body) }).open({ isolate: true, tools: { bash } })
  for (const tool of ["die", "kill"]) await expect(host.callTool(tool, {})).rejects.toThrow("a.js")
  expect(await callForOutput(host, "t", {})).toBe("1")
  await expect(host.callTool("bash", { command: "ls" })).rejects.toMatchObject({ code: "tool-unknown" })
})
