// Tests how config files are found, read and merged.
import { execFileSync } from "node:child_process"
import { readdirSync } from "node:fs"
import { discover, HostError } from "opencode-plugin-host"
import { describe, expect, test } from "vitest"
import { project } from "../support/project.js"

const SECRET = "s3cret-token-value"
const failure = (files, env) =>
  discover(project(files, { git: false, env })).then(
    () => expect.unreachable(),
    (error) => error,
  )

test("a substituted value is exact, comments are ignored, and the project wins", async () => {
  const WHO = 'a\\b"c{file:x}'
  const files = {
    "~/.config/opencode/opencode.json": { username: "global" },
    "opencode.jsonc": '\uFEFF{ /* {file:gone} */ "username": "{env:WHO}", } // {file:gone}\r\n',
  }
  expect((await discover(project(files, { env: { WHO } }))).config.username).toBe(WHO)
})

test("with no config, the defaults are there for hooks to write into", async () => {
  const { config } = await discover(project({}, { env: { USER: "someone" } }))
  expect(config).toEqual({ agent: {}, mode: {}, command: {}, plugin: [], username: "someone" })
})

test("a file saved as UTF-16 reads the same, and one in a legacy encoding is named", async () => {
  const text = '{\n"username": "é" }'
  const wide = await discover(project({ "opencode.json": Buffer.from(`\uFEFF${text}`, "utf16le") }))
  expect([wide.config.username, wide.diagnostics]).toEqual(["é", []])
  const legacy = await discover(project({ "opencode.json": Buffer.from(text, "latin1") }))
  expect(legacy.diagnostics).toMatchObject([{ code: "file-encoding", line: 2 }])
})

describe("unusable config rejects with its place, an excerpt and a remedy, and no substituted value", () => {
  test.each([
    ["a missing comma", '{\n "a": "{env:KEY}",\n "b": 1 "c": 2 }', 3, /comma/],
    ["a bare placeholder", '{\n "a": {env:KEY} }', 2, /placeholder/],
    ["an unset bare placeholder", '{\n "a": {env:UNSET} }', 2, /./],
    ["a wrong action", '{\n\n "permission": { "{env:KEY}": "{env:KEY}" } }', 3, /"allow", "ask", "deny"/],
    ["a missing file", '{\n "a": "{file:{env:KEY}.txt}" }', 2, /no such file/],
    ["curly quotes", "{\n “a”: 1 }", 2, /curly/],
    ["a plugin that is no string", '{ "plugin": [\n3] }', 2, /plugin\[0\]/],
    ["a list at the top", "[]", 1, /an object/],
    ["endless nesting", `{"a":${"[".repeat(100_000)}`, 1, /limit of 64/],
  ])("%s", async (_, text, line, cause) => {
    const error = await failure({ "opencode.json": text }, { KEY: SECRET })
    expect(error).toBeInstanceOf(HostError)
    expect(error.message).toContain(`opencode.json:${line}:`)
    expect(error.message).toMatch(cause)
    expect(error.message).toMatch(/\^\nhelp: /)
    expect(JSON.stringify([error.message, error.diagnostic])).not.toContain(SECRET)
  })
})

test("a file past the size limit, or a named pipe, is refused", async () => {
  expect((await failure({ "opencode.json": " ".repeat(9 << 20) })).message).toContain("8 MiB")
  const place = project()
  execFileSync("mkfifo", [place.path("opencode.json")])
  await expect(discover(place)).rejects.toThrow("not a regular file")
})

test("what is ignored or out of scope gets a warning", async () => {
  const files = {
    "opencode.json": { plugn: ["demo"] },
    ".opencode/plugins/a.mjs": "export default () => ({})",
    "~/.local/share/opencode/auth.json": { "https://example.invalid": { type: "wellknown" } },
  }
  const { diagnostics } = await discover(project(files, { env: { OPENCODE_PERMISSION: "{oops" } }))
  expect(diagnostics.map(({ severity, code }) => `${severity} ${code}`).sort()).toEqual(
    ["config-key", "config-syntax", "file-not-loaded", "unsupported"].map((code) => `warning ${code}`),
  )
})

test("discover lists the order and runs nothing", async () => {
  const marker = `import { writeFileSync } from "node:fs"; writeFileSync(new URL("ran", import.meta.url), "")`
  const place = project({
    "opencode.json": { plugin: ["demo", "./gone.js", "--flag"] },
    ".opencode/plugins/a.js": marker,
  })
  const { plugins } = await discover(place)
  expect(plugins.map(({ status, origin }) => [status, origin.line])).toEqual([
    ["missing", 3],
    ["failed", 4],
    ["failed", 5],
    ["ready", undefined],
  ])
  expect(readdirSync(place.path(".opencode/plugins"))).toEqual(["a.js"])
})

test("a linked worktree has its repository's id, which a warm start knows without git", async () => {
  const place = project()
  expect((await discover(place)).project.id).toBe("global")
  place.git("commit", "--allow-empty", "--message=first")
  place.git("worktree", "add", "../linked")
  const linked = { directory: place.path("../linked"), env: place.env }
  const expected = { id: place.git("rev-parse", "HEAD"), worktree: linked.directory }
  expect((await discover(linked)).project).toMatchObject(expected)
  expect((await discover({ ...linked, env: { ...place.env, PATH: "/nowhere" } })).project).toMatchObject(expected)
  expect(readdirSync(place.path(".git"))).not.toContain("opencode")
  place.git("remote", "add", "origin", "git@example.invalid:team/repo.git")
  expect((await discover(linked)).project.id).not.toBe(expected.id)
})

test.each([
  [{ directory: "/no/such/folder" }],
  [{ timeouts: { hook: -1 } }],
  [{ disable: "demo" }],
  [{ plugins: [{}] }],
])("unusable options reject: %j", (options) => expect(project().open(options)).rejects.toBeInstanceOf(HostError))
