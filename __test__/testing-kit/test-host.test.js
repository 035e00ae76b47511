import { existsSync, readFileSync } from "node:fs"
import { homedir } from "node:os"
import { createTestHost } from "opencode-plugin-host/testing"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { project } from "../support/project.js"

/** A kit, and the context that its plugin was given. */
async function open(hooks = {}, options = {}) {
  let input
  const plugin = async (given) => {
    input = given
    return hooks
  }
  const kit = await createTestHost(plugin, { departures: "ignore", ...options })
  onTestFinished(() => kit.close())
  return { kit, input }
}

test("starts from files and config, and leaves nothing behind", async () => {
  const dispose = vi.fn()
  const files = { "src/a.json": { a: 1 }, "~/.config/opencode/opencode.json": { username: "{env:WHO}" } }
  const { kit, input } = await open({ dispose }, { files, config: { model: "a/b" }, env: { WHO: "ada" } })
  expect(kit.host.config).toMatchObject({ model: "a/b", username: "ada" })
  expect(input).toMatchObject({ directory: kit.directory, worktree: kit.directory, project: { id: "test-project" } })
  expect(JSON.parse(kit.read("src/a.json"))).toEqual({ a: 1 })
  expect(() => kit.write({ "../../out": "" })).toThrow("outside the test's project")
  await kit[Symbol.asyncDispose]()
  expect(dispose).toHaveBeenCalledOnce()
  expect([kit.directory, kit.home].filter(existsSync)).toEqual([])
})

test("reads neither the user's config nor any above the project", async () => {
  const user = project({
    "~/.config/opencode/opencode.json": { model: "home/m" },
    "opencode.json": { model: "above/m" },
  })
  onTestFinished(() => vi.unstubAllEnvs())
  vi.stubEnv("HOME", user.home)
  vi.stubEnv("XDG_CONFIG_HOME", user.path("~/.config"))
  vi.stubEnv("OPENCODE_CONFIG_CONTENT", '{"model":"inline/m"}')
  vi.stubEnv("TMPDIR", user.directory)
  expect((await open()).kit.host.config.model).toBeUndefined()
})

test("a plugin given by path has fresh state, in what it imports too, even when opened at once", async () => {
  const { path } = project({
    "package.json": { name: "counter", type: "module" },
    "state.ts": "export const state = { count: 0 }",
    "src/plugin.ts": `import { state } from "../state.ts"
      export const P = async (_, { step }) => ({ tool: { next: { description: "", args: {}, execute: () => (state.count += step) } } })`,
  })
  const kits = await Promise.all(
    [1, 2, 3].map((step) => createTestHost(path("src/plugin.ts"), { options: { step }, departures: "ignore" })),
  )
  for (const kit of kits) onTestFinished(() => kit.close())
  expect(await Promise.all(kits.map(async (kit) => (await kit.callTool("next")).output))).toEqual(["1", "2", "3"])
})

test("a plugin that does not load fails the test", async () => {
  const { path } = project({ "none.js": "export const answer = 42" })
  await expect(createTestHost(() => Promise.reject(new Error("no database")))).rejects.toThrow("no database")
  await expect(createTestHost(path("gone.ts"))).rejects.toThrow("gone.ts")
  await expect(createTestHost(path("none.js"), { departures: "ignore" })).rejects.toThrow("none.js")
  await expect(createTestHost(undefined)).rejects.toThrow("needs a plugin")
})

test("emit waits for handlers, and fails with one", async () => {
  const seen = []
  const { kit } = await open({
    async event({ event }) {
      await new Promise((resolve) => setTimeout(resolve, 5))
      if (event.type === "session.error") throw new Error("handler broke")
      seen.push(event)
    },
  })
  await kit.emit("session.created", { info: { id: "ses_child", parentID: kit.sessionID } })
  expect(seen.at(-1).properties).toMatchObject({
    sessionID: "ses_child",
    info: { id: "ses_child", title: "Test session" },
  })
  await expect(kit.emit("session.error")).rejects.toThrow("handler broke")
  await kit.emit("my.own", { a: 1 })
  expect(seen.at(-1)).toMatchObject({ type: "my.own", properties: { a: 1 } })
})

test("builders fill in what is left out, and share nothing", async () => {
  const { kit } = await open({
    "chat.headers": async ({ model }, { headers }) => void (headers[model.id] = model.providerID),
  })
  expect(await kit.trigger("chat.headers", { model: { id: "big" } })).toEqual({ headers: { big: "test" } })
  expect(kit.output("chat.headers")).toEqual({ headers: {} })
  expect(kit.input("chat.params", { sessionID: "ses_1" }).message.sessionID).toBe("ses_1")
  expect(kit.event("session.status", { status: { type: "busy" } }).properties.status).toEqual({ type: "busy" })
  expect(kit.event("session.error", { error: undefined }).properties.error).toBeUndefined()
  await expect(kit.trigger("session.idle")).rejects.toThrow("Emit it")
})

test("records the client's calls, which are really answered", async () => {
  const { kit, input } = await open({}, { backend: { prompt: ({ text }) => `You said: ${text}` } })
  const path = { id: kit.sessionID }
  void input.client.app.log({ service: "s", level: "info", message: "flat" })
  void input.client.tui.showToast({ body: { message: "Hi", variant: "info" } })
  expect((await input.client.session.get({ path })).data.id).toBe(kit.sessionID)
  const { data } = await input.client.session.prompt({ path, body: { parts: [{ type: "text", text: "hi" }] } })
  expect(data.parts).toMatchObject([{ text: "You said: hi" }])
  expect(kit.clientCalls.map(({ method }) => method)).toEqual([
    "app.log",
    "tui.showToast",
    "session.get",
    "session.prompt",
  ])
  expect([kit.logs, kit.toasts]).toMatchObject([[{ message: "flat" }], [{ message: "Hi" }]])
})

test("scripted commands are read as real ones are, and nothing else runs", async () => {
  const shell = {
    "cat (a).json": '{"a":1}',
    false: { exitCode: 3, stderr: "no" },
    "echo *": (command) => command.slice(5),
  }
  const { kit, input } = await open({}, { shell })
  const { $ } = input
  expect(await $`cat ${"(a).json"}`.cwd("/").quiet().json()).toEqual({ a: 1 })
  expect(await $`echo ${["a", "b c"]}`.text()).toBe("a b c")
  await expect($`false`.text()).rejects.toMatchObject({ name: "ShellError", exitCode: 3 })
  expect((await $`false`.nothrow()).stderr.toString()).toBe("no")
  expect((await $.nothrow()`false`).exitCode).toBe(3)
  await expect($`touch made`.text()).rejects.toThrow('No result is scripted for the command "touch made"')
  void $`echo never awaited`
  expect(kit.commands).toEqual(["cat (a).json", "echo a b c", "false", "false", "false", "touch made"])
})

test("without a script, commands run in the project, which git accepts", async () => {
  const { kit, input } = await open({}, { files: { "a.txt": "" } })
  expect(await input.$`git status --porcelain`.text()).toBe("?? a.txt\n")
  expect(kit.commands).toEqual(["git status --porcelain"])
})

test("permission replies are given in turn, and then refused", async () => {
  const tool = { go: { description: "", args: {}, execute: () => "went" } }
  const { kit } = await open({ tool }, { config: { permission: { go: "ask" } }, permissions: ["once"] })
  expect((await kit.callTool("go")).output).toBe("went")
  await expect(kit.callTool("go")).rejects.toThrow(/reject|refus/i)
  expect(kit.permissionRequests).toMatchObject([{ permission: "go", sessionID: kit.sessionID }, { permission: "go" }])
})

test("a plugin's home is its test's, also while another test runs, and the real one comes back", async () => {
  const before = [homedir(), process.env.HOME]
  const { path } = project({
    "a.ts": `import { writeFileSync } from "node:fs"
      import os, { homedir } from "node:os"
      const atImport = homedir()
      export const A = async () => ({ async event({ event }) {
        await new Promise(setImmediate)
        if (event.type === "session.idle") writeFileSync(os.homedir() + "/left", atImport)
      } })`,
  })
  const kits = await Promise.all([1, 2].map(() => createTestHost(path("a.ts"))))
  await Promise.all(kits.map((kit) => kit.emit("session.idle")))
  for (const kit of kits) expect(kit.read("~/left")).toBe(kit.home)
  await kits[1].close()
  expect(process.env.HOME).toBe(kits[0].home)
  await kits[0].close()
  await createTestHost(() => Promise.reject(new Error("broke"))).catch(() => {})
  expect([homedir(), process.env.HOME]).toEqual(before)
})

test("a misspelt event gets a suggestion, and none of OpenCode's own does", async () => {
  const { kit } = await open()
  await expect(kit.emit("session.idel")).rejects.toThrow('Did you mean "session.idle"?')
  await expect(kit.emit("tool.execute.before")).rejects.toThrow("is a hook")
  const types = readFileSync("node_modules/@opencode-ai/sdk/dist/v2/gen/types.gen.d.ts", "utf8").match(
    /(?<=type: ")\w+\.[\w.-]+/g,
  )
  expect(types.map((type) => kit.event(type).type)).toEqual(types)
})

describe("departures", () => {
  const counting = async () => ({ tool: { count: { description: "", args: {}, execute: () => 3 } } })

  test("are recorded, and printed once", async () => {
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {})
    onTestFinished(() => warn.mockRestore())
    for (const _ of [1, 2]) {
      const kit = await createTestHost(counting)
      expect((await kit.callTool("count")).output).toBe("3")
      expect(kit.departures).toMatchObject([{ code: "opencode-differs" }])
      await kit.close()
    }
    expect(warn.mock.calls).toEqual([[expect.stringContaining("neither text")]])
  })

  test("can fail the start, the call that comes upon one, or the close", async () => {
    const options = { departures: "fail" }
    const { path } = project({ "a.js": `export const A = async () => ({})\nexport const NAME = "a"` })
    await expect(createTestHost(path("a.js"), options)).rejects.toThrow('"NAME" is not a function')
    const kits = [await createTestHost(counting, options), await createTestHost(counting, options)]
    await expect(kits[0].callTool("count")).rejects.toThrow("neither text")
    await kits[0].close()
    await kits[1].host.callTool("count", {})
    await expect(kits[1].close()).rejects.toThrow("neither text")
  })
})

describe("a scripted turn", () => {
  test("meets the hooks and events of a real one", async () => {
    const events = []
    const { kit } = await open({
      event: async ({ event }) => void events.push(event.type),
      "experimental.chat.system.transform": async (_, { system }) => void system.push("Be brief"),
      "chat.params": async (_, params) => void (params.temperature = 0),
      "tool.execute.before": async (_, { args }) => {
        if (args.filePath === "a.pem") throw new Error("A secret")
        if (args.command) args.command += " -l"
      },
      "experimental.text.complete": async (_, output) => void (output.text += "!"),
      tool: { go: { description: "", args: {}, execute: () => "went" } },
    })
    const { text, calls, requests } = await kit.turn("Look around", [
      [{ tool: "read", args: { filePath: "a.pem" }, result: "key" }, { tool: "go" }],
      { tool: "bash", args: { command: "ls" }, result: ({ command }) => `ran ${command}` },
      "Seen",
    ])
    expect(calls).toEqual([
      { tool: "read", error: "A secret" },
      { tool: "go", output: "went" },
      { tool: "bash", output: "ran ls -l" },
    ])
    expect([text, requests.length]).toEqual(["Seen!", 3])
    expect(requests[0]).toMatchObject({ system: expect.arrayContaining(["Be brief"]), settings: { temperature: 0 } })
    expect(JSON.stringify(requests[1].messages)).toContain("A secret")
    expect(events.filter((type) => /^session\.(created|idle)/.test(type))).toEqual(["session.created", "session.idle"])
  })

  test("goes on from the last, runs a command, and fails with a hook", async () => {
    const config = { command: { ship: { template: "Ship $1" } } }
    const refuse = async (_, { parts }) => parts[0].text === "No" && Promise.reject(new Error("Refused"))
    const { kit } = await open({ "chat.message": refuse }, { config })
    await kit.turn("Hello")
    const [{ messages }] = (await kit.turn("/ship it")).requests
    expect(messages.map(({ content }) => content[0].text)).toEqual(["Hello", "Done.", "Ship it"])
    await expect(kit.turn("No")).rejects.toThrow("Refused")
  })
})

test("the client reports the status of MCP servers, of which the kit starts none", async () => {
  const { kit, input } = await open()
  expect((await input.client.mcp.status()).data).toEqual({})
  expect(kit.host.diagnostics).toEqual([])
})
