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
