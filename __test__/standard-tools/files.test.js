import { execFileSync } from "node:child_process"
import { chmodSync, lstatSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs"
import { standardTools } from "opencode-plugin-host/tools"
import { expect, test } from "vitest"
import { onWindows, project } from "../support/project.js"
import { withTools } from "./support.js"

const patch = (...lines) => ({ patchText: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") })

test("an edit changes only what it names", async () => {
  const { call, write, read } = await withTools()
  for (const [before, oldString, newString, after] of [
    ["\uFEFFa\r\nb\r\n", "a\nb", "1\n2\n3", "\uFEFF1\r\n2\r\n3\r\n"],
    ["a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"],
    ["a\r\nb\r\nc", "\nb\n", "\n", "a\r\nc"],
    ["a\nb\n", "a\r\nb", "1\r\n2", "1\n2\n"],
    ["price", "price", "$& $1 $$", "$& $1 $$"],
    ["if a:\n    b\n    c\n", "b\nc", "b\nif d:\n    c", "if a:\n    b\n    if d:\n        c\n"],
    ["say “hi”  \r\nend\r\n", 'say "hi"', "bye", "bye\r\nend\r\n"],
    [
      's = "“hi” — ok"\r\nn = 1\r\n',
      's = ""hi" - ok"\nn = 1',
      'x\ns = ""hi" - ok"\nn = 2',
      'x\r\ns = "“hi” — ok"\r\nn = 2\r\n',
    ],
  ]) {
    write({ file: before })
    await call("edit", { filePath: "file", oldString, newString })
    expect(read("file")).toBe(after)
  }
})

test("a write keeps CRLF if every line has it", async () => {
  const { call, write, read } = await withTools()
  for (const [before, content, after] of [
    ["\uFEFFa\r\nb", "1\n2\n", "\uFEFF1\r\n2\r\n"],
    ["a\r\n", "1\r\n2\n", "1\r\n2\n"],
    ["a\r\nb\n", "1\n", "1\n"],
    ["a", "1\n", "1\n"],
  ]) {
    write({ file: before })
    await call("write", { filePath: "file", content })
    expect(read("file")).toBe(after)
  }
})

test("outside a repository, paths are shown from the opened directory", async () => {
  const { open, path } = project({ file: "a\n", "opencode.json": { permission: { edit: { key: "deny" } } } })
  rmSync(path(".git"), { recursive: true })
  const host = await open({ tools: standardTools() })
  expect((await host.callTool("read", { filePath: "file" })).title).toBe("file")
  expect((await host.callTool("write", { filePath: "file", content: "" })).title).toBe("file")
  expect((await host.callTool("apply_patch", patch("*** Delete File: file"))).output).toMatch(/^D file$/m)
  await expect(host.callTool("write", { filePath: "key", content: "" })).rejects.toThrow("for `key` is denied")
})

test("a patch changes only what it names", async () => {
  const { call, write, read } = await withTools()
  for (const [before, hunk, after] of [
    ["\uFEFFa\r\nb\r\n", ["@@", " a", "+1", " b"], "\uFEFFa\r\n1\r\nb\r\n"],
    ["a\nb", ["@@", "-b", "+c", "+d"], "a\nc\nd"],
    ["  a  \nb\n", [" a", "-b"], "  a  \n"],
    ["f\nx\ng\nx\n", ["@@ g", "-x", "+y"], "f\nx\ng\ny\n"],
    ["x\n-\nx\n", ["@@", "-x", "+y", "*** End of File"], "x\n-\ny\n"],
    ["a\n\nb\nc\n", ["@@", "-a", "", " b", "@@", "-c", "+C"], "\nb\nC\n"],
    ["a\n", ["@@", "+b"], "a\nb\n"],
  ]) {
    write({ file: before })
    await call("apply_patch", patch("*** Update File: file", ...hunk))
    expect(read("file")).toBe(after)
  }
})

test("a change that would do damage is refused, and leaves every file as it was", async () => {
  const files = {
    latin: Buffer.from("caf\xe9 a\n", "latin1"),
    wide: Buffer.from("\uFEFFa\n", "utf16le"),
    a: "😀 aaa\n",
  }
  const { call, path, directory } = await withTools(files)
  const update = ["*** Update File: a", "@@", "+more"]
  for (const [tool, args, message] of [
    ["edit", { filePath: "latin", oldString: " a", newString: "b" }, "not UTF-8"],
    ["edit", { filePath: "wide", oldString: "a", newString: "b" }, "not UTF-8"],
    ["edit", { filePath: "a", oldString: "\ud83d", newString: "b" }, "half of a character"],
    ["edit", { filePath: "a", oldString: "aa", newString: "b" }, "multiple matches"],
    ["write", { filePath: "wide", content: "b" }, "not UTF-8"],
    ["write", { filePath: ".", content: "" }, "is a directory"],
    ["apply_patch", patch(...update, "*** Update File: latin", "@@", "+b"), "not UTF-8"],
    ["apply_patch", patch(...update, "*** Add File: latin", "+b"), "exists already"],
    ["apply_patch", patch("*** Update File: a", "*** Move to: latin"), "exists already"],
    ["apply_patch", patch("*** Add File: b", "+one", "two"), "Invalid patch format"],
    // This one fails only on the disk, after the first two files have been written.
    ["apply_patch", patch(...update, "*** Add File: b", "+b", "*** Add File: b/c", "+c"), /ENOTDIR|EEXIST/],
  ])
    await expect(call(tool, args)).rejects.toThrow(message)
  expect(readdirSync(directory).sort()).toEqual([".git", "a", "latin", "wide"])
  for (const [name, content] of Object.entries(files)) expect(readFileSync(path(name))).toEqual(Buffer.from(content))
})

test.skipIf(onWindows)("a change is a rename that keeps the mode, the byte order mark and links", async () => {
  const { call, path, read } = await withTools({ script: "\uFEFFone\n" })
  chmodSync(path("script"), 0o751)
  symlinkSync("script", path("link"))
  for (const [tool, args] of [
    ["edit", { filePath: "link", oldString: "one", newString: "two" }],
    ["write", { filePath: "link", content: "three\n" }],
    ["apply_patch", patch("*** Update File: link", "@@", "+four")],
  ]) {
    const { ino } = statSync(path("script"))
    await call(tool, args)
    expect(statSync(path("script")).ino).not.toBe(ino)
  }
  expect(lstatSync(path("link")).isSymbolicLink()).toBe(true)
  await call("apply_patch", patch("*** Delete File: link", "*** Update File: script", "*** Move to: bin/moved"))
  expect(read("bin/moved")).toBe("\uFEFFthree\nfour\n")
  expect(statSync(path("bin/moved")).mode & 0o777).toBe(0o751)
})

test.skipIf(onWindows)("parallel edits of one file run in order, under any of its names", async () => {
  const { call, path, read } = await withTools({ file: "<0>" })
  symlinkSync("file", path("link"))
  const step = (n) => call("edit", { filePath: n % 2 ? "file" : "link", oldString: `<${n}>`, newString: `<${n + 1}>` })
  await Promise.all(Array.from({ length: 12 }, (_, n) => step(n)))
  expect(read("file")).toBe("<12>")
})

test("a patch changes the file that the rules judged", async () => {
  const { call, read } = await withTools({ "opencode.json": { permission: { edit: { key: "deny" } } }, key: "kept\n" })
  await expect(call("apply_patch", patch("*** Delete File: key\u0085"))).rejects.toThrow("denied")
  await expect(call("apply_patch", patch("*** Delete File: key\uFEFF"))).rejects.toThrow("Failed to read")
  expect(read("key")).toBe("kept\n")
})

test("read pages through a file of many chunks, past a line longer than a chunk", async () => {
  const lines = Array.from({ length: 50_000 }, (_, index) => `é${index + 2}`)
  const { call } = await withTools({ big: `${"語".repeat(400_000)}\n${lines.join("\r\n")}` })
  const { output } = await call("read", { filePath: "big", offset: 49_999, limit: 2 })
  expect(output).toContain("49999: é49999\n50000: é50000\n\n(Showing lines 49999-50000 of 50001.")
  const { metadata } = await call("read", { filePath: "big", limit: 2 })
  expect(metadata.preview).toBe(`${"語".repeat(2000)}... (line truncated to 2000 chars)\né2`)
})

test.skipIf(onWindows)("no tool waits on a pipe", async () => {
  const { call, path } = await withTools()
  execFileSync("mkfifo", [path("pipe")])
  await expect(call("read", { filePath: "pipe" })).rejects.toThrow("not a regular file")
  await expect(call("write", { filePath: "pipe", content: "" })).rejects.toThrow("not a regular file")
  await expect(call("grep", { pattern: "a", path: "pipe" })).rejects.toThrow("not a regular file")
  expect((await call("grep", { pattern: "a" })).output).toBe("No files found")
})
