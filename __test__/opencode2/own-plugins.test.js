// Version 2 plugins in the agent's own options, and what a plugin of either version may not see of the other.
import { discover } from "opencode-plugin-host"
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const bash = { description: "Runs", args: { command: { type: "string" } }, execute: async ({ command }) => command }
const model = { providerID: "p", modelID: "m" }
const messages = [{ role: "user", content: [{ type: "text", text: "hi" }] }]

/** Appends its id at each hook. It uses nothing from outside, so that it can be written to a file too. */
function marker(id) {
  return {
    id,
    async setup(ctx) {
      await ctx.tool.hook("execute.before", (call) => void (call.input.command += ` ${id}:before`))
      await ctx.shell.hook("create.before", (shell) => void (shell.command += ` ${id}:shell`))
      await ctx.session.hook("context", (request) => void request.system.push({ type: "text", text: id }))
    },
  }
}

test("`plugins` runs first, and `enforce.plugins` runs after every hook of the others", async () => {
  const place = project({ ".opencode/plugins/found.js": `export default (${marker})("found")` })
  const host = await place.open({ tools: { bash }, plugins: [marker("own")], enforce: { plugins: [marker("last")] } })
  expect(host.diagnostics).toEqual([])
  expect(host.plugins.map(({ id }) => id)).toEqual(["own", "found", "last"])
  const { output } = await host.callTool("bash", { command: "echo" })
  expect(output).toBe("echo own:before found:before own:shell found:shell last:before last:shell")
  const { system } = await host.prepareRequest({ sessionID: "s", model, messages })
  expect(system.slice(-3)).toEqual(["own", "found", "last"])
})

test("an enforced plugin whose setup fails keeps the host from opening", async () => {
  const broken = { id: "guard", setup: () => Promise.reject(new Error("no key")) }
  await expect(project({}).open({ enforce: { plugins: [broken] } })).rejects.toThrow(/"guard".*no key/)
})

test("an object that is no plugin is refused", async () => {
  await expect(project({}).open({ plugins: [{ setup() {} }] })).rejects.toThrow(/plugins/)
})

test("contributed agents and skills leave no keys in the config", async () => {
  const source = `export default { id: "adds", async setup(ctx) {
    await ctx.agent.transform((agents) => agents.update("helper", (agent) => { agent.hidden = true }))
    await ctx.skill.transform((skills) => skills.add({ id: "tidy", description: "Tidies", content: "Tidy up" }))
  } }`
  const host = await project({ ".opencode/plugins/adds.js": source }).open()
  expect(host.agents().find(({ name }) => name === "helper")).toMatchObject({ hiddenFromModels: true })
  expect(host.skills().map(({ name }) => name)).toContain("tidy")
  expect(Object.keys(host.config).filter((key) => key.startsWith("plugin_"))).toEqual([])
})

test("a version 1 plugin is not called for the host's own hook points", async () => {
  const plugin = async () => ({ "permission.evaluate": (_input, output) => void (output.effect = "deny") })
  const host = await project({}).open({ tools: { bash }, plugins: [plugin] })
  expect((await host.callTool("bash", { command: "echo" })).output).toBe("echo")
})

test("`host.sessions` and `discover()` show no internal members", async () => {
  const place = project({ ".opencode/plugins/a.js": "export default async () => ({})" })
  const { sessions } = await place.open()
  for (const member of ["close", "refresh", "exclusively", "start"]) expect(member in sessions).toBe(false)
  const { plugins } = await discover({ directory: place.directory, env: place.env })
  expect(Object.keys(plugins[0]).sort()).toEqual(["entry", "origin", "spec", "status"])
})
