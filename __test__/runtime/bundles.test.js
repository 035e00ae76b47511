// On Node, a large ES module runs as a function so that its bytecode can be cached. It must still behave as a module.
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const onBun = Boolean(process.versions.bun)
const ENTRY = ".opencode/plugins/bundle.js"
const PADDING = `// ${"padding ".repeat(70_000)}`

const COUNTER = {
  ".opencode/node_modules/counter/package.json": { type: "module", main: "index.js" },
  ".opencode/node_modules/counter/index.js": `export let count = 0
    export function add() { count++; return this }
    export const classes = { Box: class { constructor(value) { this.value = value } } }`,
}

const bundle = (label, more = "") => `import { add, classes, count } from "counter"
const self = this
import * as path from "node:path"
const frame = () => [count, count, new Error().stack][2].split("\\n")[1]
var Probe = async () => ({ "chat.params": async (_, output) => { output.value = {
  label: "${label}",
  noThis: [self, add()].every((value) => value === undefined),
  live: { count },
  made: new classes.Box(path.posix.sep).value,
  file: import.meta.file,
  imported: (await import("counter")).count,
  built: (await new Function("name", "return import(name)")("node:path")).posix.sep,
  frame: frame(),
} } })
${more}
${PADDING}
export { Probe as default }`

const expected = (label) => ({
  label,
  noThis: true,
  live: { count: 1 },
  made: "/",
  file: "bundle.js",
  imported: 1,
  built: "/",
  frame: expect.stringMatching(/bundle\.js:4:36\)$/),
})

function setUp(source) {
  const place = project({ ...COUNTER, [ENTRY]: source })
  async function start() {
    const { stdout, stderr } = await place.run(`
      const host = await api.createHost({ offline: true, watch: false })
      console.log(JSON.stringify((await host.trigger("chat.params", {}, {})).value))`)
    expect(stderr).not.toMatch(/USE_MAIN_CONTEXT/)
    return JSON.parse(stdout)
  }
  return { ...place, start }
}

test.skipIf(onBun)("a bundle runs the same from its cached bytecode, which is never stale or damaged", async () => {
  const { start, home, write } = setUp(bundle("ü one"))
  expect(await start()).toEqual(expected("ü one"))
  const entry = readdirSync(home, { recursive: true })
    .filter((path) => /compiled[\\/]/.test(path))
    .map((path) => join(home, path))
    .find((path) => readFileSync(path, "latin1").includes("$mportBody"))
  const written = statSync(entry)
  if (process.platform !== "win32") expect(written.mode & 0o077).toBe(0)

  expect(await start()).toEqual(expected("ü one"))
  expect(statSync(entry).mtimeMs).toBe(written.mtimeMs)

  writeFileSync(entry, readFileSync(entry).fill(0xff, written.size - 500))
  expect(await start()).toEqual(expected("ü one"))

  // V8 itself compares only the length of the source.
  write({ [ENTRY]: bundle("→ two") })
  expect([await start(), await start()]).toEqual([expected("→ two"), expected("→ two")])
})

test.skipIf(onBun)("a bundle that cannot run as a function loads as a module", async () => {
  const { start } = setUp(bundle("waits", "await 0"))
  expect([await start(), await start()]).toEqual([expected("waits"), expected("waits")])
})

test("a bundle that throws is reported at its own line", async () => {
  const host = await setUp(bundle("throws", `throw new Error("no " + count)`)).open()
  expect(host.diagnostics).toMatchObject([{ message: expect.stringContaining("no 0"), line: 15 }])
})
