// The diff that a person approves is the change that is made, and the calls of one reply see each other's changes.
import { applyPatch } from "diff"
import { standardTools } from "opencode-plugin-host/tools"
import { describe, expect, test } from "vitest"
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

describe("a call that conflicts with an earlier, deferred call", () => {
  const backUp = ["bash", { command: "read -r line < f; echo $line > backup" }]

  async function paused(permission, ...toolCalls) {
    const stage = await asking({ f: "old\n", "opencode.json": { permission } }, () => "defer")
    const turn = { ...session, send: script(calls(...toolCalls)) }
    const { waiting } = await stage.host.runTurn({ ...turn, prompt: "Go" })
    const answer = (request, reply = "once") => stage.host.runTurn({ ...turn, replies: { [request.id]: reply } })
    return { ...stage, ...turn, waiting, answer }
  }

  test("waits for it, while other calls run", async () => {
    const other = ["glob", { pattern: "f" }]
    const { read, waiting, answer, host } = await paused({ bash: "ask" }, other, backUp, overwrite)
    const states = () => host.sessions.messages("s")[1].parts.flatMap((part) => part.state?.status ?? [])
    expect([waiting.length, read("f"), states()]).toEqual([1, "old\n", ["completed", "pending", "pending"]])
    expect((await answer(waiting[0])).waiting).toEqual([])
    expect([read("backup"), read("f"), states()]).toEqual(["old\n", "new\n", ["completed", "completed", "completed"]])
  })

  test("sees its change, or goes on once it is rejected", async () => {
    for (const [reply, seen] of [
      ["once", "new"],
      ["reject", "old"],
    ]) {
      const { waiting, answer, send } = await paused({ edit: "ask" }, overwrite, ["read", { filePath: "f" }])
      await answer(waiting[0], reply)
      expect(resultsOf(send.requests[1])[1]).toContain(`1: ${seen}`)
    }
  })

  test("keeps an approval that came first, and is not asked about again", async () => {
    const { read, waiting, answer } = await paused({ bash: "ask", edit: { f: "ask" } }, backUp, overwrite)
    expect((await answer(waiting[1])).waiting).toEqual([waiting[0]])
    expect(read("f")).toBe("old\n")
    expect((await answer(waiting[0])).waiting).toEqual([])
    expect([read("backup"), read("f")]).toEqual(["old\n", "new\n"])
  })

  test("never runs if a new prompt comes in place of the answer", async () => {
    const { read, host, send } = await paused({ bash: "ask" }, backUp, overwrite)
    await host.runTurn({ ...session, send, prompt: "Never mind" })
    expect(resultsOf(send.requests[1])).toEqual(Array(2).fill(expect.stringContaining("was not run")))
    expect(read("f")).toBe("old\n")
  })
})

test("a patch that moves a file needs permission to read it", async () => {
  const permission = { read: { "secrets/*": "deny" } }
  const files = { ".env": "KEY=1\n", "secrets/key": "1\n", f: "1\n", "opencode.json": { permission } }
  const { call, read, diffs } = await asking(files, () => "reject")
  const move = (path) => call("apply_patch", patch(`*** Update File: ${path}`, "*** Move to: moved", "@@", "+2"))
  await expect(move("secrets/key")).rejects.toMatchObject({ code: "permission-denied" })
  await expect(move(".env")).rejects.toMatchObject({ code: "permission-rejected" })
  await move("f")
  expect([read("moved"), diffs.length]).toEqual(["1\n2\n", 1])
})
