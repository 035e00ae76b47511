import { join } from "node:path"
import { createTestHost } from "opencode-plugin-host/testing"
import { expect, test, vi } from "vitest"
import { project } from "../support/project.js"

function load(source) {
  const { directory } = project({ "plugin.js": source })
  return createTestHost(join(directory, "plugin.js"), { version: 2 })
}

test("a hook under a wrong name is told the right one", async () => {
  const kit = await load(`export default { id: "mine", async setup(ctx) {
    await ctx.tool.hook("tool.execute.before", () => {})
    await ctx.session.hook("execute.after", () => {})
    await ctx.tool.hook("nonsense", () => {})
  } }`)
  const advice = () => kit.host.diagnostics.filter(({ code }) => code === "hook-unknown").map(({ help }) => help)
  await vi.waitFor(() =>
    expect(advice()).toEqual([
      'Did you mean "execute.before"?',
      'Did you mean tool.hook("execute.after")?',
      "Check its name and its domain. The tool hooks here are execute.after, execute.before.",
    ]),
  )
  await kit.close()
})

test("a package that the host would install has a remedy that works in a test", async () => {
  const error = await load(`import "effect/absent"; export default { id: "mine", setup() {} }`).catch(
    (thrown) => thrown,
  )
  expect(error.diagnostic.help).toMatch(/npm install -D effect@\d/)
  expect(error.message).not.toContain("opencode-plugin-host install")
})
