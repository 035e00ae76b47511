// Common mistakes in a plugin, a tool or an agent, and the file and line that are reported for each.
import { describe, expect, test } from "vitest"
import { project } from "../support/project.js"

const TYPES = "interface A {\n  a: 1\n}\ntype B = A\n\n"

describe("a stack trace has the source file's line numbers", () => {
  const tool = (body) => `{ description: "", args: {}, execute: (): string => {\n${body} } }`
  const thrower = `${TYPES}export function fail(): never {\n  throw new Error("broke")\n}`

  test.each([
    ["in a tool", { "a.ts": `${TYPES}export default ${tool('throw new Error("broke")')}` }, ["a.ts:7:"]],
    [
      "in what it imports",
      {
        "a.ts": `import { fail } from "../b.ts"\n${TYPES}export default ${tool("return fail() + ''")}`,
        "../b.ts": thrower,
      },
      ["b.ts:7:", "a.ts:8:"],
    ],
    [
      "in what it requires",
      { "a.ts": `${TYPES}export default ${tool("return require('../b.ts').fail() + ''")}`, "../b.ts": thrower },
      ["b.ts:7:", "a.ts:7:"],
    ],
  ])("%s", async (_, files, frames) => {
    const place = project(
      Object.fromEntries(Object.entries(files).map(([name, code]) => [`.opencode/tools/${name}`, code])),
    )
    const { stack } = await (await place.open()).callTool("a", {}).catch((error) => error)
    expect(stack.match(/\b[ab]\.ts:\d+:/g)).toEqual(frames)
  })

  test("where the plugin reads it itself, and after an edit", async () => {
    const source = `export default ${tool("return String(new Error().stack)")}`
    const place = project({ ".opencode/tools/a.ts": TYPES + source })
    const host = await place.open()
    expect((await host.callTool("a", {})).output).toContain(`${place.path(".opencode/tools/a.ts")}:7:`)
    place.write({ ".opencode/tools/a.ts": `${TYPES}type C = B\n${source}` })
    await host.reload()
    expect((await host.callTool("a", {})).output).toContain("a.ts:8:")
  })
})

describe("a tool file", () => {
  const open = (code) => project({ ".opencode/tools/a.js": code }).open()
  const ids = async (host) => (await host.tools()).flatMap(({ id, source }) => (source === "file" ? id : []))

  test("whose argument has no schema gets a warning that suggests a working form", async () => {
    const withArgs = (args) => open(`export default { description: "", args: { ${args} }, execute: () => "" }`)
    const { diagnostics } = await withArgs(`city: "string"`)
    expect(diagnostics).toMatchObject([{ code: "tool-ignored", message: expect.stringContaining('"city"') }])
    const mended = await withArgs(/`([^`]+)`\.$/.exec(diagnostics[0].help)[1])
    expect([mended.diagnostics, (await mended.tools()).at(-1).parameters.required]).toEqual([[], ["city"]])
  })

  test.each([
    ["{ execute() {} }", "no `description` and no `args`"],
    ["{ execute() {}, args: [] }", "no `description`"],
    ["{ execute() {}, description: '' }", "no `args`"],
    ["{ args: {}, description: '' }", "no `execute`"],
    ["{ description: '' }", undefined],
    ["new (class { execute() {} })()", undefined],
  ])("that also exports %s has one tool", async (helper, cause) => {
    const host = await open(
      `export default { description: "", args: {}, execute: () => "" }\nexport const b = ${helper}`,
    )
    expect(await ids(host)).toEqual(["a"])
    expect(host.diagnostics.map(({ message }) => message)).toEqual(
      cause ? [`the export "b" is not a tool: it has ${cause}`] : [],
    )
  })
})

test("frontmatter gives the prompt or the template, unless the body does", async () => {
  const { config } = await project({
    ".opencode/agents/a.md": "---\nprompt: Above\n---\n\n",
    ".opencode/agents/b.md": "---\nprompt: Above\n---\nBelow",
    ".opencode/commands/c.md": "---\ntemplate: Above\n---\n",
  }).open()
  expect([config.agent.a.prompt, config.agent.b.prompt, config.command.c.template]).toEqual(["Above", "Below", "Above"])
})

test("a later `skills.paths` replaces an earlier one, with a warning for what it drops", async () => {
  const skill = (name) => `---\nname: ${name}\ndescription: A skill\n---\n`
  const place = project({
    "~/.config/opencode/opencode.json": { skills: { paths: ["~/mine"] } },
    "~/mine/a/SKILL.md": skill("a"),
    "opencode.json": { skills: { paths: ["./ours"] } },
    "ours/b/SKILL.md": skill("b"),
  })
  const seen = async () => place.open().then((host) => [host.skills().map(({ name }) => name), host.diagnostics])
  const warning = {
    code: "config-replaced",
    file: place.path("opencode.json"),
    message: expect.stringContaining("~/mine"),
  }
  expect(await seen()).toMatchObject([["b"], [warning]])
  place.write({ "opencode.json": { skills: { paths: ["./ours", "~/mine"] } } })
  expect(await seen()).toEqual([["a", "b"], []])
})

test("a factory that returns no hooks is reported as run, not as skipped", async () => {
  const place = project({
    ".opencode/plugins/a.js": `export const A = async ({ $ }) => { await $\`echo ran > mark\` }`,
  })
  const host = await place.open()
  expect(place.read("mark")).toBe("ran\n")
  expect(host.plugins).toMatchObject([{ status: "loaded", hooks: [], reason: "it returned no hooks" }])
  expect(host.diagnostics).toMatchObject([{ code: "plugin-empty", message: "a.js has run, and returned no hooks" }])
  await expect(place.open({ required: ["a"] })).rejects.toThrow("returned no hooks")
})
