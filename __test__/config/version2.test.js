// Tests config and skills as OpenCode 2 reads them.
import { discover } from "opencode-plugin-host"
import { expect, test } from "vitest"
import { project } from "../support/project.js"
import { calls, model, resultsOf, says, script } from "../turn/support.js"

const skill = (fields) => `---\n${fields}\n---\nSteps.\n`
const GLOBAL = "~/.config/opencode/opencode.json"
const messages = [{ role: "user", content: [{ type: "text", text: "Go" }] }]

test("flat skills, ids and autoinvoke load without a warning", async () => {
  const host = await project({
    ".opencode/skills/changelog.md": skill("description: Writes it"),
    ".opencode/skills/README.md": "# Our skills",
    ".opencode/skills/nameless/SKILL.md": skill("description: Has no name"),
    ".opencode/skills/nameless/notes.md": skill("description: No skill"),
    ".opencode/skills/ship/SKILL.md": skill("name: Ship Now\ndescription: Ships"),
    ".opencode/skills/vault/SKILL.md": skill("name: Secrets\ndescription: Denied by name"),
    ".opencode/skills/wipe/SKILL.md": skill("description: Resets\nmetadata:\n  opencode/autoinvoke: false"),
    "~/mine/global.md": skill("description: From the global list"),
    "extra/local.md": skill("description: From the project's list"),
    [GLOBAL]: { skills: ["~/mine"] },
    "opencode.json": { skills: ["extra"], permission: { skill: { Secrets: "deny" } } },
  }).open()
  const load = async (name) => (await host.callTool("skill", { name })).output

  const offered = host.skills({ agent: "build" }).map(({ name }) => name)
  expect(offered).toEqual(["Ship Now", "changelog", "global", "local", "nameless"])
  expect(await load("ship")).toContain("# Skill: Ship Now")
  expect(await load("changelog")).not.toContain("<file>")
  await expect(load("vault")).rejects.toMatchObject({ code: "permission-denied" })
  expect(host.diagnostics).toEqual([])
})

test("two skills with one name both load by their ids, and a rule on the name binds both", async () => {
  const files = {
    ".opencode/skills/one/SKILL.md": skill("name: Same\ndescription: First") + "FIRST",
    ".opencode/skills/two/SKILL.md": skill("name: Same\ndescription: Second") + "SECOND",
    "opencode.json": {
      agents: {
        named: { permissions: [{ action: "skill", resource: "Same", effect: "deny" }] },
        picky: { permissions: [{ action: "skill", resource: "one", effect: "deny" }] },
      },
    },
  }
  const host = await project(files).open()
  const load = async (name) => /FIRST|SECOND/.exec((await host.callTool("skill", { name })).output)[0]
  expect(await Promise.all(["one", "two", "Same"].map(load))).toEqual(["FIRST", "SECOND", "SECOND"])
  const offered = (agent) => host.skills({ agent }).map(({ name }) => name)
  expect(["build", "named", "picky"].map(offered)).toEqual([["Same", "one"], [], ["Same"]])
  expect(host.diagnostics).toEqual([])
})

test("a package loses its prefix, and a buffer that cannot be read gets a warning", async () => {
  const providers = { p: { package: "aisdk:@ai-sdk/openai", models: { m: { package: "aisdk:@ai-sdk/azure" } } } }
  const { config, diagnostics } = await discover(
    project({ "opencode.json": { providers, compaction: { buffer: "20 percent" } } }),
  )
  expect(config.provider.p).toEqual({ npm: "@ai-sdk/openai", models: { m: { provider: { npm: "@ai-sdk/azure" } } } })
  expect(config.compaction).toEqual({})
  expect(diagnostics).toMatchObject([{ severity: "warning", code: "config-type" }])
})

test.each([
  [0, 0],
  [undefined, 1],
  [2, 2],
])("with a subagent_depth of %s, subagents nest %i deep", async (depth, expected) => {
  const agents = { helper: { mode: "subagent" } }
  const host = await project({ "opencode.json": { agents, experimental: { subagent_depth: depth } } }).open()
  const task = ["task", { description: "More", prompt: "Go on", subagent_type: "helper" }]
  const send = async (request) => (resultsOf(request).length > 0 ? says("Done") : calls(task))
  await host.runTurn({ model, prompt: "Go", send })
  expect(host.sessions.list().filter(({ parentID }) => parentID)).toHaveLength(expected)
})

test.each(["20%", 200])("a buffer of %s compacts a context of 1000 tokens at 800", async (buffer) => {
  const providers = { stub: { models: { stub: { limit: { context: 1000, output: 10 } } } } }
  const host = await project({ "opencode.json": { providers, compaction: { buffer } } }).open()
  async function compactsAt(input) {
    const tokens = { input, output: 0, reasoning: 0, cache: { read: 0, write: 0 } }
    const send = script({ ...calls(["absent"]), tokens })
    await host.runTurn({ model, prompt: "Go", send })
    return send.requests.some(({ kind }) => kind === "compaction")
  }
  expect([await compactsAt(799), await compactsAt(800)]).toEqual([false, true])
})

test("a variant's headers outrank its model's, also beside a plugin that edits models and headers", async () => {
  const variants = [{ id: "fast", headers: { both: "variant" } }]
  const files = {
    "opencode.json": {
      providers: { stub: { models: { stub: { headers: { own: "model", both: "model" }, variants } } } },
      agents: { build: { model: "stub/stub#fast" } },
    },
  }
  async function setup(ctx) {
    await ctx.session.hook("model.request", () => {})
    await ctx.model.transform((models) => models.update("stub", "stub", (each) => void (each.name = "Stub")))
  }
  for (const plugins of [[], [{ id: "a", setup }]]) {
    const host = await project(files).open({ plugins })
    const { headers, settings } = await host.prepareRequest({ sessionID: "s", model, messages })
    expect([headers, settings.options]).toEqual([{ own: "model", both: "variant" }, {}])
  }
})

test("MCP settings, a command's variant and snapshots get version 1's names", async () => {
  const oauth = { client_id: "id", callback_port: 1, redirect_uri: "http://localhost/a", scope: "s" }
  const { config, diagnostics } = await discover(
    project({
      [GLOBAL]: { mcp: { timeout: { execution: 9 } } },
      "opencode.json": {
        snapshots: false,
        commands: { r: { template: "R", model: "a/b#c" } },
        mcp: {
          servers: { s: { type: "remote", url: "http://localhost", oauth, timeout: { startup: 1, catalog: 2 } } },
        },
      },
    }),
  )
  expect(config).toMatchObject({ snapshot: false, command: { r: { variant: "c" } }, experimental: { mcp_timeout: 9 } })
  expect(config.mcp).toEqual({
    s: {
      type: "remote",
      url: "http://localhost",
      startup_timeout: 2,
      oauth: { clientId: "id", callbackPort: 1, redirectUri: "http://localhost/a", scope: "s" },
    },
  })
  expect(diagnostics).toEqual([])
})

test("a variant's body reaches the request, and the context's size chooses the prices", async () => {
  const cost = [
    { tier: { type: "context", size: 1e6 }, input: 5, output: 0, cache: { read: 3 } },
    { input: 1, output: 0, cache: { read: 0.5 } },
  ]
  const variants = [{ id: "fast", settings: { a: 1 }, body: { think: false } }]
  const host = await project({
    "opencode.json": {
      providers: { p: { body: { shared: true }, models: { m: { cost, variants } } } },
      agents: { build: { model: "p/m#fast" } },
      commands: { quick: { template: "Q", model: "p/m#fast" } },
    },
  }).open()
  for (const [input, read, price] of [
    [0, 1e6, 0.5],
    [1e6, 1e6, 8],
  ]) {
    const sessionID = `s${input}`
    const request = await host.prepareRequest({ sessionID, model: { providerID: "p", modelID: "m" }, messages })
    expect(request.settings.options).toEqual({ shared: true, a: 1, think: false })
    const tokens = { input, output: 0, reasoning: 0, cache: { read, write: 0 } }
    await request.finish({ role: "assistant", content: [{ type: "text", text: "ok" }] }, { tokens })
    expect(host.sessions.messages(sessionID).at(-1).info.cost).toBe(price)
  }
  await host.sessions.command("c", { command: "quick", arguments: "", agent: "plan" }, () => "ok")
  expect(host.sessions.messages("c")[0].info.model.variant).toBe("fast")
})

test("policies that are not applied get one warning, and a rule that changes no answer gets none", async () => {
  const policies = ["a", "b", "c"].map((resource) => ({ action: "integration.connect", resource, effect: "deny" }))
  const permission = { bash: { ls: "allow", "ls *": "allow" } }
  const host = await project({ "opencode.json": { policies, permission } }).open()
  expect(host.diagnostics.map(({ message }) => message)).toEqual(["the policy on `integration.connect` is not applied"])
})

test("a model that is no text is refused", async () => {
  await expect(project({ "opencode.json": { model: 42 } }).open()).rejects.toThrow("`model` must be a string")
})

test("a named tarball's path starts from its config", async () => {
  const place = project({ [GLOBAL]: { plugin: ["acme@file:a.tgz"] } })
  const host = await place.open({ offline: true })
  expect(host.plugins[0].reason).toContain(`acme@file:${place.path("~/.config/opencode/a.tgz")}`)
})

test("a plugin is not warned of hooks that it never registered", async () => {
  async function setup(ctx) {
    await ctx.shell.hook("create.before", () => {})
    await ctx.command.transform(() => {})
  }
  const bash = { description: "", args: { command: { type: "string" } }, execute: () => "" }
  const host = await project().open({ plugins: [{ id: "guard", setup }], tools: { bash } })
  await host.callTool("bash", { command: "ls" })
  await host.prepareRequest({ sessionID: "s", model: { providerID: "p", modelID: "m" }, messages })
  expect(host.diagnostics).toEqual([])
})

test("the agent's copy of effect serves without a word when the install fails", async () => {
  const place = project({
    ".opencode/plugins/a.js": `import "effect/Function"\nexport default { id: "a", setup() {} }`,
  })
  // Without a PATH, any install would fail.
  const host = await place.open({ offline: false, env: { ...place.env, PATH: "" } })
  expect([host.plugins[0].status, host.diagnostics]).toEqual(["loaded", []])
})
