// What a transform of tools or agents restricts after an `await` is applied, or else tool calls are refused.
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const tool = { description: "Runs", args: {}, execute: () => "ran" }
const PAUSE = "await new Promise((resolve) => setTimeout(resolve, 20))"
const FAIL = `await Promise.reject(new Error("no policy"))`
const HANG = "await new Promise(() => {})"
const REMOVE = `all.remove("risky")`
const DENY = `all.update("build", (agent) => agent.permissions.push({ action: "risky", resource: "*", effect: "deny" }))`
const ADD = `all.add({ name: "added", description: "Adds", input: {}, execute: () => ({ content: "ran" }) })`
const DESCRIBE = `all.update("build", (agent) => { agent.description = "Edited" })`

function open(domain, ...steps) {
  const plugin = `export default { id: "subject", async setup(ctx) {
    await ctx.${domain}.transform(async (all) => { ${steps.join("; ")} })
  } }`
  return project({ ".opencode/plugins/subject.js": plugin }).open({ tools: { risky: tool, safe: tool }, onLog() {} })
}

const outcome = (host, name) =>
  host.callTool(name, {}).then(
    ({ output }) => output,
    ({ code }) => code,
  )

test.each([
  ["a removal after an await", "tool", [PAUSE, REMOVE], "tool-unknown"],
  ["a removal before an await", "tool", [REMOVE, PAUSE], "tool-unknown"],
  ["a deny rule after an await", "agent", [PAUSE, DENY], "permission-denied"],
  ["a deny rule before an await", "agent", [DENY, PAUSE], "permission-denied"],
  ["a tool that is added after an await", "tool", [PAUSE, ADD], "ran"],
])("%s is applied, and other tools run", async (_, domain, steps, expected) => {
  const host = await open(domain, ...steps)
  expect([await outcome(host, "risky"), await outcome(host, "safe")]).toEqual([expected, "ran"])
})

test.each([
  ["fails before its removal", "tool", [FAIL, REMOVE]],
  ["never reaches its removal", "tool", [HANG, REMOVE]],
  ["waits for the list that it edits", "tool", ["await ctx.tool.list()", REMOVE]],
  ["fails before its deny rule", "agent", [FAIL, DENY]],
  ["never reaches its deny rule", "agent", [HANG, DENY]],
])("a transform that %s refuses tool calls", async (_, domain, steps) => {
  const host = await open(domain, ...steps)
  expect([await outcome(host, "risky"), host.plugins[0].blocks]).toEqual(["plugin-suspended", ["tool calls"]])
})

test("a harmless tool transform that fails keeps its earlier edits, and refuses nothing", async () => {
  expect(await outcome(await open("tool", ADD, FAIL), "added")).toBe("ran")
})

test("a harmless agent transform that fails keeps its earlier edits, and refuses nothing", async () => {
  const host = await open("agent", DESCRIBE, FAIL)
  expect(await outcome(host, "safe")).toBe("ran")
  expect(host.agents().find(({ name }) => name === "build").description).toBe("Edited")
})

test("a transform that fails only when it runs again refuses tool calls from then on", async () => {
  const host = await open("tool", `if (all.get("later")) ${FAIL}`, PAUSE, REMOVE)
  expect(await outcome(host, "safe")).toBe("ran")
  host.addTools({ later: tool })
  expect(await outcome(host, "risky")).toBe("plugin-suspended")
  await expect(host.authorize("risky", {})).rejects.toMatchObject({ code: "plugin-suspended" })
})
