// Tests `config` hooks that leave rules which cannot be read.
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const tools = { bash: { description: "", args: {}, execute: () => "ran" } }
const FILE_RULES = { agent: { build: { permission: { bash: { "rm *": "deny" } } } } }

/** The change is in a string, so that the plugin's code does not show that it sets rules. */
function open(change, options) {
  const plugin = `export default () => ({ config: new Function("c", ${JSON.stringify(change)}) })`
  return project({ "opencode.json": FILE_RULES, ".opencode/plugins/odd.js": plugin }).open({ tools, ...options })
}

test.each([
  "c.permission = {}; c.permission.bash = c.permission",
  "c.permission = c",
  "c.permission = Promise.resolve({ bash: 'deny' })",
  "c.permission = { bash: new Map([['*', 'deny']]) }",
  "c.permission = { bash: () => 'deny' }",
  "c.permission = { bash: NaN }",
  "c.agent.build.permission = c.agent.build",
])("%s asks, with a warning", async (change) => {
  const host = await open(change)
  await expect(host.callTool("bash", { command: "ls" })).rejects.toMatchObject({ code: "permission-unanswered" })
  expect(host.diagnostics).toMatchObject([{ code: "permission-action", file: expect.stringContaining("odd.js") }])
})

test.each([
  ["c.agent = 42", "agent"],
  ["c.agent = []", "agent"],
  ["c.agent.build = 'deny'", "agent.build"],
  ["c.agent.build = c.agent", "agent.build"],
  ["c.permissions = { shell: 'deny' }", "permissions"],
  ["c.agent.build.permissions = [{ action: 'shell', resource: /^ls/, effect: 'allow' }]", "agent.build.permissions"],
])("%s refuses tool calls", async (change, key) => {
  const host = await open(change)
  await expect(host.callTool("bash", { command: "ls" })).rejects.toMatchObject({ code: "plugin-suspended" })
  expect(host.diagnostics).toMatchObject([{ code: "config-hook", message: expect.stringContaining(`\`${key}\``) }])
})

test("the files' rules outlast a malformed `agent`, even when no plugin is required", async () => {
  const host = await open("c.agent = 42", { required: false })
  expect(host.config.agent).toMatchObject(FILE_RULES.agent)
  await expect(host.callTool("bash", { command: "rm x" })).rejects.toMatchObject({ code: "permission-denied" })
  expect((await host.callTool("bash", { command: "ls" })).output).toBe("ran")
})

test("rules may share an object, and a hook may remove an agent", async () => {
  const host = await open("const all = { '*': 'allow' }; c.permission = { bash: all, edit: all }; c.agent.build = null")
  expect((await host.callTool("bash", { command: "rm x" })).output).toBe("ran")
  expect(host.diagnostics).toEqual([])
})
