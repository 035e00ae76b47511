// The bridge needs a few facts that the Rust core owns. These tests keep its copies equal to the core's.
import { homedir } from "node:os"
import { expect, test } from "vitest"
import { EDITING_TOOLS } from "../../js/formats/file-tools.ts"
import { toVersion1 } from "../../js/formats/opencode2/names.ts"
import { ruleToExpandedV2 } from "../../js/formats/opencode2/rules.ts"
import { project } from "../support/project.js"

test("the bridge expands the home directory in the same patterns as the core", async () => {
  const patterns = ["~", "~/a", "~\\b", "~c", "$HOME/d", "${HOME}/e", "$HOME*", "f/~"]
  const read = Object.fromEntries(patterns.map((pattern) => [pattern, "deny"]))
  const place = project({ "opencode.json": { permission: { read } } })
  const [agent] = (await place.open({ onLog() {} })).agents()
  const inCore = agent.permission.filter(({ source }) => source === "config").map(({ pattern }) => pattern)
  const inBridge = patterns.map((pattern) => ruleToExpandedV2({ permission: "read", pattern, action: "deny" }).resource)
  expect(inBridge).toEqual(inCore.map((pattern) => pattern.replace(place.env.HOME, homedir())))
})

test("the core agrees on the tools that edit, and on version 2's names", async () => {
  const actions = ["shell", "subagent", "patch"]
  const place = project({
    "opencode.json": { permissions: [...actions, "edit"].map((action) => ({ action, resource: "*", effect: "deny" })) },
  })
  const host = await place.open()
  const args = { filePath: "a", patchText: "*** Begin Patch\n*** Add File: a\n+a\n*** End Patch" }
  for (const tool of EDITING_TOOLS) expect(host.check(tool, args).rule?.permission, tool).toBe("edit")
  for (const action of actions) {
    const call = { ...args, command: "ls", subagent_type: "general" }
    expect(host.check(toVersion1.name(action), call).action, action).toBe("deny")
  }
})
