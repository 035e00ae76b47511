// Layouts and settings that public projects have, and what OpenCode 1.19.5 makes of them.
import { discover } from "opencode-plugin-host"
import { expect, test } from "vitest"
import { connect } from "../support/client.js"
import { project } from "../support/project.js"

const SKILL = "---\nname: release\ndescription: Cut one\n---\nTag it.\n"

test("a sound project prints no warning", async () => {
  const place = project({
    ".opencode/plugins/guard.ts": `import { limit } from "./limits"; import { name } from "./names.mjs"
      import { format } from "./lib"
      export default async () => ({ "shell.env": (_, output) => void output.push(format(name, limit)) })`,
    ".opencode/plugins/limits.ts": "export const limit = 3",
    ".opencode/plugins/names.mjs": `export const name = "guard"`,
    ".opencode/plugins/lib/index.ts": "export const format = (name, limit) => name + limit",
    ".opencode/plugins/guard.test.mjs": `import "@opencode-ai/plugin"; export {}`,
    ".opencode/plugins/types.d.ts": "export interface Options {}",
    ".opencode/plugins/shapes.ts": "export type Shape = {}\nexport interface Size {}",
    ".opencode/plugins/build.cjs": `console.log("a script")`,
    ".opencode/plugins/unused/index.ts": "export const unused = 1",
    ".opencode/plugins/sidebar.tsx": `import type {} from "@opencode-ai/plugin/tui"; export default {}`,
    ".opencode/tools/run.mjs": "console.log(process.argv)",
    ".opencode/skills/release/SKILL.md": SKILL,
    ".claude/skills/release/SKILL.md": SKILL,
  })
  const host = await place.open({ required: true })
  expect([host.diagnostics, (await discover(place)).diagnostics]).toEqual([[], []])
  expect([await host.trigger("shell.env", {}, []), host.skills().length]).toEqual([["guard3"], 1])
})

test("a file that looks like a plugin but does not load as one gets a warning", async () => {
  const { diagnostics } = await project({
    ".opencode/plugins/object.ts": `export const hooks = { "tool.execute.before"() {} }`,
    ".opencode/plugins/other.mjs": `export const Guard = async () => ({ "tool.execute.before"() {} })`,
  }).open()
  expect(diagnostics.map(({ code }) => code)).toEqual(["file-not-loaded", "plugin-empty"])
})

test("the commands are the built-in ones, the config's and the skills", async () => {
  const { client, place } = await connect({
    "opencode.json": { command: { init: { template: "Mine" } } },
    ".opencode/skills/release/SKILL.md": SKILL,
  })
  expect((await client.command.list()).data).toMatchObject([
    { name: "init", source: "command", template: "Mine" },
    { name: "review", source: "command", subtask: true, hints: ["$ARGUMENTS"] },
    {
      name: "release",
      template: `Tag it.\n\nBase directory for this skill: ${place.path(".opencode/skills/release")}
Relative paths in this skill (e.g., scripts/, references/) are relative to this base directory.`,
    },
  ])
})

test("agents have their colour, and the built-in ones keep their prompts unless the config gives one", async () => {
  const agent = { critic: { color: "#ff0000" }, explore: { temperature: 0 }, title: { prompt: "Mine" } }
  const agents = (await (await connect({ "opencode.json": { agent } })).client.app.agents()).data
  const prompted = agents.filter(({ prompt }) => prompt).map(({ name }) => name)
  expect(prompted.sort()).toEqual(["compaction", "explore", "summary", "title"])
  expect(agents).toContainEqual(expect.objectContaining({ name: "critic", color: "#ff0000" }))
  expect(agents).toContainEqual(expect.objectContaining({ name: "title", prompt: "Mine" }))
})

test("the context's $ runs in the project, wherever the agent was started", async () => {
  const { context } = await connect({ "notes.txt": "" })
  expect(await context.$`echo *.txt`.text()).toBe("notes.txt\n")
})

test("macOS's managed preferences are reported as unread", async () => {
  const place = project({ "../managed/ai.opencode.managed.plist": "" })
  expect((await discover(place)).diagnostics).toMatchObject([
    { code: "unsupported", file: place.path("../managed/ai.opencode.managed.plist") },
  ])
})
