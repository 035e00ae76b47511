// What version 2 plugins supply or start: worktrees, web search, sign-in commands and models.
import { execFileSync } from "node:child_process"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { basename, join } from "node:path"
import { createAgent } from "opencode-plugin-host/ai-sdk"
import { expect, onTestFinished, test, vi } from "vitest"
import { onWindows, project } from "../support/project.js"

/** The plugin's tool, which is named after it, runs any call of its context. */
const plugin = (id, body = "") => ({
  [`.opencode/plugins/${id}.js`]: `export default { id: "${id}", async setup(context) {
    const execute = async ({ path, input }) =>
      ({ content: JSON.stringify(await path.split(".").reduce((parent, key) => parent[key], context)(input) ?? null) })
    await context.tool.transform((tools) => tools.add({ name: "${id}", description: "", input: {}, execute }))
    ${body}
  } }`,
})
const call = async (host, path, input) => JSON.parse((await host.callTool("a", { path, input })).output)

test("a worktree stays within its folder, and is not removed with untracked files in it", async () => {
  const place = project(plugin("a"))
  const git = (...args) => execFileSync("git", args, { cwd: place.directory, env: place.env })
  git("init", "--quiet")
  git("-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--quiet", "--allow-empty", "-m", "First")
  git("config", "status.showUntrackedFiles", "no")
  const host = await place.open()
  const create = (input) => call(host, "worktree.create", { projectID: "p", ...input })

  const { directory } = await create({ name: "one" })
  writeFileSync(join(directory, "draft.txt"), "work")
  await expect.soft(call(host, "worktree.remove", { directory })).rejects.toThrow("untracked files")
  expect.soft(existsSync(join(directory, "draft.txt"))).toBe(true)

  await create({ name: "two" })
  expect.soft(basename((await create({ name: "two/" })).directory)).toBe("two-2")
  await expect.soft(create({ name: "./" })).rejects.toThrow("names no folder")
  await expect.soft(create({ branch: "--lock" })).rejects.toThrow("invalid reference")
  await expect.soft(create({ from: ".opencode" })).resolves.toHaveProperty("directory")
})

const SEARCH = `await context.websearch.transform((all) =>
  all.add({ id: "mine", name: "Mine", execute: async () => [{ url: "found" }] }))`

test("the websearch tool follows the rules", async () => {
  const permission = { websearch: { "*": "allow", "secret*": "deny" } }
  const host = await project({ ...plugin("a", SEARCH), "opencode.json": { permission } }).open()
  expect((await host.callTool("websearch", { query: "news" })).output).toBe("found")
  await expect(host.callTool("websearch", { query: "secret plan" })).rejects.toMatchObject({
    code: "permission-denied",
  })
})

test.for([
  ["an earlier plugin removes it", plugin("a", `await context.tool.transform((tools) => tools.remove("websearch"))`)],
  ["the config switches it off", { "opencode.json": { websearch: false } }],
])("there is no websearch tool if %s", async ([, files]) => {
  const host = await project({ ...files, ...plugin("b", SEARCH) }).open()
  const ids = (await host.tools()).map(({ id }) => id)
  expect(ids).toContain("b")
  expect(ids).not.toContain("websearch")
})

test.skipIf(onWindows).for([false, true])("closing ends a stubborn sign-in command (isolated: %s)", async (isolate) => {
  const command = ["sh", "-c", "trap '' TERM; echo $$ > pid; exec sleep 20"]
  const method = JSON.stringify({ id: "slow", type: "command", label: "Slow", command })
  const body = `await context.integration.transform(({ method }) => method.update({ integrationID: "p", method: ${method} }))`
  const place = project(plugin("a", body))
  const host = await place.open({ isolate })
  await call(host, "integration.command.connect", { integrationID: "p", methodID: "slow" })
  const readPid = () => Number(readFileSync(place.path("pid"), "utf8"))
  await vi.waitFor(() => expect(readPid()).toBeGreaterThan(0))
  await host.close()
  expect(() => process.kill(readPid(), 0)).toThrow("ESRCH")
})

test.for([false, true])(
  "a plugin's model is retried, and its silent stream is cancelled (isolated: %s)",
  async (isolate) => {
    const body = `const { writeFileSync } = await import("node:fs")
    let requests = 0
    async function doStream() {
      if (requests++ === 0)
        throw Object.assign(new Error("No"), { statusCode: 503, responseHeaders: { "retry-after-ms": "1" } })
      const note = (name) => () => writeFileSync(context.location.directory + "/" + name, "")
      return { stream: new ReadableStream({ pull: note("read"), cancel: note("cancelled") }, { highWaterMark: 0 }) }
    }
    await context.aisdk.hook("sdk", (event) => {
      event.sdk = { languageModel: (modelId) => ({ specificationVersion: "v3", provider: "p", modelId, supportedUrls: {}, doStream }) } })`
    const config = { model: "p/m", provider: { p: { npm: "own-client", models: { m: {} } } } }
    const { directory, env, path } = project({ ...plugin("a", body), "opencode.json": config })
    const agent = await createAgent({ directory, env, isolate, offline: true, watch: false, resolveModel() {} })
    onTestFinished(agent.close)
    const { id: sessionID } = agent.host.sessions.create()
    const turn = agent.generate({ prompt: "go", sessionID }).catch(() => {})
    await vi.waitFor(() => expect(existsSync(path("read"))).toBe(true), 10_000)
    await agent.host.sessions.abort(sessionID)
    await turn
    await vi.waitFor(() => expect(existsSync(path("cancelled"))).toBe(true), 3000)
  },
)
