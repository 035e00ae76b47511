// A typo that would disable a rule or a plugin gets a warning. A name that the user chose does not.
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const remedies = ({ diagnostics }) => diagnostics.map(({ help }) => help)

test.each([
  ["opencode.json", `{ "permision": { "bash": "deny" } }`, "Rename it to `permission`."],
  ["opencode.json", `{ "Agents": {} }`, "Rename it to `agent`."],
  ["opencode.json", `{ "agent": { "a": { "permissions": "deny" } } }`, "Rename it to `permission`."],
  [".opencode/agents/a.md", "---\npermissions: deny\n---", "Rename it to `permission`."],
  // Windows ignores the case.
  ...(process.platform === "win32" ? [] : [["opencode.json", `{ "permission": { "Bash": "deny" } }`, `Write "bash".`]]),
  ["opencode.json", `{ "permission": { "bash": "deny" }, "permission": {} }`, "Join the two into one."],
])("%s with %j", async (file, text, remedy) => {
  expect(remedies(await project({ [file]: text }).open())).toEqual([remedy])
})

test("other keys, and comments written as keys, pass", async () => {
  const text = `{ "//": "a", "//": "b", "model": "a/b", "shell": "sh", "mine": 1, "permission": { "Deploy": "ask" } }`
  expect(remedies(await project({ "opencode.json": text }).open())).toEqual([])
})

test("a misspelt agent name gets a warning", async () => {
  const host = await project().open({ tools: { act: { description: "d", args: {}, execute: () => "" } } })
  for (const agent of ["plan", "mine", "Plan"]) await host.callTool("act", {}, { agent })
  expect(remedies(host)).toEqual([`Did you mean "plan"?`])
})

test("a misspelt option name gets a warning", async () => {
  const host = await project().open({ hotreload: true, timeout: {}, mine: 1 })
  expect(remedies(host)).toEqual(["Rename it to `hotReload`.", "Rename it to `timeouts`."])
})

test("a misspelt name in `disable` is reported, and one that resembles nothing is not", async () => {
  const plugin = "export default () => ({ event() {} })"
  const tool = `export default { description: "Greets", args: {}, execute: () => "hello" }`
  const place = project({
    ".opencode/plugins/notifier.js": plugin,
    ".opencode/plugins/other.js": plugin,
    ".opencode/tools/greet.js": tool,
  })
  const host = await place.open({ disable: ["notifer", "absent", "other", "greet"], onLog() {} })
  expect(host.diagnostics).toMatchObject([
    { severity: "warning", message: expect.stringContaining('"notifer"'), help: 'Did you mean "notifier"?' },
  ])
})
