// Reloading a host after its plugins, tools or config have changed.
import { rmSync } from "node:fs"
import { basename } from "node:path"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { project } from "../support/project.js"

/** Says its word with a count of its own calls, and writes its end into the host's log. */
const speaker = (word, head = "") => `${head}
  export default async ({ client }) => {
    let calls = 0
    return {
      "shell.env": async (wait, output) => { await wait; output.push(${word} + ++calls) },
      config(config) { config.instructions = [...(config.instructions ?? []), ${word}] },
      dispose: () => client.app.log({ service: "disposed", level: "info", message: ${word} }),
    }
  }`
const said = (host, wait) => host.trigger("shell.env", wait, [])

/** The speakers list their words as instructions, and a missing file would be a warning. */
const instructionFiles = Object.fromEntries(["old", "new", "b", "fixed"].map((word) => [word, word]))

async function open(files, options) {
  const place = project({ ...instructionFiles, ...files })
  const disposed = []
  const reloads = []
  const host = await place.open({
    onLog: ({ service, message }) => service === "disposed" && disposed.push(message),
    ...options,
  })
  host.on("host.reloaded", ({ properties }) => reloads.push(properties))
  return { ...place, host, disposed, reloads }
}

const files = {
  ".opencode/plugins/a.ts": speaker("text", `import { text } from "../../lib/text"`),
  ".opencode/plugins/b.js": speaker(`"b"`),
  "lib/text.js": `export const text = "old"`,
}

test("an edit to an imported file replaces that plugin alone", async () => {
  const { host, write, disposed, reloads } = await open(files)
  await said(host)
  await host.reload()
  expect(reloads).toEqual([])
  write({ "lib/text.js": `export const text = "new"` })
  await Promise.all([host.reload(), host.reload()])
  expect([await said(host), disposed, host.config.instructions]).toEqual([["new1", "b2"], ["old"], ["new", "b"]])
  expect(reloads.map(({ changed }) => changed.map((spec) => basename(spec)))).toEqual([["a.ts"]])
  await host.close()
  expect(disposed).toEqual(["old", "new", "b"])
})

test.each([
  ["a syntax error", { "lib/text.js": "export const = (" }],
  ["a throwing factory", { ".opencode/plugins/a.ts": "export default () => { throw Error('no') }" }],
  ["an emptied file", { ".opencode/plugins/a.ts": "" }],
  [
    "a throwing config hook",
    { ".opencode/plugins/a.ts": "export default () => ({ config(config) { config.typo.rule = 1 } })" },
  ],
  ["broken config", { "opencode.json": "{ broken" }],
])("%s keeps the working version and is reported until it is fixed", async (_, edit) => {
  const { host, write, disposed } = await open(files)
  write(edit)
  await host.reload()
  await host.reload()
  expect([await said(host), disposed]).toEqual([["old1", "b1"], []])
  expect([host.config.instructions, host.diagnostics.length]).toEqual([["old", "b"], 1])
  write({ ...files, "opencode.json": {}, "lib/text.js": `export const text = "fixed"` })
  await host.reload()
  expect([await said(host), host.diagnostics]).toEqual([["fixed1", "b2"], []])
})

test.each([
  ["a broken agent", ".opencode/agents/safe.md", "---\npermission: deny\n---", '---\npermission: "deny\n---'],
  ["an emptied agent", ".opencode/agents/safe.md", "---\npermission: deny\n---", ""],
  ["emptied config", "opencode.json", { agent: { safe: { permission: "deny" } } }, "\n"],
])("%s keeps its rules until the file is deleted", async (_, file, working, broken) => {
  const { host, write, path } = await open({ [file]: working })
  const action = () => host.permission("bash", "ls", { agent: "safe" }).action
  write({ [file]: broken })
  await host.reload()
  await host.reload()
  expect([action(), host.diagnostics]).toMatchObject(["deny", [{ code: "reload-failed", file: path(file) }]])
  rmSync(path(file))
  await host.reload()
  expect([action(), host.diagnostics]).toEqual(["allow", []])
})

test("a config file that was always empty holds up no reload", async () => {
  const { host, write } = await open({ ...files, "opencode.json": "" })
  write({ "lib/text.js": `export const text = "new"` })
  await host.reload()
  expect([await said(host), host.diagnostics]).toEqual([["new1", "b1"], []])
})

test("an emptied tool file keeps its tool", async () => {
  const { host, write } = await open({
    ".opencode/tools/t.js": `export default { description: "d", args: {}, execute: () => "kept" }`,
  })
  write({ ".opencode/tools/t.js": "" })
  await host.reload()
  expect([await host.callTool("t", {}), host.diagnostics]).toMatchObject([{ output: "kept" }, [{ code: "file-empty" }]])
})

test("a broken new version is disposed once, and undoing the edit clears the report", async () => {
  const { host, write, disposed } = await open(files)
  write({ ".opencode/plugins/b.js": speaker(`"broken"`).replace("config.instructions =", "config.typo.rule =") })
  await host.reload()
  write(files)
  await host.reload()
  expect(host.diagnostics).toEqual([])
  await host.close()
  expect(disposed).toEqual(["broken", "old", "b"])
})

test("an import is followed when a string before it looks like one", async () => {
  const { host, write } = await open({
    ...files,
    ".opencode/plugins/a.ts": speaker("text", `const k=["from"];const {text}=await import("../../lib/text.js")`),
  })
  write({ "lib/text.js": `export const text = "new"` })
  await host.reload()
  expect(await said(host)).toEqual(["new1", "b1"])
})

test("a call in flight ends on the old chain, whose plugins are disposed only then", async () => {
  const { host, write, disposed, path } = await open(files)
  let release
  const inFlight = said(host, new Promise((resolve) => (release = resolve)))
  rmSync(path(".opencode/plugins/b.js"))
  write({ ".opencode/plugins/c.js": speaker(`"c"`) })
  await host.reload()
  expect([await said(host), disposed]).toEqual([["old1", "c1"], []])
  release()
  expect(await inFlight).toEqual(["old2", "b1"])
  await expect.poll(() => disposed).toEqual(["b"])
})

test("no call runs without its guard while the guard is replaced", async () => {
  const guard = (n) => ({
    ".opencode/plugins/guard.js": `export default async () => (await new Promise((done) => setTimeout(done, 20)), { "shell.env"() { throw ${n} } })`,
  })
  const { host, write } = await open(guard(1))
  const seen = new Set()
  const timer = setInterval(
    () =>
      said(host).then(
        () => seen.add("unguarded"),
        (n) => seen.add(n),
      ),
    1,
  )
  onTestFinished(() => clearInterval(timer))
  write(guard(2))
  await host.reload()
  await expect.poll(() => [...seen]).toEqual([1, 2])
})

test("config, options, tools and skills are read again", async () => {
  const tool = (text) => `export default { description: "d", args: {}, execute: () => "${text}" }`
  const { host, write, reloads } = await open({
    "opencode.json": { plugin: [["./p.js", { n: 1 }]] },
    "p.js": `export default (_, { n }) => ({ "shell.env": (_, output) => output.push(n) })`,
    ".opencode/tools/t.js": tool("one"),
  })
  write({
    "opencode.json": { plugin: [["./p.js", { n: 2 }]], permission: { bash: "deny" } },
    ".opencode/tools/t.js": tool("two"),
    ".opencode/skills/s/SKILL.md": "---\nname: s\n---",
  })
  await host.reload()
  expect([
    await said(host),
    (await host.callTool("t", {})).output,
    host.skills().length,
    host.permission("bash", "ls").action,
  ]).toEqual([[2], "two", 1, "deny"])
  expect(reloads).toMatchObject([{ config: true, tools: true, skills: true }])
})

test("changed project code goes back through trust", async () => {
  const answers = [true, false, true]
  const { host, write } = await open(files, { trust: () => answers.shift() })
  await host.reload()
  write({ "lib/text.js": `export const text = "new"` })
  await host.reload()
  expect([await said(host), host.diagnostics[0].message]).toEqual([
    ["old1", "b1"],
    expect.stringContaining("not trusted"),
  ])
  await host.reload()
  expect([await said(host), answers]).toEqual([["new1", "b2"], []])
})

describe("hot reload follows", () => {
  test.each([
    ["an imported file", { "lib/text.js": `export const text = "new"` }, "new"],
    ["a global folder that did not exist", { "~/.config/opencode/plugins/g.js": speaker(`"global"`) }, "global"],
    ["a new config file", { "opencode.json": { instructions: ["written"] } }, "written"],
  ])("%s", async (_, edit, word) => {
    const { host, write } = await open(files, { hotReload: true })
    write(edit)
    await expect.poll(() => host.config.instructions).toContain(word)
  })

  test("a missing import once it is written", async () => {
    const { host, write } = await open(
      { ".opencode/plugins/a.ts": files[".opencode/plugins/a.ts"] },
      { hotReload: true },
    )
    expect(host.plugins[0].status).toBe("failed")
    write({ "lib/text.ts": `export const text = "found"` })
    await expect.poll(() => host.config.instructions).toEqual(["found"])
  })
})

describe("a guard whose file is absent", () => {
  const FILE = ".opencode/plugins/guard.js"
  const guard = (word) => `export default () => ({ "tool.execute.before"() { throw new Error("${word}") } })`
  const outcome = (host) =>
    host.authorize("read", { filePath: "a" }).then(
      () => "allowed",
      ({ message }) => message,
    )

  /** Removes a file, and waits until the host has noticed. The clock stands still, so the absence counts as brief. */
  async function openAndRemove(initialFiles, file) {
    let isWaiting = false
    const onLog = ({ message }) => (isWaiting ||= message.includes("the reload waits"))
    const place = await open(initialFiles, { hotReload: true, onLog })
    const refusal = await outcome(place.host)
    vi.useFakeTimers({ toFake: ["performance"] })
    onTestFinished(() => vi.useRealTimers())
    rmSync(place.path(file))
    await expect.poll(() => isWaiting).toBe(true)
    return { ...place, refusal }
  }

  test.each([
    ["its own file", FILE, { [FILE]: guard("old") }, { [FILE]: guard("new") }],
    ["a guard that had failed", FILE, { [FILE]: `{{ ${guard("old")}` }, { [FILE]: guard("new") }],
    [
      "the config that lists it",
      "opencode.json",
      { "opencode.json": { plugin: ["./old.js"] }, "old.js": guard("old"), "new.js": guard("new") },
      { "opencode.json": { plugin: ["./new.js"] } },
    ],
  ])("stays in force during a save of %s", async (_, file, before, after) => {
    const { host, write, refusal } = await openAndRemove(before, file)
    expect(await outcome(host)).toBe(refusal)
    vi.useRealTimers()
    write(after)
    await expect.poll(() => outcome(host)).toBe("new")
  })

  test.each([
    ["opencode.json", { permission: { read: "deny" } }],
    [".opencode/agents/build.md", "---\npermission:\n  read: deny\n---\n"],
  ])("and the rules of %s, stay in force until the file has stayed away", async (file, content) => {
    const { host } = await openAndRemove({ [file]: content }, file)
    const action = () => host.check("read", { filePath: "a" }).action
    expect(action()).toBe("deny")
    vi.useRealTimers()
    await expect.poll(action).toBe("allow")
  })

  test("is unloaded once the file has stayed away", async () => {
    const { host, path } = await open({ [FILE]: guard("old") }, { hotReload: true })
    rmSync(path(FILE))
    await expect.poll(() => outcome(host)).toBe("allowed")
  })

  test("is unloaded at once by `reload()`", async () => {
    const { host } = await openAndRemove({ [FILE]: guard("old") }, FILE)
    await host.reload()
    expect(await outcome(host)).toBe("allowed")
  })
})
