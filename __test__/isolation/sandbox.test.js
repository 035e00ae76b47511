// The manual's bubblewrap recipe, and an agent that Bun has compiled, with and without it.
import { execFileSync, spawnSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { describe, expect, onTestFinished, test } from "vitest"
import { entryUrl, project } from "../support/project.js"

const recipe = /```js\n(import .*?export function bubblewrap.*?)```/s.exec(
  readFileSync("docs/reference/isolation.md", "utf8"),
)[1]
const hasBubblewrap = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0

const plugin = `import { readFile, writeFile } from "node:fs/promises"
  import { connect } from "node:net"
  import { tool } from "@opencode-ai/plugin"
  const can = (work: Promise<unknown>) => work.then(() => true, () => false)
  const reach = (port: number) => new Promise((done, fail) => connect(port, "127.0.0.1", () => done(0)).on("error", fail))
  export default ({ client, $, serverUrl }) => ({ tool: {
    exit: tool({ description: "", args: {}, execute: () => process.exit() }),
    probe: tool({ description: "", args: { port: tool.schema.number() }, execute: async ({ port }) => ({
      readsInside: await can(readFile("opencode.json")),
      readsOutside: await can(readFile("../outside.txt")),
      readsThroughShell: await can($\`cat ../outside.txt\`.quiet().then(() => {})),
      writes: await can(writeFile("written.txt", "")),
      connects: await can(reach(port)),
      shell: await $\`echo works\`.text(),
      client: (await client.config.get()).data.username,
      serverUrl: (await fetch(new URL("/config", serverUrl))).status,
    }) }),
  } })`

const agent = `import { createHost } from ${JSON.stringify(fileURLToPath(entryUrl))}
  import { bubblewrap } from "./recipe.mjs"
  const host = await createHost({ isolate: process.env.SANDBOX ? { wrap: bubblewrap(process.cwd()) } : true })
  const fault = await host.callTool("exit", {}).catch(({ code }) => code)
  const { output } = await host.callTool("probe", { port: Number(process.env.PORT) })
  console.log(JSON.stringify({ fault, ...JSON.parse(output) }))
  await host.close()`

async function setUp() {
  const server = createServer((socket) => socket.destroy())
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening))
  onTestFinished(() => void server.close())
  const files = { "../outside.txt": "", "../recipe.mjs": recipe, "../agent.mjs": agent }
  const place = project(
    { ...files, "opencode.json": { username: "Ada" }, ".opencode/plugins/probe.ts": plugin },
    { env: { PORT: String(server.address().port) } },
  )
  const observe = ([program, ...args], env) =>
    JSON.parse(execFileSync(program, args, { cwd: place.directory, env: { ...place.env, ...env }, timeout: 50_000 }))
  return { root: place.root, observe }
}

const working = { fault: "ended-early", readsInside: true, shell: "works\n", client: "Ada", serverUrl: 200 }
const able = (can) => ({ ...working, readsOutside: can, readsThroughShell: can, writes: can, connects: can })

const agents = [["a script", (root) => [process.execPath, join(root, "agent.mjs")]]]
if (process.versions.bun) {
  agents.push([
    "a compiled agent",
    (root) => {
      execFileSync(process.execPath, ["build", "--compile", "agent.mjs", "--outfile", "agent"], { cwd: root })
      return [join(root, "agent")]
    },
  ])
}

describe.skipIf(process.platform === "win32").each(agents)("in %s", (_, build) => {
  test("an isolated plugin has the agent's rights", async () => {
    const { root, observe } = await setUp()
    expect(observe(build(root))).toEqual(able(true))
  })

  // CI installs bubblewrap, so there its absence is a failure.
  test.runIf(hasBubblewrap || process.env.NEEDS_BUBBLEWRAP)("a sandboxed one keeps to its project", async () => {
    const { root, observe } = await setUp()
    expect(observe(build(root), { SANDBOX: "1" })).toEqual(able(false))
  })
})
