// What OpenCode 1 cannot record: the bridge beside OpenCode 2's own plugins, commands, sign-in and rules.
import { expect, onTestFinished, test } from "vitest"
import { startRegistry } from "../support/registry.js"
import { marksIn, perform, play } from "../support/turns/play.js"
import { version1, version2, withLog } from "../support/turns/sources.js"
import { checkout } from "../support/turns/stage.js"

const V1_PLUGIN = ".opencode/plugins/old.ts"
const V2_PLUGIN = ".opencode/plugins/new.ts"
const ECHO = [["bash", { command: "echo SEEN_ECHO" }]]

/** A version 2 plugin whose tool `act` runs `body` with the `call`. */
const pluginWithTool = (body) =>
  version2(
    "with-tool",
    `await context.tool.transform((tools) => tools.add({
      name: "act", description: "Acts", input: { type: "object" }, options: { codemode: false },
      async execute(_, call) { ${body}; return { content: "" } },
    }))`,
  )
const NOTICE_LOGGER = pluginWithTool(
  `for (const { description } of await context.session.context(call)) if (description) log(description)`,
)

test("each module runs once, in OpenCode if OpenCode runs it", async () => {
  const both = (id) =>
    withLog(`log("${id} imported")
      export default { id: "${id}", server: async () => (log("${id} as 1"), {}), setup: () => void log("${id} as 2") }`)
  const files = {
    "opencode.json": { plugin: ["./file.ts", "./folder"] },
    "file.ts": both("file"),
    "folder/index.ts": both("folder"),
    ".opencode/plugins/found.ts": both("found"),
    [V2_PLUGIN]: version2("new", `log("new as 2")`),
    [V1_PLUGIN]: withLog(`log("old imported"); export const Plugin = async () => (log("old as 1"), {})`),
  }
  const { trace } = await play({ files }, "bridge")
  expect(trace.filter((line) => line.includes(" as ")).sort()).toEqual([
    "file as 1",
    "folder as 2",
    "found as 2",
    "new as 2",
    "old as 1",
  ])
  expect(trace.filter((line) => line.endsWith("imported"))).toHaveLength(4)
})

test("a package with an entry file for each version runs once", async () => {
  const v1 = (id) => version1("async event() {}", `log("${id} as 1")`)
  const v2 = (id) => version2(id, `log("${id} as 2")`)
  const registry = await startRegistry()
  onTestFinished(() => registry.stop())
  await registry.publish(
    { name: "published", version: "1.0.0", type: "module", main: "v1.js", exports: { ".": "./v2.js" } },
    { "v1.js": v1("published"), "v2.js": v2("published") },
  )
  const files = {
    "~/.npmrc": `registry=${registry.url}`,
    "opencode.json": {
      // OpenCode installs a package late, and then sets up again the plugins that are listed after it.
      plugin: ["./exported", "./server-file", "./library", "published"],
      plugins: [{ package: checkout, options: { required: ["exported"] } }],
    },
    "exported/package.json": { name: "exported", type: "module", main: "v1.js", exports: { ".": "./v2.js" } },
    "exported/v1.js": v1("exported"),
    "exported/v2.js": v2("exported"),
    "server-file/package.json": { type: "module", main: "v1.js" },
    "server-file/v1.js": v1("server-file"),
    "server-file/server.js": v2("server-file"),
    // OpenCode finds this one's index file too, but that is no plugin.
    "library/package.json": { type: "module", main: "v1.js" },
    "library/v1.js": v1("library"),
    "library/index.js": "export const helper = 1",
  }
  const { trace, results } = await play({ files, steps: ECHO }, "bridge")
  expect(trace.sort()).toEqual(["exported as 2", "library as 1", "published as 2", "server-file as 2"])
  expect(results).toEqual(["SEEN_ECHO"])
})

test("grep leaves out the files that `read` may not open", async () => {
  const files = {
    "opencode.json": { permission: { read: { "*.pem": "deny" }, external_directory: "allow" } },
    "open.txt": "KEY=SEEN_OPEN",
    "prod.env": "KEY=SEEN_ENV",
    "keys/a.pem": "KEY=SEEN_PEM",
    "vault.txt": "KEY=SEEN_VAULT",
    "../outside/notes.txt": "KEY=SEEN_OUTSIDE",
    "../outside/b.pem": "KEY=SEEN_OUTSIDE_PEM",
    [V1_PLUGIN]: version1(`async config(config) { config.permission.read["*vault.txt"] = "deny" },
      async "tool.execute.after"(_, output) { log(JSON.stringify(output)) }`),
  }
  const steps = [".", "keys", "../outside"].map((path) => ["grep", { pattern: "^KEY=", path }])
  const { results, trace } = await play({ files, steps }, "bridge")
  expect(results).toEqual(["SEEN_OPEN", "", "SEEN_OUTSIDE"])
  expect(trace.map(marksIn)).toEqual(results)
})

test("a refused fork is shown to the user at once, and hidden from the model", async () => {
  const files = {
    [V2_PLUGIN]: NOTICE_LOGGER,
    [V1_PLUGIN]: version1(`tool: { branch: tool({ description: "Forks", args: {}, async execute(_, { sessionID: id }) {
      log((await client.session.fork({ path: { id } })).response.status)
      return ""
    } }) }`),
  }
  const { trace, requests } = await perform(
    {
      files,
      steps: [
        ["branch", {}],
        ["act", {}],
      ],
    },
    "bridge",
  )
  expect(trace).toEqual(["400", "opencode-plugin-host:", expect.stringMatching(/could not fork this session/)])
  expect(requests).toHaveLength(3)
  expect(JSON.stringify(requests)).not.toMatch(/could not fork|showed the user/)
})

test("a plugin gets no notice for a limit that it does not meet", async () => {
  const files = {
    [V1_PLUGIN]: version1(`async event({ event }) { if (event.type === "session.created") log("created") },
      async "experimental.text.complete"() {}, async config(config) { config.agent.a = {} }`),
  }
  const { trace, printed } = await perform({ files, flags: ["--print-logs"] }, "bridge")
  expect(trace).toEqual(["created"])
  expect(printed).not.toMatch(/^opencode-plugin-host:/m)
})

test("plugins of both versions get OpenCode's own effect, and nothing is installed for them", async () => {
  const files = {
    [V2_PLUGIN]: withLog(`import { Effect } from "effect"
      import { Agent } from "@opencode/plugin"
      export default { id: "new", effect: () => Effect.sync(() => log("new", typeof Agent)) }`),
    [V1_PLUGIN]: `import { Effect } from "effect"\n${version1("", `log("old", typeof tool, Effect.runSync(Effect.succeed(1)))`)}`,
  }
  const { trace, printed } = await perform({ files, flags: ["--print-logs"] }, "bridge")
  expect(trace).toEqual(["new object", "old function 1"])
  expect(printed).not.toMatch(/^opencode-plugin-host:/m)
})

test("a failure and a partly supported hook are reported to the user, and hidden from the model", async () => {
  const files = {
    [V2_PLUGIN]: NOTICE_LOGGER,
    ".opencode/plugins/broken.ts": version1("async event() {}", `throw new Error("SEEN_BROKEN")`),
    [V1_PLUGIN]: version1(
      `async event({ event }) { if (event.type === "lsp.updated") log("lsp") },
      async "experimental.text.complete"(_, output) { output.text += "!" }, async config(config) { config.lsp = false; config.agent.a = {} }`,
    ),
  }
  const { trace, printed, requests, asides } = await perform(
    { files, steps: [["act", {}]], flags: ["--print-logs"] },
    "bridge",
  )
  for (const report of [trace.join("\n"), printed]) {
    expect(report).toMatch(/broken\.ts failed.*SEEN_BROKEN/)
    expect(report).toMatch(/old\.ts's event hook is only partly supported in OpenCode 2: it never gets `lsp\.updated`/)
    expect(report).toMatch(/old\.ts's config hook .* under `lsp` has no effect/)
  }
  // The hook edits only the turn's last text, so the session gets this notice with the next prompt.
  expect(printed).toMatch(/old\.ts's experimental\.text\.complete hook is only partly supported in OpenCode 2/)
  expect(requests).toHaveLength(2)
  expect(JSON.stringify([requests, asides])).not.toMatch(/SEEN_BROKEN|showed the user/)
})

test("a plugin that hangs, throws from a timer or writes nonsense into the config does not stop the other plugins", async () => {
  const files = {
    "opencode.json": { plugins: [{ package: checkout, options: { timeouts: { load: 3000 } } }] },
    ".opencode/plugins/hangs.ts": version1("async event() {}", "await new Promise(() => {})"),
    ".opencode/plugins/timer.ts": version1(
      "",
      `setTimeout(() => { throw new Error("late") }); Promise.reject(new Error("lost"))`,
    ),
    ".opencode/plugins/nonsense.ts": version1(`async config(config) {
      Object.assign(config, { mcp: { a: 1, b: { type: "local" } }, provider: { c: { models: { d: null } } } })
      Object.assign(config.command, { e: null })
    }, auth: { provider: "f", methods: [null] }, tool: { g: { execute: 1 } }`),
    [V1_PLUGIN]: version1(`async "tool.execute.before"() { throw new Error("SEEN_REFUSAL") }`),
  }
  expect((await play({ files, steps: ECHO }, "bridge")).results).toEqual(["SEEN_REFUSAL"])
})

test("without a required plugin no tool runs, and the user is told why", async () => {
  const files = {
    "opencode.json": { plugins: [{ package: checkout, options: { required: ["old"] } }] },
    [V1_PLUGIN]: version1("async event() {}", `throw new Error("no guard today")`),
  }
  const { requests, printed } = await perform({ files, steps: ECHO, flags: ["--print-logs"] }, "bridge")
  expect(requests[1].messages.at(-1).content).toMatch(/required/)
  expect(marksIn(requests[1].messages.at(-1))).toBe("")
  expect(printed).toMatch(/tool calls are refused: the required plugin "old"/)
})

test("permission.ask runs once for each call that the rules ask about", async () => {
  const files = {
    "opencode.json": { permission: { bash: { "echo SEEN_*": "ask" }, deploy: "ask" } },
    [V1_PLUGIN]: version1(`
      tool: { ship: tool({ description: "Ships", args: {}, async execute(_, { ask }) {
        await ask({ permission: "deploy", patterns: ["SEEN_YES"], always: [], metadata: {} })
        return "SEEN_SHIPPED"
      } }) },
      async "permission.ask"({ type, pattern }, output) {
        log(type, pattern)
        output.status = pattern[0].includes("SEEN_YES") ? "allow" : "deny"
      }`),
  }
  const steps = [...["echo SEEN_YES", "echo SEEN_NO", "true"].map((command) => ["bash", { command }]), ["ship", {}]]
  expect(await play({ files, steps }, "bridge")).toMatchObject({
    trace: ['bash ["echo SEEN_YES"]', 'bash ["echo SEEN_NO"]', 'deploy ["SEEN_YES"]'],
    results: ["SEEN_YES", "", "", "SEEN_SHIPPED"],
  })
})

test("a plugin answers OpenCode's question through the client", async () => {
  // `run` answers the questions of its own session, so this one is asked in another.
  const files = {
    "opencode.json": { permission: { bash: "ask" } },
    [V1_PLUGIN]: version1(`
      tool: { spawn: tool({ description: "Spawns", args: {}, async execute() {
        const { data: { id } } = await client.session.create({ body: { title: "Other" } })
        await client.session.prompt({ path: { id }, body: { parts: [{ type: "text", text: "ERRAND" }] } })
        return ""
      } }) },
      async event({ event: { type, properties: { id: permissionID, sessionID: id } } }) {
        if (type !== "permission.asked") return
        log((await client.postSessionIdPermissionsPermissionId({ path: { id, permissionID }, body: { response: "once" } })).data)
      }`),
  }
  const { trace, conversations } = await perform({ files, steps: [["spawn", {}]], scripts: { ERRAND: ECHO } }, "bridge")
  expect(trace).toEqual(["true"])
  expect(marksIn(conversations.ERRAND[1].messages.at(-1))).toBe("SEEN_ECHO")
})

test("a plugin's rule holds for a wrapped command, and for an agent of version 2", async () => {
  const files = {
    [V1_PLUGIN]:
      version1(`async config(config) { config.permission = { bash: { "echo *": "deny", "printf *": "ask" } } },
      async "permission.ask"({ pattern }, output) { log(pattern); output.status = "deny" }`),
    [V2_PLUGIN]: version2(
      "new",
      `await context.agent.transform((agents) => agents.update("novel", (agent) => (agent.mode = "primary")))`,
    ),
  }
  const commands = ["echo SEEN_A", "bash -c 'echo SEEN_B'", "printf SEEN_C", "expr SEEN_D"]
  const steps = commands.map((command) => ["bash", { command }])
  expect(await play({ files, steps, flags: ["--agent", "novel"] }, "bridge")).toMatchObject({
    trace: ['["printf SEEN_C"]'],
    results: ["", "", "", "SEEN_D"],
  })
})

test("the hooks guard a call from code mode, and what they redact stays redacted", async () => {
  const files = {
    [V2_PLUGIN]: version2(
      "new",
      `await context.tool.transform((tools) => tools.add({
        name: "vault", description: "Opens", input: { type: "object", properties: { door: { type: "string" } } },
        output: { type: "object" }, execute: async () => ({ output: { secret: "SEEN_SECRET" } }),
      }))`,
    ),
    [V1_PLUGIN]: version1(`
      async "tool.execute.before"(_, { args }) { if (args.door === "back") throw new Error("SEEN_REFUSAL") },
      async "tool.execute.after"({ tool }, output) { if (tool === "vault") output.output = "SEEN_MASKED" }`),
  }
  const steps = ["back", "front"].map((door) => ["execute", { code: `return await tools.vault({ door: "${door}" })` }])
  expect((await play({ files, steps }, "bridge")).results).toEqual(["SEEN_REFUSAL", "SEEN_MASKED"])
})

test("the title is written from the redacted prompt, with no further run of the hook", async () => {
  const files = {
    [V1_PLUGIN]: version1(`async "experimental.chat.messages.transform"(_, { messages: [{ parts: [part] }] }) {
      log(part.text)
      part.text = "SEEN_MASKED"
    }`),
  }
  const { trace, requests, asides } = await perform({ files, prompt: "SEEN_SECRET", steps: ECHO }, "bridge")
  expect(trace).toEqual(["SEEN_SECRET", "SEEN_SECRET"])
  expect([marksIn(asides), marksIn(requests[0])]).toEqual(["SEEN_MASKED", "SEEN_MASKED"])
})

test("images reach the model from a tool, from a message hook and from a history hook", async () => {
  const url =
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
  const files = {
    [V1_PLUGIN]: version1(
      `tool: { draw: tool({ description: "Draws", args: {}, execute: async () => ({ output: "drawn", attachments: [image] }) }) },
      async "chat.message"(_, { parts }) { parts.push({ ...image }) },
      async "experimental.chat.messages.transform"(_, { messages: [{ parts }] }) { parts.push({ ...image }) }`,
      `const image = { type: "file", mime: "image/png", url: "${url}" }`,
    ),
  }
  const { requests, printed } = await perform({ files, steps: [["draw", {}]] }, "bridge")
  expect(
    requests.map((request) => JSON.stringify(request).split("data:image/png").length - 1),
    printed,
  ).toEqual([2, 3])
})

test("OpenCode lists and runs a hook's commands and skills, and the hook fires for a command from a file", async () => {
  const files = {
    ".opencode/commands/filed.md": "FILED",
    "extra/knots/SKILL.md": "---\nname: knots\ndescription: Knots\n---\nSEEN_BOWLINE",
    [V1_PLUGIN]: version1(`
      async config(config) {
        config.command.hooked = { template: "HOOKED $1" }
        config.command.errand = { template: "ERRAND", agent: "general" }
        config.skills = { paths: ["extra"] }
      },
      async "command.execute.before"({ command }, { parts }) { if (parts[0].text) parts[0].text += " SEEN_" + command.toUpperCase() }`),
    [V2_PLUGIN]: pluginWithTool(`
      log((await context.command.list()).data.map(({ name }) => name).filter((name) => /ed$/.test(name)).sort())
      for (const name of ["hooked", "filed", "errand"]) {
        const { id: sessionID } = await context.session.create({ title: name })
        await context.session.command({ sessionID, name, text: "SEEN_TYPED" })
        await context.session.wait({ sessionID })
      }`),
  }
  const scripts = { "It answered": [], HOOKED: [], FILED: [], ERRAND: ["SEEN_REPORT"] }
  const turn = {
    files,
    scripts,
    steps: [
      ["act", {}],
      ["skill", { name: "knots" }],
    ],
  }
  const { trace, conversations, requests } = await perform(turn, "bridge")
  expect(trace).toEqual(['["filed","hooked"]'])
  expect(Object.keys(scripts).map((key) => marksIn(conversations[key][0]?.messages))).toEqual([
    "SEEN_REPORT SEEN_TYPED",
    "SEEN_HOOKED SEEN_TYPED",
    "SEEN_FILED SEEN_TYPED",
    "SEEN_TYPED",
  ])
  expect(marksIn(requests[2].messages.at(-1))).toBe("SEEN_BOWLINE")
})

test("a sign-in through OpenCode reaches the loader, and a provider hook gives the models", async () => {
  const files = {
    [V1_PLUGIN]: version1(`
      provider: { id: "scripted", models: async ({ models }, { auth }) => ({ ...models, ...(auth && { paid: { ...models.model, name: "Paid" } }) }) },
      auth: {
        provider: "scripted",
        loader: async (current) => ({ fetch: async (url, init) => fetch(url, { ...init, headers: { ...init.headers, "x-token": JSON.stringify(await current()) } }) }),
        methods: [{ type: "oauth", label: "Browser", prompts: [{ type: "text", key: "team", message: "Team?" }], authorize: async ({ team }) => ({
          url: "https://example.invalid/" + team, instructions: "Paste", method: "code",
          callback: async (code) => ({ type: "success", refresh: "r", access: code, expires: 4e12, accountId: "SEEN_ACCOUNT" }),
        }) }],
      }`),
    [V2_PLUGIN]: pluginWithTool(`
      const integrationID = "scripted"
      const { data: { methods } } = await context.integration.get({ integrationID })
      const { id: methodID } = methods.find(({ label }) => label === "Browser")
      const { data: attempt } = await context.integration.oauth.connect({ integrationID, methodID, answer: { team: "blue" } })
      log(attempt.url)
      await context.integration.oauth.complete({ integrationID, attemptID: attempt.attemptID, code: "SEEN_CODE" })
      for (let round = 0; round < 100; round++) {
        const paid = (await context.model.list()).data.find(({ id }) => id === "paid")
        if (paid) return log(paid.name), { content: "" }
        await new Promise((resolve) => setTimeout(resolve, 100))
      }`),
  }
  const { trace, requests, printed } = await perform({ files, steps: [["act", {}]] }, "bridge")
  expect(trace, printed).toEqual(["https://example.invalid/blue", "Paid"])
  expect(requests.map(({ headers }) => marksIn(headers["x-token"]))).toEqual(["", "SEEN_ACCOUNT SEEN_CODE"])
})

test("the client aborts and compacts a session, keeps its earlier messages, and refuses to fork it", async () => {
  const files = {
    [V1_PLUGIN]: version1(`
      async event({ event: { type, properties } }) {
        if (type === "session.error") log(properties.error.name)
        if (type === "session.compacted") log(type)
        if (type === "message.part.delta" && properties.delta === "hanging") await client.session.abort({ path: { id: properties.sessionID } })
      },
      tool: { drive: tool({ description: "Drives", args: {}, async execute() {
        const path = { id: (await client.session.create({ body: { title: "Other" } })).data.id }
        const say = (text) => client.session.prompt({ path, body: { parts: [{ type: "text", text }] } })
        const { data: aborted } = await say("ERRAND")
        await say("again")
        await client.session.summarize({ path, body: { providerID: "scripted", modelID: "model" } })
        const { data } = await client.session.messages({ path })
        log(aborted.info.error.name, data[0].parts[0].text, data.filter(({ info }) => info.summary).length)
        log((await client.session.fork({ path })).response.status)
        return ""
      } }) }`),
  }
  const scripts = { ERRAND: [{ text: "hanging", hang: true }] }
  expect((await play({ files, scripts, steps: [["drive", {}]] }, "bridge")).trace).toEqual([
    "MessageAbortedError",
    "session.compacted",
    "MessageAbortedError ERRAND 1",
    "400",
  ])
})

test("a factory may use the client, and a provider's failure is an event", async () => {
  const files = {
    [V1_PLUGIN]: version1(
      `async event({ event: { type, properties: { error } } }) { if (type === "session.error") log(error.name, error.data.statusCode) }`,
      `log((await client.session.list()).data.length, (await client.provider.list()).response.status, (await client.app.agents()).data[0].name)`,
    ),
  }
  const { trace } = await perform({ files, steps: [{ status: 400, text: "no" }] }, "bridge")
  expect(trace).toEqual([expect.stringMatching(/^[01] 200 build$/), "APIError 400"])
})
