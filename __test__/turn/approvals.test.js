import { join } from "node:path"
import { expect, test } from "vitest"
import { project } from "../support/project.js"
import { calls, model, recordingTool, resultsOf, says, script } from "./support.js"

const session = { sessionID: "s", model }
const ship = calls(["deploy", { to: "production" }])

/** Each host that `open` gives is a replica on the same database. */
function replicas(options) {
  const place = project({ "opencode.json": { permission: { deploy: "ask", edit: "ask" } }, "a.txt": "one\n" })
  const deploy = recordingTool("to")
  const tools = { deploy, edit: recordingTool("filePath", "oldString", "newString") }
  const database = join(place.root, "sessions.db")
  return { deploy, open: () => place.open({ database, tools, onPermission: () => "defer", ...options }) }
}

test("a request shows the call, and a rejection's message reaches the model", async () => {
  const asked = []
  const onPermission = (request) => {
    asked.push(request)
    return { reply: "reject", message: "Use ten" }
  }
  const args = { filePath: "a.txt", oldString: "one", newString: "eleven" }
  const send = script(calls(["edit", args]))
  await (await replicas({ onPermission }).open()).runTurn({ ...session, prompt: "Go", send })
  expect(asked).toMatchObject([{ toolName: "edit", args, diff: expect.stringMatching(/^-one$[^]*^\+eleven$/m) }])
  expect(resultsOf(send.requests[1])[0]).toContain("Use ten")
})

test("deferred calls are answered one by one, on other replicas, and each runs once", async () => {
  const { open, deploy } = replicas()
  const first = await open()
  const send = script(calls(["deploy", { to: "staging" }], ["deploy", { to: "production" }]))
  const [staging, production] = (await first.runTurn({ ...session, prompt: "Ship", send })).waiting
  await first.close()
  const hosts = [await open(), await open()]
  const both = await Promise.allSettled(
    hosts.map((host) => host.runTurn({ ...session, replies: { [staging.id]: "once" }, send })),
  )
  expect(both.flatMap(({ reason }) => reason?.code ?? [])).toEqual(["not-found"])
  expect(hosts[0].sessions.waiting("s")).toEqual([production])
  const replies = { [production.id]: { reply: "reject", message: "Not today" } }
  expect(await hosts[1].runTurn({ ...session, replies, send })).toMatchObject({ text: "Done", waiting: [] })
  expect(deploy.runs).toEqual([{ to: "staging" }])
  expect(resultsOf(send.requests[1])).toEqual(["run 1", expect.stringContaining("Not today")])
})

test("an approval does not hold for arguments that a hook has changed since", async () => {
  let target = "staging"
  const plugins = [async () => ({ "tool.execute.before": async (_, { args }) => void (args.to = target) })]
  const { open, deploy } = replicas({ plugins })
  const host = await open()
  const send = script(ship)
  const { waiting } = await host.runTurn({ ...session, prompt: "Ship", send })
  target = "elsewhere"
  const again = await host.runTurn({ ...session, replies: { [waiting[0].id]: "once" }, send })
  expect(again.waiting).toMatchObject([{ args: { to: "elsewhere" } }])
  expect(deploy.runs).toEqual([])
})

test("a subagent's request pauses its parent, and both go on", async () => {
  const { open, deploy } = replicas()
  const task = calls(["task", { description: "Ship", prompt: "Ship it", subagent_type: "general" }])
  const send = script(task, ship, says("Shipped"))
  const { waiting } = await (await open()).runTurn({ ...session, prompt: "Go", send })
  const later = await open()
  expect((await later.runTurn({ ...session, replies: { [waiting[0].id]: "once" }, send })).text).toBe("Done")
  expect([deploy.runs.length, later.sessions.children("s").length]).toEqual([1, 1])
  expect(resultsOf(send.requests[3])).toEqual(["Shipped"])
})

test("closing the host leaves a question open, and a plugin's prompt does too", async () => {
  const asked = []
  const { open, deploy } = replicas({ onPermission: (request) => new Promise(() => asked.push(request)) })
  const host = await open()
  const replied = []
  host.on("permission.replied", (event) => replied.push(event))
  const paused = host.runTurn({ ...session, prompt: "Ship", send: script(ship) })
  await expect.poll(() => asked.length).toBe(1)
  await Promise.allSettled([paused, host.close()])
  const later = await open()
  const send = script()
  await later.runTurn({ ...session, replies: {}, send })
  await later.sessions.prompt("s", "Keep going")
  expect([replied, send.requests]).toEqual([[], []])
  await later.runTurn({ ...session, replies: { [asked[0].id]: "once" }, send })
  expect(deploy.runs).toHaveLength(1)
})

test("a new prompt rejects what waits, and a call outside a turn cannot wait", async () => {
  const { open, deploy } = replicas()
  const host = await open()
  const send = script(ship)
  await host.runTurn({ ...session, prompt: "Ship", send })
  expect((await host.runTurn({ ...session, prompt: "Never mind", send })).waiting).toEqual([])
  expect(resultsOf(send.requests[1])[0]).toContain("not run")
  await expect(host.callTool("deploy", { to: "x" })).rejects.toMatchObject({ code: "permission-unanswered" })
  expect(deploy.runs).toEqual([])
})
