// The one line that a user writes. OpenCode installs the released package from a registry, and the bridge the plugins.
import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { afterAll, beforeAll, expect, test } from "vitest"
import { bun } from "../../runtimes/index.mjs"
import { startRegistry } from "../support/registry.js"
import { play } from "../support/turns/play.js"
import { version1 } from "../support/turns/sources.js"
import { checkout, removeFolder, tempFolder } from "../support/temp-project.js"

const scratch = tempFolder()
const run = (program, ...args) => execFileSync(program, args, { cwd: checkout, encoding: "utf8", stdio: "pipe" })
let registry

/** There is no network here, so the registry gets the package's dependencies from the checkout. */
function packDependencies() {
  const { packages } = JSON.parse(readFileSync(join(checkout, "package-lock.json"), "utf8"))
  const installed = Object.keys(packages).filter((path) => path && !packages[path].dev && !packages[path].devOptional)
  installed.forEach((path, index) => {
    const folder = dirname(path)
    const name = basename(path)
    const renamed = `--transform=s,^${name},package,`
    if (readdirSync(join(checkout, folder)).includes(name))
      run(
        "tar",
        "-czf",
        join(scratch, `${index}.tgz`),
        "--hard-dereference",
        "--exclude=node_modules",
        renamed,
        "-C",
        folder,
        name,
      )
  })
}

beforeAll(async () => {
  run(bun, "scripts/release/main.ts", "pack", "dist", scratch)
  packDependencies()
  registry = await startRegistry()
  for (const tarball of readdirSync(scratch).map((name) => join(scratch, name)))
    await registry.publish(JSON.parse(run("tar", "-xzOf", tarball, "package/package.json")), {}, tarball)
})

afterAll(async () => {
  await registry?.stop()
  removeFolder(scratch)
})

test("the installed package runs a published plugin, and a tool file with a dependency", async () => {
  const esm = { version: "1.0.0", type: "module" }
  await registry.publish({ ...esm, name: "word", main: "index.js" }, { "index.js": `export default "SEEN_WORD"` })
  await registry.publish(
    { ...esm, name: "opencode-guard", main: "index.ts" },
    {
      "index.ts": version1(`
        tool: { greet: tool({ description: "Greets", args: {}, execute: async () => options.greeting }) },
        async "tool.execute.before"({ tool }) { if (tool === "bash") throw new Error("SEEN_REFUSAL") }`),
    },
  )
  const files = {
    "~/.npmrc": `registry=${registry.url}`,
    "opencode.json": { plugin: [["opencode-guard", { greeting: "SEEN_HELLO" }]] },
    ".opencode/package.json": { dependencies: { word: "1" } },
    ".opencode/tools/say.ts": `import { tool } from "@opencode-ai/plugin"
      import word from "word"
      export default tool({ description: "Says", args: {}, execute: async () => word })`,
  }
  const steps = [
    ["bash", { command: "echo SEEN_ECHO" }],
    ["greet", {}],
    ["say", {}],
  ]
  const { results } = await play({ files, steps }, "bridge", { bridge: "opencode-plugin-host" })
  expect(results).toEqual(["SEEN_REFUSAL", "SEEN_HELLO", "SEEN_WORD"])
  expect(registry.requests.join()).toMatch(/opencode-plugin-host-[\d.]+tgz/)
})
