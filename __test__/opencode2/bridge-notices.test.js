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
