// What an agent with its own loop, tools and interface needs beside `prepareRequest`.
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const sessionID = "s1"
const model = { providerID: "test", modelID: "model" }
const said = (role, text) => ({ role, content: [{ type: "text", text }] })

test("prepareCompaction runs the compaction and history hooks, and leaves the session idle", async () => {
  const plugin = async () => ({
    "experimental.session.compacting": async (_, { context }) => void context.push("Keep the plan"),
    "experimental.chat.messages.transform": async (_, { messages }) => void (messages[0].parts[0].text = "[hidden]"),
  })
  const host = await project().open({ plugins: [plugin] })
  const messages = [said("user", "secret"), said("assistant", "ok")]
  expect(await host.prepareCompaction({ sessionID, model, messages })).toEqual({
    context: ["Keep the plan"],
    messages: [said("user", "[hidden]"), said("assistant", "ok")],
  })
  expect(host.sessions.status(sessionID).type).toBe("idle")
  expect(host.diagnostics).toEqual([])
})

test("a loop that has not compacted yet gets no warning about the compaction hooks", async () => {
  const fired = []
  const version1 = async () => ({ "experimental.session.compacting": async () => void fired.push(1) })
  const version2 = {
    id: "two",
    setup: async ({ session }) => void (await session.hook("compaction", () => void fired.push(2))),
  }
  const host = await project().open({ plugins: [version1, version2] })
  const request = { sessionID, model, messages: [said("user", "Go")] }
  await (await host.prepareRequest(request)).finish(said("assistant", "ok"))
  await host.prepareCompaction(request)
  expect([fired, host.diagnostics]).toEqual([[1, 2], []])
})

test("commands lists those of the config and of skills", async () => {
  const host = await project({
    ".opencode/commands/ship.md": "Ship $ARGUMENTS",
    ".opencode/skills/release/SKILL.md": "---\nname: release\ndescription: Releases\n---\nBody",
  }).open()
  const listed = host.commands().map(({ name, source }) => `${name} ${source}`)
  expect(listed).toEqual(expect.arrayContaining(["ship command", "release skill"]))
})

test("a result is truncated unless the tool limits its own output", async () => {
  const host = await project().open()
  const long = "line\n".repeat(3000)
  const finish = async (options) => (await (await host.authorize("own", {})).finish(long, options)).output
  expect(await finish({ truncate: false })).toBe(long)
  expect((await finish()).length).toBeLessThan(long.length)
})

test("a complete list of unfired hooks stops the host's own guesses", async () => {
  const plugin = async () => ({ "command.execute.before": async () => {}, "shell.env": async () => {} })
  const host = await project().open({ plugins: [plugin], onLog() {} })
  host.reportUnfired(["shell.env"], "my agent", { complete: true })
  await host.prepareRequest({ sessionID, model, messages: [said("user", "go")] })
  expect(host.diagnostics.map(({ message }) => message)).toEqual([
    expect.stringContaining("registers shell.env, which my agent does not fire"),
  ])
})
