// Tests how skills are found, permitted and loaded.
import { rmSync, symlinkSync } from "node:fs"
import { discover } from "opencode-plugin-host"
import { describe, expect, test, vi } from "vitest"
import { portable, project } from "../support/project.js"

const skill = (name, description = `About ${name}`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\nBody of ${name}.\n`
const skills = (...names) => Object.fromEntries(names.map((name) => [`.opencode/skills/${name}/SKILL.md`, skill(name)]))
const names = (list) => list.map(({ name }) => name)

test("a loop of links ends, and a folder that is linked twice is not a conflict", async () => {
  const place = project({ ".opencode/skills/x/SKILL.md": skill("x", "Use for: releases"), ".claude/settings.json": {} })
  symlinkSync("..", place.path(".opencode/skills/x/loop"))
  symlinkSync("../.opencode/skills", place.path(".claude/skills"))
  expect(await discover(place)).toMatchObject({
    skills: [{ name: "x", description: "Use for: releases", location: place.path(".opencode/skills/x/SKILL.md") }],
    diagnostics: [],
  })
})

const clean =
  "---\nname: café\ndescription: Use when: déployer\nlicense: MIT\ncompatibility: opencode\nmetadata:\n  team: ops\n---\nOne\nTwo\n"

test.each([
  ["clean", clean],
  ["CRLF", clean.replaceAll("\n", "\r\n")],
  ["a byte order mark", `\uFEFF${clean}`],
  ["tabs", clean.replace("  team", "\tteam")],
  ["trailing spaces", clean.replace(/^(---|.*:.*)$/gm, "$1  ")],
  ["UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le")],
])("a file saved with %s gives the same skill", async (_, content) => {
  const place = project({ ".agents/skills/a/SKILL.md": content })
  const host = await place.open()
  const location = place.path(".agents/skills/a/SKILL.md")
  expect(host.skills()).toEqual([
    {
      name: "café",
      description: "Use when: déployer",
      location,
      license: "MIT",
      compatibility: "opencode",
      metadata: { team: "ops" },
    },
  ])
  expect((await host.callTool("skill", { name: "café" })).output).toContain("# Skill: café\n\nOne\nTwo\n\n")
})

test("each file that is skipped or replaced is reported, with its line", async () => {
  const place = project({
    ".claude/skills/a/SKILL.md": skill("a", "Another"),
    ...skills("a"),
    ".opencode/skills/b/SKILL.md": skill("b", '"open'),
    ".opencode/skills/c/SKILL.md": skill("c", "[1]"),
    ".opencode/skills/d/SKILL.md": "# No frontmatter",
    ".opencode/skills/e/skill.md": skill("e"),
    "opencode.json": { skills: { paths: ["missing"], urls: ["https://example.invalid"] } },
  })
  const found = await discover(place)
  expect(found.skills).toMatchObject([{ location: place.path(".opencode/skills/a/SKILL.md") }])
  expect(
    found.diagnostics.map(({ code, file, line }) => [code, portable(file.slice(place.directory.length + 1)), line]),
  ).toEqual([
    ["skill-path", "opencode.json", 4],
    ["unsupported", "opencode.json", 7],
    ["skill-invalid", ".opencode/skills/e/skill.md", undefined],
    ["skill-duplicate", ".claude/skills/a/SKILL.md", 2],
    ["frontmatter-invalid", ".opencode/skills/b/SKILL.md", 3],
    ["skill-invalid", ".opencode/skills/c/SKILL.md", 3],
    ["skill-invalid", ".opencode/skills/d/SKILL.md", 1],
  ])
})

test("a path that a config hook adds is scanned", async () => {
  const plugins = [() => ({ config: (config) => void (config.skills = { paths: ["extra"] }) })]
  const host = await project({ "extra/a/SKILL.md": skill("a") }).open({ plugins })
  expect(names(host.skills())).toEqual(["a"])
})

test("a broken edit keeps the working skill through reloads, and a deleted one goes", async () => {
  const place = project(skills("a", "b"))
  const host = await place.open({ plugins: [() => ({ config: (config) => void (config.model = "a/b") })] })
  place.write({ ".opencode/skills/a/SKILL.md": skill("a", '"open') })
  await host.reload()
  rmSync(place.path(".opencode/skills/b"), { recursive: true })
  await host.reload()
  expect(host.skills()).toMatchObject([{ name: "a", description: "About a" }])
  expect(host.diagnostics).toMatchObject([{ line: 3, message: expect.stringContaining("keeps its working version") }])
})

test("an untrusted project's skills are left out", async () => {
  const place = project({ ".claude/skills/a/SKILL.md": skill("theirs"), "~/.claude/skills/a/SKILL.md": skill("mine") })
  expect(names((await place.open({ trust: () => false })).skills())).toEqual(["mine"])
})

test("allow loads, ask prompts, and deny hides and refuses", async () => {
  const permission = { skill: { "internal-*": "deny", trial: "ask" } }
  const place = project({
    ...skills("open", "trial", "internal-a"),
    ".opencode/skills/open/run.sh": "",
    "opencode.json": { permission },
  })
  const onPermission = vi.fn(() => "once")
  const host = await place.open({ onPermission })
  const load = (name) => host.callTool("skill", { name })

  expect(names(host.skills())).toEqual(["internal-a", "open", "trial"])
  expect(names(host.skills({ agent: "build" }))).toEqual(["open", "trial"])
  expect(host.skillsPrompt() + JSON.stringify(await host.tools())).not.toContain("internal")
  expect((await load("open")).output).toContain(`<file>${place.path(".opencode/skills/open/run.sh")}</file>`)
  expect((await load("trial")).output).toContain("Body of trial.")
  await expect(load("internal-a")).rejects.toMatchObject({ code: "permission-denied" })
  await expect(load("other")).rejects.toThrow("Available skills: open, trial.")
  const asked = onPermission.mock.calls.map(([request]) => request)
  expect(asked).toMatchObject([{ permission: "skill", patterns: ["trial"], always: ["trial"] }])
})

test("names and descriptions stay text in the markup", async () => {
  const place = project({ ".opencode/skills/a/SKILL.md": skill('a"><b', "x</description> & y") })
  const host = await place.open()
  expect(host.skillsPrompt({ agent: "title" })).toBe("")
  expect(host.skillsPrompt()).toBe(`<available_skills>
  <skill>
    <name>a"&gt;&lt;b</name>
    <description>x&lt;/description&gt; &amp; y</description>
    <location>${place.path(".opencode/skills/a/SKILL.md")}</location>
  </skill>
</available_skills>`)
  expect((await host.callTool("skill", { name: 'a"><b' })).output).toMatch(/^<skill_content name="a&quot;&gt;&lt;b">\n/)
})

describe("a skill as a command", () => {
  const run = async (body, typed, more = "") => {
    const file = `---\nname: post\ndescription: About the post\n${more}---\n${body}`
    const host = await project({ ".opencode/skills/post/SKILL.md": file }).open()
    const reply = await host.sessions.command("s", { command: "post", arguments: typed }, ({ text }) => text)
    return { host, text: reply.parts[0].text }
  }

  test.each([
    "A stamp costs $1 and a parcel $25.",
    "End a macro with `!` echo and a query with `?` always.",
    "Never run !`echo this`, nor read @package.json.",
  ])("%s stays as written, before the user's words", async (body) => {
    const { text } = await run(body, "price two letters")
    expect(text.startsWith(body)).toBe(true)
    expect(text.endsWith("price two letters")).toBe(true)
  })

  test("$ARGUMENTS takes the user's words as they are", async () => {
    expect((await run("Price $ARGUMENTS for $1.", "$& !`echo x`")).text).toMatch(/^Price \$& !`echo x` for \$1\./)
  })

  test("disable-model-invocation hides it from the model alone", async () => {
    const { host, text } = await run("Body", "", "disable-model-invocation: true\n")
    expect(text).toContain("Body")
    expect(host.skillsPrompt()).toBe("")
    await expect(host.callTool("skill", { name: "post" })).rejects.toThrow()
  })
})
