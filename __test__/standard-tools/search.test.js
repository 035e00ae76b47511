import { symlinkSync } from "node:fs"
import { standardTools } from "opencode-plugin-host/tools"
import { expect, test } from "vitest"
import { onWindows, portable } from "../support/project.js"
import { withTools } from "./support.js"

const needles = (...names) => Object.fromEntries(names.map((name) => [name, "needle\n"]))

/** The files that a result names, from the project. */
const filesIn = ({ output }) => Array.from(portable(output).matchAll(/\/project\/(.*?):?$/gm), ([, name]) => name)

test("both searches honour ignore files, from any folder", async () => {
  const { call } = await withTools({
    ".gitignore": "\uFEFF*.log\r\n/build\r\n!keep.log\r\n",
    ".git/info/exclude": "private\n",
    "src/.ignore": "generated/\n",
    "vendor/.git/HEAD": "needle",
    ...needles("a.log", "keep.log", "build/a", "private", "src/a", "src/b.log", "src/build/a", "src/generated/a"),
    ...needles("vendor/own.log"),
  })
  const shown = ["keep.log", "src/a", "src/build/a", "vendor/own.log"]
  expect(filesIn(await call("grep", { pattern: "needle" }))).toEqual(shown)
  expect(filesIn(await call("glob", { pattern: "{a,*.log,private}" }))).toEqual(shown)
  expect(filesIn(await call("grep", { pattern: "needle", path: "src" }))).toEqual(["src/a", "src/build/a"])
  expect(filesIn(await call("grep", { pattern: "needle", path: "build" }))).toEqual(["build/a"])
})

test("globs and regular expressions read as in ripgrep", async () => {
  const text = "Élan vital\r\nfoo\nbar\n"
  const large = `${"filler\n".repeat(20_000)}the end`
  const { call, directory } = await withTools({ "a.ts": text, "src/b.ts": large, "src/c/d.js": "foo\0", ".x/e.ts": "" })
  for (const [pattern, files] of [
    ["*.ts", ["a.ts", "src/b.ts"]],
    ["./*.ts", ["a.ts"]],
    [portable(`${directory}/src/**/*.js`), ["src/c/d.js"]],
    ["src/*", ["src/b.ts"]],
    ["{src,.x}/*.ts", [".x/e.ts", "src/b.ts"]],
    ["!*.ts", ["src/c/d.js"]],
  ])
    expect(filesIn(await call("glob", { pattern })), pattern).toEqual(files)
  for (const [pattern, lines] of [
    ["(?i)^élan\\b", [1]],
    ["vital$", [1]],
    ["\\p{Lu}\\w+", [1]],
    ["foo\\s*bar", []],
    ["^(foo|bar)$", [2, 3]],
    ["end$", [20_001]],
  ]) {
    const { output } = await call("grep", { pattern })
    expect(
      Array.from(output.matchAll(/Line (\d+)/g), ([, line]) => Number(line)),
      pattern,
    ).toEqual(lines)
  }
  await expect(call("grep", { pattern: "call(" })).rejects.toThrow("unclosed group")
  await expect(call("grep", { pattern: "a\\nb" })).rejects.toThrow("cannot span lines")
  await expect(call("glob", { pattern: "{a" })).rejects.toThrow("the glob is not valid")
  await expect(call("glob", { pattern: "*", path: "absent" })).rejects.toThrow("Path not found")
})

test("the first hundred results are the same each time", async () => {
  const names = Array.from({ length: 400 }, (_, index) => `${index % 2}/${index}`)
  const { call } = await withTools(needles(...names))
  const first = names.toSorted().slice(0, 100)
  expect(filesIn(await call("grep", { pattern: "needle" }))).toEqual(first)
  expect(filesIn(await call("glob", { pattern: "[01]/*" }))).toEqual(first)
})

test.skipIf(onWindows)("protected files are left out and counted, whatever they hold", async () => {
  const read = { "vault/*": "deny", "vault/open": "allow", "*.pem": "ask" }
  const { call, path, host } = await withTools(
    {
      "opencode.json": { permission: { read } },
      "vault/.gitignore": "open",
      ...needles("a", ".env", ".env.example", "vault/key", "vault/open", "é/KEY.PEM", "enforced", "own"),
    },
    { enforce: { permission: { read: { enforced: "deny" } } }, onPermission: () => "always" },
  )
  symlinkSync("vault/key", path("link"))
  symlinkSync("vault", path("door"))
  host.sessions.create({ id: "parent", permission: [{ permission: "read", pattern: "own", action: "deny" }] })
  host.sessions.create({ id: "s", parentID: "parent" })

  const found = await call("grep", { pattern: "^needle" })
  expect(filesIn(found)).toEqual([".env.example", "a", "vault/open"])
  expect(found.metadata.withheld).toBe(6)
  const nothing = await call("grep", { pattern: "^absent" })
  expect(nothing.output).toBe("No files found\n\n(6 files left out by the permission rules)")
  expect(filesIn(await call("glob", { pattern: "{key,open}" }))).toEqual(["vault/open"])
  expect(filesIn(await call("glob", { pattern: "*", path: "door" }))).toEqual(["door/open"])
  await expect(call("grep", { pattern: "needle", path: "link" })).rejects.toThrow("denied")

  await call("read", { filePath: ".env" })
  expect(filesIn(await call("grep", { pattern: "needle", include: ".e*v" }))).toEqual([".env"])
})

test("where every read is asked about, a search asks about a file that it names, and opens no other", async () => {
  const asked = []
  const onPermission = ({ permission, patterns }) => {
    asked.push([permission, ...patterns])
    return "once"
  }
  const { call } = await withTools({ "opencode.json": { permission: { read: "ask" } }, a: "needle" }, { onPermission })
  expect((await call("grep", { pattern: "needle" })).metadata).toMatchObject({ matches: 0, withheld: 2 })
  expect((await call("grep", { pattern: "needle", path: "a" })).metadata.matches).toBe(1)
  expect(asked).toEqual([["read", "a"]])
})

test("leave to search a folder outside the project does not cover a denied folder in it", async () => {
  const { call, home } = await withTools(
    {
      "opencode.json": { permission: { external_directory: { "~/.keys/*": "deny" } } },
      ...needles("~/notes/a", "~/.keys/id"),
    },
    { onPermission: () => "once" },
  )
  const { output, metadata } = await call("grep", { pattern: "needle", path: home })
  expect(portable(output)).toContain("notes/a")
  expect(metadata).toMatchObject({ matches: 1, withheld: 1 })
})

test("a search that has started can be aborted", async () => {
  const { grep } = standardTools()
  function execute(args, context) {
    const controller = new AbortController()
    const searching = grep.execute(args, { ...context, abort: controller.signal })
    controller.abort(new Error("enough"))
    return searching
  }
  const { call } = await withTools(needles("a"), { tools: { grep: { ...grep, execute } } })
  await expect(call("grep", { pattern: "needle" })).rejects.toThrow("enough")
})
