// One pass through the main job: find a project's plugins, run a turn through them, and read it back after a restart.
import { join } from "node:path"
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const FILES = {
  "opencode.json": { permission: { bash: { "rm *": "deny" } } },
  ".opencode/plugins/guard.ts": `import type { Plugin } from "@opencode-ai/plugin"
    export const Guard: Plugin = async () => ({
      "tool.execute.before": async (_, { args }) => { if (args.a === 13) throw new Error("Unlucky.") },
      "experimental.chat.system.transform": async (_, { system }) => void system.push("Be brief."),
    })`,
  ".opencode/plugins/shout.ts": `export default { id: "shout", async setup(context) {
      await context.tool.hook("execute.before", (call) => { if (call.tool === "add") call.input.b *= 10 })
    } }`,
  ".opencode/tools/add.ts": `import { tool } from "@opencode-ai/plugin"
    const args = { a: tool.schema.number(), b: tool.schema.number() }
    export default tool({ description: "Adds", args, execute: async ({ a, b }) => String(a + b) })`,
  ".opencode/skills/release/SKILL.md": "---\nname: release\ndescription: How to release\n---\nTag the commit.\n",
}
const model = { providerID: "p", modelID: "m" }
const text = (role, value) => ({ role, content: [{ type: "text", text: value }] })

test("plugins of both versions, a tool, a skill and a rule take part in a stored turn", async () => {
  const place = project(FILES)
  const database = join(place.root, "sessions.db")
  const host = await place.open({ database })
  expect(host.plugins.map(({ status }) => status)).toEqual(["loaded", "loaded"])

  const request = await host.prepareRequest({ sessionID: "s", model, messages: [text("user", "Add 2 and 4")] })
  expect(request.system.join("\n")).toContain("Be brief.")
  expect((await host.callTool("add", { a: 2, b: 4 })).output).toBe("42")
  await expect(host.callTool("add", { a: 13, b: 1 })).rejects.toThrow("Unlucky.")
  expect((await host.callTool("skill", { name: "release" })).output).toContain("Tag the commit.")
  expect(host.check("bash", { command: "cd src && rm -r old" }).action).toBe("deny")
  await request.finish(text("assistant", "42"))
  await host.close()

  const { sessions } = await place.open({ database })
  const texts = sessions.messages("s").flatMap(({ parts }) => parts.flatMap((part) => part.text ?? []))
  expect(texts).toEqual(["Add 2 and 4", "42"])
})
