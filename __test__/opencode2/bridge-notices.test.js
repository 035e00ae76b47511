// Which limits of the bridge are reported. __test__/bridge checks that the notices reach the user in OpenCode 2.
import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { startupLimits, untestedVersionWarning } from "../../js/integrations/opencode2/limits.ts"
import { project } from "../support/project.js"

test("only a version of OpenCode that the tests do not run gets a warning", () => {
  const { dependencies } = JSON.parse(readFileSync(new URL("../../programs/package.json", import.meta.url), "utf8"))
  expect(untestedVersionWarning(dependencies["@opencode/cli-linux-x64"])).toBeUndefined()
  expect(untestedVersionWarning("2.6.7")).toMatchObject({
    severity: "warning",
    message: expect.stringContaining("2.6.7"),
  })
})

test("an event hook is reported only if the plugin's code names a missing event", async () => {
  const handling = (condition, imports = "") =>
    `${imports}\nexport default async () => ({ event: async ({ event: { type } }) => void (${condition}) })`
  const host = await project({
    ".opencode/plugins/a-idle.js": handling(`type === "session.idle"`),
    ".opencode/plugins/b-direct.js": handling(`type === 'session.diff'`),
    ".opencode/plugins/c-family.js": handling(`type.startsWith("lsp.")`),
    ".opencode/plugins/d-imported.js": handling("type === ASKED", `import { ASKED } from "../lib/types.js"`),
    ".opencode/lib/types.ts": `export const ASKED = "question.asked"`,
  }).open()
  expect(startupLimits(host).map(({ message }) => message.replace(/'s event hook.*never gets/, ""))).toEqual([
    "b-direct.js `session.diff`",
    "c-family.js `lsp.client.diagnostics`, `lsp.updated`",
    "d-imported.js `question.asked`",
  ])
})

test("a command hook is reported only if it is meant for a command that it would miss", async () => {
  const handling = (condition) =>
    `export default async () => ({ "command.execute.before": async ({ command }) => void (${condition}) })`
  const host = await project({
    ".opencode/commands/filed.md": "Filed",
    ".opencode/skills/knots/SKILL.md": "---\nname: knots\ndescription: Knots\n---\nBowline",
    ".opencode/plugins/a-own.js": `export default async () => ({
      config: async (config) => void (config.command.mine = { template: "Mine" }),
      "command.execute.before": async ({ command }) => void (command === "mine") })`,
    ".opencode/plugins/b-filed.js": handling(`command === "filed"`),
    ".opencode/plugins/c-built-in.js": handling(`["filed", "review", "knots"].includes(command)`),
    ".opencode/plugins/d-all.js": handling("command"),
  }).open()
  expect(startupLimits(host).map(({ message }) => message.replace(/'s command.*not fire for/, ""))).toEqual([
    "c-built-in.js `/review`, `/knots`",
    "d-all.js OpenCode's built-in commands, for skills or for MCP prompts",
  ])
})
