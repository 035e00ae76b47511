// Bun's API on Node. Each script in fixtures/bun runs as a plugin on real Bun and on each Node, and all must agree.
import { execFile } from "node:child_process"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { describe, expect, onTestFinished, test } from "vitest"
import { bun, nodes } from "../../runtimes/index.mjs"
import { tempProject } from "../support/temp-project.js"

const execute = promisify(execFile)
const fixture = (name) => fileURLToPath(new URL(`../fixtures/bun/${name}.js`, import.meta.url))

const agent = `
import { createHost } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url))}
const host = await createHost({ directory: process.argv[2], env: process.env, offline: true, watch: false })
const errors = host.diagnostics.filter(({ severity }) => severity === "error")
await host.close()
if (errors.length > 0) throw new Error(errors.map(({ message }) => message).join("\\n"))`

const plugin = (name, report) => `
import { writeFileSync } from "node:fs"
import script from ${JSON.stringify(fixture(name))}
export const Probe = async (context) => {
  writeFileSync(${JSON.stringify(report)}, JSON.stringify(await script(context)))
  return {}
}`

/** What a script observes, and what it prints, as the only plugin of a new project. */
async function run(runtime, name) {
  const { root, directory, env, write, remove } = tempProject({ "../agent.mjs": agent }, { git: false })
  const report = join(root, "report.json")
  write({ ".opencode/plugins/probe.js": plugin(name, report) })
  onTestFinished(remove)

  const running = execute(runtime, ["agent.mjs", directory], { cwd: root, env, timeout: 50_000 })
  running.child.stdin.end("typed in")
  const { stdout } = await running
  return { seen: JSON.parse(readFileSync(report, "utf8")), stdout }
}

const references = new Map()
function onBun(name) {
  if (!references.has(name)) references.set(name, run(bun, name))
  return references.get(name)
}

const scripts = "shell file write spawn spawnSync which hash CryptoHasher Glob serve websocket process ffi".split(" ")

// The scripts call POSIX programs and the C library.
describe.skipIf(process.platform === "win32").each(Object.entries(nodes))("on %s", { timeout: 60_000 }, (_, node) => {
  test.each(scripts)("%s agrees with Bun", async (name) => {
    const [actual, expected] = await Promise.all([run(node, name), onBun(name)])
    expect(actual).toEqual(expected)
  })

  test("bun:sqlite agrees with Bun, or says which Node it needs", async () => {
    const check = "Boolean(process.getBuiltinModule('node:sqlite')?.StatementSync.prototype.setReturnArrays)"
    if ((await execute(node, ["-p", check])).stdout.includes("true")) {
      expect(await run(node, "sqlite")).toEqual(await onBun("sqlite"))
    } else {
      await expect(run(node, "sqlite")).rejects.toThrow("bun:sqlite needs the node:sqlite of Node 22.16")
    }
  })

  test("any value stays one piece of text, wherever it stands in a command", async () => {
    expect((await run(node, "quoting")).seen).toEqual([])
  })

  test("what cannot be supported is refused by name, and no value runs as code", async () => {
    expect((await run(node, "node-only")).seen).toEqual({
      tls: expect.stringContaining("`tls` option of Bun.serve"),
      terminal: expect.stringContaining("`terminal` option of Bun.spawn"),
      blobInput: expect.stringContaining("`stdin` of Bun.spawnSync"),
      arithmetic: "6\n",
      codeInArithmetic: expect.stringContaining("Only an integer"),
      codeAsDescriptor: expect.stringContaining("Only an integer"),
      codeAsVariable: false,
      afterBackslash: "[\\a b][\\a b]",
      inBackticks: "[a b][c d]\n",
      inBlob: "//",
    })
  })
})
