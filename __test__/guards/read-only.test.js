// What is denied stays denied: under a general allow, in a subagent, after an "always", and in a search's results.
import { readFileSync } from "node:fs"
import { describe, expect, test, vi } from "vitest"
import { project } from "../support/project.js"

const ran = { description: "", args: {}, execute: () => "ran" }
const outcome = (call) =>
  call.then(
    ({ output }) => output,
    ({ code }) => code,
  )

test("only their own config lifts what plan and explore deny", async () => {
  const agent = { plan: { permission: { edit: { "docs/*": "allow" } } } }
  const host = await project({ "opencode.json": { permission: { edit: "allow" }, agent } }).open()
  const check = (tool, filePath, name) => host.check(tool, { filePath }, { agent: name }).action
  const files = ["src/a.js", "docs/a.md", ".opencode/plans/a.md"]
  expect(files.map((file) => check("edit", file, "plan"))).toEqual(["deny", "allow", "allow"])
  expect([check("edit", "a", "explore"), check("read", ".env", "explore")]).toEqual(["deny", "ask"])
})

describe("a child session", () => {
  const agent = { advisor: { mode: "primary", permission: { edit: "deny", bash: { "rm *": "deny" } } } }
  const open = () => project({ "opencode.json": { agent } }).open({ tools: { write: ran, bash: ran, read: ran } })
  const write = (host, sessionID) => outcome(host.callTool("write", { filePath: "a" }, { sessionID, agent: "general" }))

  test("is bound by the agent of each session above it", async () => {
    const host = await open()
    await host.sessions.prompt("top", { agent: "advisor", parts: [{ type: "text", text: "Go" }] }, () => "ok")
    host.sessions.create({ id: "child", parentID: "top" })
    host.sessions.create({ id: "grandchild", parentID: "child" })
    const bash = (command) => outcome(host.callTool("bash", { command }, { sessionID: "child", agent: "general" }))
    expect([await write(host, "child"), await write(host, "grandchild"), await write(host, "other")]).toEqual([
      "permission-denied",
      "permission-denied",
      "ran",
    ])
    expect([await bash("ls"), await bash("rm x"), await bash("$X x")]).toEqual([
      "ran",
      "permission-denied",
      "permission-unanswered",
    ])
  })

  test("is bound by its parent's own rules, and by a caller that stores no messages", async () => {
    const host = await open()
    host.sessions.create({ id: "ruled", permission: [{ permission: "edit", pattern: "*", action: "deny" }] })
    await host.callTool("read", { filePath: "a" }, { sessionID: "unstored", agent: "advisor" })
    for (const parentID of ["ruled", "unstored"])
      expect(await write(host, host.sessions.create({ parentID }).id), parentID).toBe("permission-denied")
  })
})

test("an always reply approves a protected file only if it was asked about that file", async () => {
  const onPermission = vi.fn(() => "always")
  const host = await project({ "opencode.json": { permission: { read: "ask" } } }).open({
    tools: { read: ran },
    onPermission,
  })
  for (const filePath of ["a.txt", "b.txt", "dev.env", "dev.env", "production.env"])
    await host.callTool("read", { filePath })
  expect(onPermission.mock.calls.map(([{ always }]) => always)).toEqual([["*"], ["dev.env"], ["production.env"]])
})

describe("a search", () => {
  const found = (...files) =>
    `Found ${files.length} matches\n${files.map((file) => `${file}:\n  Line 1: in ${file}`).join("\n\n")}`
  const config = { permission: { read: { "secrets/*": "deny" } } }

  test("shows no line of a file that read denies or asks about, unless that file was approved", async () => {
    const place = project({ "opencode.json": config, ".env": "in" })
    const grep = { ...ran, execute: ({ files }) => found(...files) }
    const host = await place.open({ tools: { grep }, onPermission: () => "once" })
    const search = async (files, path) => (await host.callTool("grep", { pattern: "in", files, path })).output
    const app = place.path("app.js")
    expect(await search([place.path(".env"), app, "secrets/key"])).toBe(found(app))
    expect(await search([".env"])).toBe("No files found")
    expect(await search([".env"], ".env")).toBe(found(".env"))
  })

  test("that the agent ran itself is filtered before its output is saved", async () => {
    const host = await project({ "opencode.json": { ...config, tool_output: { max_lines: 2 } } }).open()
    const call = await host.authorize("grep", { pattern: "in" })
    const { metadata } = await call.finish(found("a.js", "secrets/key", "b.js"))
    expect(readFileSync(metadata.outputPath, "utf8")).toBe(found("a.js", "b.js"))
  })
})
