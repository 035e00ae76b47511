// `check`, held to what OpenCode 1 and OpenCode 2 did with the same plugins. fixtures/check/record.js asks them again.
import { existsSync, readdirSync } from "node:fs"
import { describe, expect, test } from "vitest"
import cases, { filesOf } from "../fixtures/check/cases.js"
import recorded from "../fixtures/check/verdicts.json"
import { command, start } from "../support/command.js"
import { project } from "../support/project.js"

const authorOf = (name, more) => project({ ...filesOf(cases[name]), ...more }, { env: { npm_config_offline: "true" } })

async function check(place, ...args) {
  const { code, stdout } = await command(place, "check", "--json", ...args)
  return { code, ...JSON.parse(stdout) }
}

test.each(Object.entries(cases))("%s", async (name, { file, writtenFor, why }) => {
  const { code, verdicts } = await check(authorOf(name), file ? "subject.ts" : ".")
  const told = JSON.stringify(verdicts, null, 2)
  expect({ opencode1: verdicts[0].loads, opencode2: verdicts[1].loads }, told).toEqual(recorded[name])
  const refusing = writtenFor.filter((version) => !recorded[name][`opencode${version}`])
  expect([code, Boolean(why)], told).toEqual(refusing.length > 0 ? [1, true] : [0, false])
  for (const { reason, diagnostics } of refusing.map((version) => verdicts[version - 1]))
    expect([reason, ...diagnostics.map((each) => `${each.file}:${each.line} ${each.help}`)].join("\n")).toMatch(why)
})

describe("a remedy mends its fault", () => {
  const edit = (place, changes) =>
    place.write({ "package.json": { ...JSON.parse(place.read("package.json")), ...changes } })
  const helpOf = async (place) => (await check(place)).verdicts[0].diagnostics[0].help

  test.each(["only a root export", "a ./server export with nested conditions"])("%s", async (name) => {
    const place = authorOf(name)
    edit(place, JSON.parse(`{${/^Add (.+) to package\.json/.exec(await helpOf(place))[1]}}`))
    expect((await check(place, "--strict")).code).toBe(0)
  })

  test.each(["`files` leaves the entry out", "`files` leaves an import out"])("%s", async (name) => {
    const place = authorOf(name)
    edit(place, { files: [...cases[name].manifest.files, /^(\S+) is not published/.exec(await helpOf(place))[1]] })
    expect((await check(place, "--strict")).code).toBe(0)
  })
})

test("the report names the author's files, and not the copy that was judged", async () => {
  const { stdout } = await command(authorOf("both versions, with only a root export"), "check")
  expect(stdout).toMatchSnapshot()
})

test("what loads and then differs fails only with --strict", async () => {
  const place = project({ "a.js": `export const A = async () => ({ "permission.ask": async () => {} })` })
  expect(await check(place, "a.js")).toMatchObject({
    code: 0,
    verdicts: [{ loads: true, diagnostics: [{ code: "opencode-differs" }] }, { intended: false }],
  })
  expect((await check(place, "a.js", "--strict")).code).toBe(1)
})

test("the plugin gets its options, and neither the author's home nor config; no script runs and nothing stays", async () => {
  const place = authorOf("main", {
    "~/.config/opencode/opencode.json": "{ broken",
    "../temporary/.keep": "",
    "main.js": `import { writeFileSync } from "node:fs"
      import { homedir } from "node:os"
      export const A = async (_, { token }) => (writeFileSync(homedir() + "/left", token), {})`,
  })
  const scripts = { prepack: "touch ran", prepare: "touch ran", postinstall: `touch ${place.path("ran")}` }
  place.write({ "package.json": { ...JSON.parse(place.read("package.json")), scripts } })
  const env = { TMPDIR: place.path("../temporary") }
  expect((await start(place, ["check", "--options", '{"token":"a"}'], { env }).ended).code).toBe(0)
  expect([place.path("~/left"), place.path("ran")].filter(existsSync)).toEqual([])
  expect(readdirSync(env.TMPDIR).filter((name) => name.startsWith("opencode"))).toEqual([])
})

test("a package.json may have a byte order mark", async () => {
  const place = authorOf("both versions, with only a root export")
  const plain = await command(place, "check")
  place.write({ "package.json": `\uFEFF${place.read("package.json")}` })
  expect(await command(place, "check")).toMatchObject({ code: plain.code, stdout: plain.stdout })
})

test("what cannot be judged is an error", async () => {
  const place = project({ "package.json": { main: "a.js" } })
  expect(await check(place, "gone")).toMatchObject({ code: 1, diagnostics: [{ code: "plugin-not-found" }] })
  expect(await check(place)).toMatchObject({ code: 1, diagnostics: [{ code: "pack-failed" }] })
})

test("version 2's hooks are listed by their own names, with its traps", async () => {
  const place = authorOf("main", {
    "main.js": `export default { id: "a", server: async () => ({}), async setup(ctx) {
      await ctx.tool.hook("execute.before", ({ input }) => { if (input.filePath === ".env") throw new Error("No") })
      await ctx.agent.transform(() => {})
    } }`,
  })
  const { code, verdicts } = await check(place)
  expect([code, verdicts[1].hooks]).toEqual([0, ["tool.execute.before", "agent.transform"]])
  expect(verdicts[1].diagnostics.map(({ help }) => help)).toEqual([
    expect.stringContaining("Use `path`"),
    expect.stringContaining("Add `exports`"),
    expect.stringContaining("if (!ctx.tool) return"),
  ])
})

test("a transform that uses version 1's tool names or awaits fails with --strict", async () => {
  const place = project({
    "a.js": `export default { id: "a", async setup(ctx) {
      await ctx.tool.transform((tools) => { tools.remove("bash"); tools.remove("task"); tools.remove("subagent") })
      await ctx.tool.transform(async (tools) => tools.remove(await "read"))
    } }`,
  })
  const { code, verdicts } = await check(place, "a.js", "--strict")
  expect(code).toBe(1)
  expect(verdicts[1].diagnostics.map(({ help }) => help).toSorted()).toEqual([
    expect.stringContaining("Make the transform synchronous"),
    "Use `shell`.",
  ])
})

test.each([
  [1, `export const A = async () => ({ "tool.execute.befor"() {} })`],
  [2, `export default { id: "a", async setup(ctx) { await ctx.tool.hook("execute.befor", () => {}) } }`],
])("a misspelt hook of version %i loads, as in OpenCode, and fails only with --strict", async (version, source) => {
  const place = project({ "a.js": source })
  const { code, verdicts } = await check(place, "a.js")
  expect(code).toBe(0)
  expect(verdicts[version - 1]).toMatchObject({ loads: true, hooks: [], diagnostics: [{ code: "hook-unknown" }] })
  expect((await check(place, "a.js", "--strict")).code).toBe(1)
})
