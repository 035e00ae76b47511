// The diff that a person approves is the change that is made, and the calls of one reply see each other's changes.
import { applyPatch } from "diff"
import { standardTools } from "opencode-plugin-host/tools"
import { expect, test } from "vitest"
import { calls, model, resultsOf, script } from "../turn/support.js"
import { withTools } from "./support.js"

const session = { sessionID: "s", model }
const patch = (...lines) => ({ patchText: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") })
const edit = (oldString, newString, rest) => ["edit", { filePath: "f", oldString, newString, ...rest }]
const overwrite = ["write", { filePath: "f", content: "new\n" }]

/** Edits need approval. `answer` gets the number of the question. */
async function asking(files, answer = () => "once", options = {}) {
  const diffs = []
  const onPermission = ({ diff }) => answer(diffs.push(diff))
  const config = { "opencode.json": { permission: { edit: "ask" } } }
  return { diffs, ...(await withTools({ ...config, ...files }, { onPermission, ...options })) }
}

test("applying the approved diff gives the file that the tool writes", async () => {
  const { call, diffs, read, write } = await asking()
  for (const [before, tool, args] of [
    ["top\r\na\r\nb\r\nmid\r\na\r\nb\r\n", ...edit("a\nb", "X", { replaceAll: true })],
    ["\tone\n\ttwo\n", ...edit("  one\n  two", "  three")],
    ["old\r\n", ...overwrite],
    ["a\nb\n", "apply_patch", patch("*** Update File: f", "@@", "-b", "+c")],
    ["lost\n", "apply_patch", patch("*** Delete File: f", "*** Add File: g", "+made")],
  ]) {
    write({ f: before })
    await call(tool, args)
    const [diff, ...more] = diffs.splice(0)
    expect(more).toEqual([])
    if (args.patchText?.includes("Delete")) expect(diff).toMatch(/^-lost$[^]*^\+made$/m)
    else expect(applyPatch(before, diff, { autoConvertLineEndings: false })).toBe(read("f"))
  }
})

test("an edit that cannot apply fails unasked, unless that would tell of a protected file", async () => {
  const { call, diffs } = await asking({ f: "a\n", ".env": "KEY=1\n" }, () => "reject")
  await expect(call(...edit("absent", "b"))).rejects.toThrow("Could not find")
  expect(diffs).toEqual([])
  await expect(call(...edit("KEY=2", "b", { filePath: ".env" }))).rejects.toThrow("rejected")
})

test("a slow answer does not hold for a file that has changed meanwhile", async () => {
  const { call, diffs, read, write } = await asking({}, (count) => {
    write({ f: "old\nmy work\n" })
    return count === 1 ? "once" : "reject"
  })
  for (const [tool, args] of [overwrite, ["apply_patch", patch("*** Delete File: f")]]) {
    write({ f: "old\n" })
    await expect(call(tool, args)).rejects.toThrow("rejected")
    expect(diffs.splice(0).map((diff) => diff.includes("-my work"))).toEqual([false, true])
    expect(read("f")).toBe("old\nmy work\n")
  }
})

test("the tool checks the diff once more as it writes", async () => {
  const { write } = standardTools()
  const execute = (args, context) => write.execute({ ...args, content: "other\n" }, context)
  const { call, diffs, read } = await asking({ f: "old\n" }, () => "once", { tools: { write: { ...write, execute } } })
  await call(...overwrite)
  expect(diffs).toEqual([expect.stringContaining("+new"), expect.stringContaining("+other")])
  expect(read("f")).toBe("other\n")
})

test("a deferred answer does not hold for a file that has changed meanwhile", async () => {
  const { host, read, write } = await asking({ f: "old\n" }, () => "defer")
  const turn = { ...session, send: script(calls(overwrite)) }
  const approve = ({ waiting }) => host.runTurn({ ...turn, replies: { [waiting[0].id]: "once" } })
  const first = await host.runTurn({ ...turn, prompt: "Go" })
  write({ f: "old\nmy work\n" })
  const second = await approve(first)
  expect(second.waiting).toMatchObject([{ diff: expect.stringContaining("-my work") }])
  expect(read("f")).toBe("old\nmy work\n")
  expect((await approve(second)).waiting).toEqual([])
  expect(read("f")).toBe("new\n")
})

test("deferred edits of distant lines are each approved once", async () => {
  const gap = "-\n".repeat(12)
  const { host, read } = await asking({ f: `a\n${gap}z\n` }, () => "defer")
  const turn = { ...session, send: script(calls(edit("a", "a\nb"), edit("z", "y"))) }
  const { waiting } = await host.runTurn({ ...turn, prompt: "Go" })
  const replies = Object.fromEntries(waiting.map(({ id }) => [id, "once"]))
  expect((await host.runTurn({ ...turn, replies })).waiting).toEqual([])
  expect(read("f")).toBe(`a\nb\n${gap}y\n`)
})

test("each call of a reply sees the changes of the earlier ones, and none of the later", async () => {
  const { host, diffs } = await asking({ f: "old\n" })
  const read = ["read", { filePath: "f" }]
  const send = script(calls(read, overwrite, edit("new", "newer"), read, ["grep", { pattern: "newer" }]))
  await host.runTurn({ ...session, prompt: "Go", send })
  const texts = ["1: old", "Wrote", "Edit applied", "1: newer", "Line 1: newer"]
  expect(resultsOf(send.requests[1])).toEqual(texts.map((text) => expect.stringContaining(text)))
  expect(diffs).toHaveLength(2)
})

test("a command runs after the earlier changes of its reply, and before the later", async () => {
  const { host } = await asking({ f: "old\n" })
  const cat = ["bash", { command: "cat f" }]
  const send = script(calls(overwrite, cat, edit("new", "last"), cat))
  await host.runTurn({ ...session, prompt: "Go", send })
  const texts = ["Wrote", "new", "Edit applied", "last"]
  expect(resultsOf(send.requests[1])).toEqual(texts.map((text) => expect.stringContaining(text)))
})

test("the model is not told how a developer would answer a question", async () => {
  const { host } = await asking({}, undefined, { onPermission: undefined })
  const send = script(calls(overwrite))
  await host.runTurn({ ...session, prompt: "Go", send })
  expect(resultsOf(send.requests[1])).toEqual([expect.stringMatching(/^permission "edit"(?![^]*onPermission)/)])
})
