// A plugin that fails to load blocks the calls that it may have guarded, and no others.
import { mkdirSync, rmSync, symlinkSync } from "node:fs"
import { Client } from "@modelcontextprotocol/client"
import { InMemoryTransport } from "@modelcontextprotocol/server"
import { createMcpHost } from "opencode-plugin-host/mcp"
import { describe, expect, onTestFinished, test } from "vitest"
import { scriptedAgent } from "../support/agent.js"
import { command } from "../support/command.js"
import { isolate, onWindows, project } from "../support/project.js"

const FILE = ".opencode/plugins/subject.js"
const tools = { read: { description: "Reads", args: {}, execute: () => "ran" } }
const model = { providerID: "acme", modelID: "small" }
const TOOLS = "tool calls"
const REQUESTS = "model requests"

const returning = (hooks, first = "") => `export default async () => { ${first}; return { ${hooks} } }`
const failing = (hooks) => returning(hooks, `throw new Error("no start")`)
const version2 = (body) => `export default { id: "subject", async setup(context) { ${body} } }`
const GUARD = `"tool.execute.before": async () => {}`
const NOTIFIER = `event: async () => {}`

const open = (place, options) => place.open({ tools, onLog() {}, ...options })

/** Tries each way to make a call, and gives the kinds that were refused in the plugin's name. */
async function blocked(host) {
  const isRefused = (work) =>
    work.then(
      () => false,
      (error) => {
        expect(error).toMatchObject({ code: "plugin-suspended", message: expect.stringContaining("subject") })
        return true
      },
    )
  const args = { filePath: "a" }
  const messages = [{ role: "user", content: [{ type: "text", text: "Hello" }] }]
  const parts = [{ type: "text", text: "Hello" }]
  const blocksTools = await isRefused(host.callTool("read", args))
  const blocksRequests = await isRefused(host.prepareRequest({ sessionID: host.sessions.create().id, model, messages }))
  expect(await isRefused(host.authorize("read", args))).toBe(blocksTools)
  expect(host.check("read", args).action).toBe(blocksTools ? "deny" : "allow")
  const prompting = host.sessions.prompt(host.sessions.create().id, { parts, model, noReply: true })
  expect(await isRefused(prompting)).toBe(blocksRequests)
  return [blocksTools && TOOLS, blocksRequests && REQUESTS].filter(Boolean)
}

test.each([
  ["a guard with a syntax error", `export default async () => ({{ ${GUARD} })`, [TOOLS]],
  ["a guard whose import is missing", `import "absent"\n${returning(GUARD)}`, [TOOLS]],
  ["a guard in a local import of a broken file", `import { hooks } from "../hooks.js"\n{{ ${NOTIFIER}`, [TOOLS]],
  ["a guard that is not exported", `const guard = async () => ({ ${GUARD} })`, [TOOLS]],
  ["a guard that is not returned", `export default async () => { const hooks = { ${GUARD} } }`, [TOOLS]],
  ["one of two factories", `${failing(GUARD)}\nexport const Other = async () => ({})`, [TOOLS]],
  ["a redactor", failing(`"experimental.chat.messages.transform"() {}`), [REQUESTS]],
  ["a plugin that sets rules", failing(`config(config) { config.permission = "deny" }`), [TOOLS]],
  ["a plugin that sets no rule", failing(`config(config) { config.command = {} }`), []],
  ["a notifier", `/* This has no tool.execute.before. */ ${failing(NOTIFIER)}`, []],
  ["a plugin that shows no hook", `export { default } from "absent"`, [TOOLS, REQUESTS]],
  ["a file that is no plugin", `export const answer = 42`, []],
  ["a config hook that was to set rules", returning(`config(config) { config.permission.bash.rm = "deny" }`), [TOOLS]],
  ["a config hook that was to set a command", returning(`config(config) { config.absent.command = {} }`), []],
  ["a misspelt guard hook", returning(`"tool.execute.befor"() {}`), [TOOLS]],
  ["a misspelt prompt hook", returning(`chatMessage() {}`), [REQUESTS]],
  ["a misspelt hook that guards nothing", returning(`"chat.param"() {}`), []],
  ["a guard hook that is no function", returning(`"tool.execute.after": [() => {}]`), [TOOLS]],
  ["a nested guard hook", returning(`tool: { execute: { before() {} } }`), [TOOLS]],
  ["a guard under a key `hooks`", returning(`hooks: { ${GUARD} }`), [TOOLS]],
  [
    "a guard that is read from a missing member",
    returning(`"tool.execute.before": all.guard`, "const all = {}"),
    [TOOLS],
  ],
  [
    "a guard that is switched off",
    returning(`"tool.execute.before": all.on ? all.guard : undefined`, "const all = {}"),
    [],
  ],
  ["a guard hook with its words in another order", returning(`"tool.before.execute"() {}`), [TOOLS]],
  ["a guard hook with another agent's name", returning(`PreToolUse() {}`), [TOOLS]],
  [
    "hooks from a missing import",
    `import { more } from "./absent.js"\n${returning(`...more(), ${NOTIFIER}`)}`,
    [TOOLS, REQUESTS],
  ],
  [
    "a notifier whose import is missing",
    `import { tone } from "./absent.js"\n${returning(`event() { play({ ...tone }) }`)}`,
    [],
  ],
  ["a version 2 guard", version2(`await context.tool.hook("execute.before", () => {}); throw 1`), [TOOLS]],
  ["a version 2 redactor", version2(`throw 1; await context.session.hook("context", () => {})`), [REQUESTS]],
  [
    "a transform that was to remove a tool",
    version2(`await context.tool.transform((all) => all.remove(all.a.b))`),
    [TOOLS],
  ],
  ["a transform that was to add a tool", version2(`await context.tool.transform((all) => all.add(all.a.b))`), []],
  [
    "a redactor of HTTP requests",
    version2(`throw 1; await context.session.hook("http.request", () => {})`),
    [REQUESTS],
  ],
  ["a version 2 notifier", version2(`throw 1; context.event.subscribe()`), []],
  ["a misspelt version 2 hook", version2(`await context.permission.hook("evaluat", () => {})`), [TOOLS]],
])("the failure of %s blocks what it would have seen", async (_, source, calls) => {
  const files = { [FILE]: source, ".opencode/hooks.js": `export const hooks = { ${GUARD} }` }
  const host = await open(project(files, { git: false }))
  expect(await blocked(host)).toEqual(calls)
  expect(host.plugins[0].blocks ?? []).toEqual(calls)
})

test("a factory that passes its deadline counts as failed", async () => {
  const place = project({ [FILE]: returning(GUARD, "await new Promise(() => {})") })
  expect(await blocked(await open(place, { timeouts: { load: 200 } }))).toEqual([TOOLS])
})

test("one of the agent's own plugins blocks the calls that its source text shows it guards", async () => {
  const subject = async ({ absent }) => ({ "tool.execute.before": absent.guard })
  expect(await blocked(await open(project(), { plugins: [subject] }))).toEqual([TOOLS])
})

test("a refusal gives the cause and working remedies, and leaks no secret", async () => {
  const files = {
    "opencode.json": { plugin: [["./subject.js", { token: "{env:TOKEN}" }]] },
    "subject.js": `export default async (_, { token }) => { throw new Error("bad token " + token); return { ${GUARD} } }`,
  }
  const place = project(files, { env: { TOKEN: "hunter22" } })
  await expect((await open(place)).callTool("read", {})).rejects.toThrow(/bad token \{env:TOKEN\}.*`disable`/s)
  for (const options of [{ required: false }, { disable: ["subject"] }])
    expect(await blocked(await open(place, options))).toEqual([])
})

test("the diagnostic says which calls are refused, and the refusal warns against exported helpers", async () => {
  const host = await open(
    project({ [FILE]: `${returning(GUARD)}\nexport const isEnv = (path) => path.endsWith(".env")` }),
  )
  expect(host.diagnostics).toMatchObject([{ help: expect.stringContaining("tool calls are refused") }])
  await expect(host.callTool("read", {})).rejects.toThrow(/do not export helpers/)
})

test("a required guard whose hook is misspelt fails the start", async () => {
  const place = project({ [FILE]: returning(`"tool.execute.befor"() {}`) })
  await expect(open(place, { required: ["subject"] })).rejects.toMatchObject({ code: "plugin-required" })
})

describe("a package", () => {
  const CACHE = "~/.cache/opencode/packages/subject@1.0.0"
  const FOLDER = `${CACHE}/node_modules/subject`
  const installed = (source, manifest) => ({
    "opencode.json": { plugin: ["subject@1.0.0"] },
    [`${FOLDER}/package.json`]: { name: "subject", version: "1.0.0", type: "module", main: "index.js", ...manifest },
    [`${FOLDER}/index.js`]: source,
  })

  test("that was never installed blocks everything", async () => {
    const place = project({ "opencode.json": { plugin: ["subject@1.0.0"] } })
    expect(await blocked(await open(place))).toEqual([TOOLS, REQUESTS])
  })

  test.each([
    [NOTIFIER, []],
    [GUARD, [TOOLS]],
    [`config(config) { config.agent = { build: { permission: { edit: "deny" } } } }`, [TOOLS]],
  ])("that is gone is judged by its last good load: %s", async (hooks, calls) => {
    const place = project(installed(returning(hooks)))
    await (await open(place)).close()
    rmSync(place.path(CACHE), { recursive: true })
    expect(await blocked(await open(place))).toEqual(calls)
  })

  test("that needs another OpenCode blocks what it guards", async () => {
    const place = project(installed(returning(GUARD), { engines: { opencode: ">=9" } }))
    expect(await blocked(await open(place))).toEqual([TOOLS])
  })

  test.skipIf(onWindows)("whose entry is outside its folder fails", async () => {
    const place = project({ ...installed("", { main: "door/index.js" }), "outside/index.js": returning("") })
    symlinkSync(place.path("outside"), place.path(`${FOLDER}/door`))
    expect((await open(place)).plugins).toMatchObject([{ status: "failed", reason: expect.stringMatching(/outside/) }])
  })
})

test("a file over the limit for code fails", async () => {
  const place = project({ [FILE]: `${returning("")}\n//${"x".repeat(64 * 2 ** 20)}` })
  expect((await open(place)).plugins).toMatchObject([{ status: "failed", reason: expect.stringMatching(/64 MiB/) }])
})

test("a reload lifts the block, and a broken edit blocks only a guard that it adds", async () => {
  const place = project({ [FILE]: failing(GUARD) })
  const host = await open(place)
  const edits = [
    [returning(GUARD), []],
    [failing(GUARD), []],
    [returning(`"tool.execute.befor"() {}`), []],
    [failing(`${GUARD}, "chat.message"() {}`), [REQUESTS]],
    [returning(NOTIFIER), []],
  ]
  for (const [source, calls] of edits) {
    place.write({ [FILE]: source })
    await host.reload()
    expect(await blocked(host), source).toEqual(calls)
  }
})

test("a reload tries again what failed for a cause outside the code", async () => {
  const hook = `config(config) { config.permission = { edit: readdirSync(new URL("../rules", import.meta.url))[0] } }`
  const place = project({ [FILE]: `import { readdirSync } from "node:fs"\n${returning(hook)}` })
  const host = await open(place)
  expect(await blocked(host)).toEqual([TOOLS])
  mkdirSync(place.path(".opencode/rules/deny"), { recursive: true })
  await host.reload()
  expect(await blocked(host)).toEqual([])
})

test("with no onLog, each problem goes to standard error once, and a sound plugin adds nothing", async () => {
  const sound = `export default async ({ client }) => {
    await client.app.log({ body: { service: "sound", level: "info", message: "started" } })
    return {}
  }`
  const { run } = project({ [FILE]: failing(NOTIFIER), ".opencode/plugins/sound.js": sound })
  const { stdout, stderr } = await run(`const host = await api.createHost({ offline: true, isolate: ${isolate} })
    await host.reload()
    await host.close()`)
  expect(stdout).toBe("")
  expect(stderr.match(/^\S+: (error|warning|info):.*/gm)).toEqual([
    expect.stringMatching(/subject\.js failed.*no start/),
  ])
})

test("an agent sends nothing to its model while a redactor is missing", async () => {
  const files = { [FILE]: failing(`"experimental.chat.messages.transform"() {}`) }
  const { agent, requests } = await scriptedAgent("ai", ["Hello"], { files, onLog() {} })
  await expect(agent.generate("My secret")).rejects.toThrow(/model requests are refused.*subject/)
  expect(requests).toEqual([])
})

test("an MCP client gets the refusal as the result of its call", async () => {
  const { directory, env } = project({ [FILE]: failing(GUARD) })
  const mcp = await createMcpHost({ directory, env, isolate, tools, offline: true, watch: false, onLog() {} })
  onTestFinished(mcp.close)
  const [near, far] = InMemoryTransport.createLinkedPair()
  const client = new Client({ name: "test", version: "1" })
  await mcp.createServer().connect(far)
  await client.connect(near)
  const refusal = { isError: true, content: [{ text: expect.stringMatching(/tool calls are refused.*subject/) }] }
  expect(await client.callTool({ name: "read" })).toMatchObject(refusal)
})

test.skipIf(isolate)("the command line refuses too, and offers the same remedies", async () => {
  const place = project({
    [FILE]: failing(GUARD),
    ".opencode/tools/greet.js": `export default { description: "Greets", args: {}, execute: () => "hello" }`,
  })
  const refused = await command(place, "call", "greet")
  expect(refused).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("tool calls are refused") })
  expect((await command(place, "why", "bash", "ls")).stdout).toMatch(/tool calls are refused.*subject/)
  expect((await command(place, "call", "greet", "--disable", "subjct")).stderr).toContain('Did you mean "subject"?')
  expect(await command(place, "call", "greet", "--disable", "subject")).toMatchObject({ stdout: "hello\n", stderr: "" })
  const { stdout, stderr } = await command(place, "call", "greet", "--no-required")
  expect([stdout, stderr.match(/failed in its factory/g).length]).toEqual(["hello\n", 1])
})
