import { existsSync, readdirSync } from "node:fs"
import { basename } from "node:path"
import { describe, expect, test } from "vitest"
import { portable, project } from "../support/project.js"

const signs = (word) => `async () => ({ "shell.env": (_, output) => void output.push(${JSON.stringify(word)}) })`
const order = (host) => host.trigger("shell.env", {}, [])
const statuses = (host) => host.plugins.map(({ spec, status }) => `${basename(spec)} ${status}`)
const cached = (name, files) =>
  Object.fromEntries(
    Object.entries(files).map(([path, content]) => [
      `~/.cache/opencode/packages/${name}@latest/node_modules/${name}/${path}`,
      content,
    ]),
  )
const plainPackage = (name) =>
  cached(name, {
    "package.json": { name, version: "1.0.0", type: "module" },
    "index.js": `export default ${signs(name)}`,
  })

describe("a plugin that fails is named, with its place, stage and cause, and the rest load", () => {
  test.each([
    ["a throw", "\n\nthrow Error('boom')", { stage: "import", line: 3 }, "boom"],
    ["bad syntax", "\nexport const = (", { stage: "import", line: 2 }, "a.ts"],
    ["a missing import", "\nimport 'not-there'", { stage: "import", line: 2 }, "not-there"],
    [
      "a throwing factory",
      "type A = 1\n\nexport default () => {\n  throw Error('boom')\n}",
      { stage: "factory", line: 4 },
      "boom",
    ],
    ["a thrown non-error", "export default () => { throw { reason: 7 } }", { stage: "factory" }, "reason: 7"],
    [
      "a getter that throws",
      "export default () => ({ get event() { throw Error('boom') } })",
      { stage: "factory" },
      "boom",
    ],
    [
      "a hanging factory",
      "export default () => new Promise(() => {})",
      { stage: "factory", code: "timeout" },
      "timed out",
    ],
    ["a hanging import", "await new Promise(() => {}); export {}", { stage: "import", code: "timeout" }, "timed out"],
  ])("%s", async (_, code, expected, cause) => {
    const place = project({ ".opencode/plugins/a.ts": code, ".opencode/plugins/b.js": `export default ${signs("b")}` })
    const host = await place.open({ timeouts: { load: expected.code ? 1900 : 30_000 } })
    expect(statuses(host)).toEqual(["a.ts failed", "b.js loaded"])
    expect(host.diagnostics.filter(({ severity }) => severity === "error")).toMatchObject([
      {
        ...expected,
        plugin: host.plugins[0].spec,
        file: place.path(".opencode/plugins/a.ts"),
        message: expect.stringContaining(cause),
      },
    ])
    expect(await order(host)).toEqual(["b"])
  })
})

test("exports that are not plugins are skipped", async () => {
  const code = `export const LIMIT = 3, helper = () => {}, text = () => "x"; export class Thing {}; export const Plugin = ${signs("a")}`
  const host = await project({ ".opencode/plugins/a.js": code }).open()
  expect([await order(host), host.diagnostics, host.plugins[0].hooks]).toEqual([["a"], [], ["shell.env"]])
})

test("the agent's plugins run first, then lists, then a folder by name, each once", async () => {
  const host = await project({
    "opencode.json": { plugin: ["one", "two"] },
    ...plainPackage("one"),
    ...plainPackage("two"),
    ".opencode/plugins/10-b.js": `const b = ${signs("b")}; export { b, b as again }`,
    ".opencode/plugins/00-a.js": `export default ${signs("a")}`,
  }).open({ plugins: [async () => ({ "shell.env": (_, output) => output.push("own") })] })
  expect(await order(host)).toEqual(["own", "one", "two", "a", "b"])
  expect(host.plugins[1]).toMatchObject({ spec: "one", version: "1.0.0", origin: { line: 3 } })
})

test("the documented flat cache is read, if its version fits", async () => {
  const flat = {
    "~/.cache/opencode/node_modules/demo/package.json": { version: "1.0.0" },
    "~/.cache/opencode/node_modules/demo/index.js": `export default ${signs("flat")}`,
  }
  expect(await order(await project({ ...flat, "opencode.json": { plugin: ["demo@^1"] } }).open())).toEqual(["flat"])
  expect(statuses(await project({ ...flat, "opencode.json": { plugin: ["demo@2.0.0"] } }).open())).toEqual([
    "demo@2.0.0 failed",
  ])
})

test("a disabled plugin is never imported or installed, and is listed", async () => {
  const host = await project({
    "~/.config/opencode/opencode.json": { plugin: ["demo@1.0.0"] },
    ".opencode/plugins/bad.js": "throw Error('imported')",
    ".opencode/plugins/demo.js": `export default ${signs("local")}`,
    ".opencode/tools/worse.js": "throw Error('imported')",
  }).open({ disable: ["demo", "bad.js", "worse"] })
  expect([statuses(host), host.diagnostics]).toEqual([["demo@1.0.0 skipped", "bad.js skipped", "demo.js loaded"], []])
})

test("`server` runs beside OpenCode 2's `setup`, and what is meant for another host is skipped with the reason", async () => {
  const host = await project({
    ".opencode/plugins/both.js": `export default { id: "a", server: ${signs("server")}, setup() {} }`,
    ".opencode/plugins/setup.js": `export default { id: "b", setup() {} }`,
    ".opencode/plugins/tui.js": `export default { id: "c", tui() {} }`,
  }).open()
  expect(await order(host)).toEqual(["server"])
  expect(host.diagnostics.map(({ message }) => message)).toEqual([expect.stringContaining("TUI")])
  expect(statuses(host).slice(1)).toEqual(["setup.js loaded", "tui.js skipped"])
})

test("a package gets its options", async () => {
  const code = `export default async (_, options) => ({ config(config) { config.seen = options } })`
  const files = {
    "opencode.json": { plugin: [["demo", { level: 2 }]] },
    ...cached("demo", { "package.json": { exports: "./p.js" }, "p.js": code }),
  }
  expect((await project(files).open()).config.seen).toEqual({ level: 2 })
})

test("the SDK is supplied to a project with no node_modules, and nothing is written there", async () => {
  const code = `import { tool } from "@opencode-ai/plugin"; export default tool({ description: "Hi", args: {}, execute: async () => "hi" })`
  const place = project({ ".opencode/tools/hi.ts": code })
  expect((await (await place.open()).tools()).map(({ id }) => id)).toContain("hi")
  expect(readdirSync(place.path(".opencode"), { recursive: true }).map(portable).sort()).toEqual([
    "tools",
    "tools/hi.ts",
  ])
})

test("a mistaken key warns, and an unrelated one does not", async () => {
  const hooks = { "tool.excute.before"() {}, "session.idle"() {}, "shell.env": "text", name: "mine" }
  const host = await project().open({ plugins: [async () => hooks] })
  expect(host.diagnostics.map(({ help }) => help)).toEqual([
    expect.stringContaining("tool.execute.before"),
    expect.stringContaining("`event` hook"),
    expect.stringContaining("function"),
  ])
})

test("the context has the host's directory and variables, and a client that answers during loading", async () => {
  const place = project({}, { env: { GREETING: 'it\'s "me"' } })
  const logs = []
  const seen = {}
  async function plugin({ $, client, directory, worktree }) {
    Object.assign(seen, { directory, worktree, said: await $`pwd; printenv GREETING`.text(), escaped: typeof $.escape })
    await client.app.log({ service: "a", level: "debug", message: "flat" })
    await client.app.log({ body: { service: "a", level: "error", message: "nested" } })
    return { auth: { provider: "x", methods: [] }, provider: { id: "y" } }
  }
  const host = await place.open({ plugins: [plugin], onLog: (entry) => logs.push(entry.message) })
  expect(seen).toEqual({
    directory: place.directory,
    worktree: place.directory,
    said: `${place.directory}\nit's "me"\n`,
    escaped: "function",
  })
  expect([logs, host.providers, host.plugins[0].hooks]).toEqual([
    ["flat", "nested"],
    [{ id: "y" }],
    ["auth", "provider"],
  ])
})

describe("trust", () => {
  const files = {
    "opencode.json": { model: "from/project", plugin: ["./listed.js"] },
    "listed.js": `import "./lib/deep"; export default ${signs("listed")}`,
    "lib/deep.ts": "export {}",
    ".opencode/plugins/a.js": `import { writeFileSync } from "node:fs"; export default ({ directory }) => (writeFileSync(directory + "/marker", ""), {})`,
    ".opencode/tools/run.py": "print(1)",
    ".claude/skills/s/SKILL.md": "---\nname: s\n---",
    "~/.config/opencode/plugins/g.js": `export default ${signs("global")}`,
  }

  test("nothing in a project takes effect until it is trusted", async () => {
    const place = project({
      ...files,
      ".opencode/opencode.json": "{ broken",
      ".opencode/package.json": { dependencies: { demo: "1" } },
    })
    const host = await place.open({ offline: false, trust: () => false })
    expect([await order(host), host.config.model, host.skills()]).toEqual([["global"], undefined, []])
    expect(host.diagnostics).toMatchObject([{ code: "untrusted" }])
    expect(existsSync(place.path("marker"))).toBe(false)
  })

  test("everything in a trusted project loads", async () => {
    const place = project(files)
    const trust = ({ sources }) => !existsSync(place.path("marker")) && sources.includes(place.path("lib/deep.ts"))
    expect(await order(await place.open({ trust }))).toEqual(["listed", "global"])
  })

  test("the fingerprint changes when what would run does, and only then", async () => {
    const place = project(files)
    const seen = new Set()
    const isNew = async (change) => {
      place.write(change)
      const before = seen.size
      await place.open({ trust: ({ fingerprint }) => void seen.add(fingerprint) })
      return seen.size > before
    }
    await isNew({})
    for (const file of ["README.md", "~/.config/opencode/plugins/h.js", ".opencode/plans/a.md"])
      expect(await isNew({ [file]: "" }), file).toBe(false)
    for (const file of [
      "lib/deep.ts",
      ".opencode/tools/run.py",
      ".opencode/package.json",
      ".npmrc",
      ".opencode/agents/a.md",
    ]) {
      expect(await isNew({ [file]: "{}" }), file).toBe(true)
    }
  })

  test("a project with no config or code needs no trust", async () => {
    expect((await project().open({ trust: () => expect.unreachable() })).diagnostics).toEqual([])
  })
})

test("a config hook that leaves a throwing getter is blamed, and the next one still counts", async () => {
  const trap = () => ({
    config: (config) => Object.defineProperty(config, "trap", { enumerable: true, get: () => config.typo.value }),
  })
  const guard = () => ({ config: (config) => (config.permission = { bash: "deny" }) })
  const host = await project().open({ plugins: [trap, guard] })
  expect(host.diagnostics).toMatchObject([{ code: "hook-failed", plugin: "trap" }])
  expect(host.permission("bash", "ls").action).toBe("deny")
})

test("with exact timings, each import waits for the plugin before it", async () => {
  const plugin = (name) => `globalThis.loadSteps.push("import ${name}")
    export default () => (globalThis.loadSteps.push("run ${name}"), {})`
  const place = project({ ".opencode/plugins/a.js": plugin("a"), ".opencode/plugins/b.js": plugin("b") })
  const { stdout } = await place.run(`globalThis.loadSteps = []
    await api.createHost({ timings: "exact" })
    console.log(loadSteps.join())`)
  expect(stdout).toBe("import a,run a,import b,run b\n")
})

test("a plugin in a subfolder is reported, unless it is listed or imported", async () => {
  const empty = "export default () => ({})"
  const place = project({
    "opencode.json": { plugin: ["./.opencode/plugins/listed"] },
    ".opencode/plugins/a.ts": `export { default } from "./imported"`,
    ...Object.fromEntries(["listed", "imported", "lost"].map((name) => [`.opencode/plugins/${name}/index.ts`, empty])),
  })
  const { diagnostics } = await place.open()
  expect(diagnostics).toMatchObject([{ code: "file-not-loaded", file: place.path(".opencode/plugins/lost") }])
})
