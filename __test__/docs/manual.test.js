// The example project's tour, and each sample of the README and the manual, run in a copy of that project.
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { parse as parseJsonc } from "jsonc-parser"
import { transformSync } from "oxc-transform"
import { afterAll, expect, onTestFinished, test } from "vitest"
import { readSettings } from "../../js/integrations/opencode2/options.ts"
import names from "../fixtures/manual/names.mjs"
import { command } from "../support/command.js"
import { pages } from "../support/markdown.js"
import { startPGlite } from "../support/postgres.js"
import { project } from "../support/project.js"
import { scriptedModel } from "../support/scripted-model.js"

const CODE_LABELS = ["js", "javascript", "mjs", "ts", "typescript"]
const JSON_LABELS = ["json", "jsonc"]
const OTHER_LABELS = ["sh", "console", "text", "diff", "toml", "yaml", "rust", "markdown"]

const NAMES_URL = pathToFileURL("__test__/fixtures/manual/names.mjs").href
/** Each sample would otherwise compile the same packages again. */
const NODE_COMPILE_CACHE = resolve("node_modules/.cache/commands")

const blocks = pages.flatMap((page) => page.blocks)
const labelled = (labels) => blocks.filter(({ label }) => labels.includes(label))
const samples = labelled(CODE_LABELS).map((block) => ({
  ...block,
  path: /^\/\/ (\.opencode\S+)/.exec(block.code)?.[1],
}))
const files = samples.filter(({ path }) => path)
const suites = samples.filter(({ code }) => code.includes('from "vitest"'))
const firstAgent = samples.find(({ page }) => page === "README.md")
const scripts = samples.filter((sample) => ![firstAgent, ...files, ...suites].includes(sample))

let postgres
afterAll(() => postgres?.stop())

function example(env) {
  const place = project({}, { env: { NODE_COMPILE_CACHE, ...env } })
  cpSync("examples/project", place.directory, { recursive: true, filter: (path) => basename(path) !== "node_modules" })
  linkPackages(place.root, ["ai", "pg", "zod", "@ai-sdk", "@modelcontextprotocol", "@oxc-project"])
  return place
}

/** Makes this package, and the named ones, resolve under `folder`. */
function linkPackages(folder, packages = []) {
  mkdirSync(join(folder, "node_modules"))
  symlinkSync(resolve("."), join(folder, "node_modules/opencode-plugin-host"))
  for (const name of packages) symlinkSync(resolve("node_modules", name), join(folder, "node_modules", name))
}

/** Compiles a sample, and defines the names that it uses without declaring them. */
function toScript(sample) {
  // The compiler adds an import for each such name, which shows which ones they are.
  const inject = Object.fromEntries(Object.keys(names).map((name) => [name, `undeclared:${name}`]))
  const { code, errors } = transformSync("sample.ts", sample, { target: "node20", sourceType: "module", inject })
  expect(errors).toEqual([])
  const defined = code.replace(/^import .* from "undeclared:(\w+)";$/gm, "const $1 = await names.$1()")
  // An open pool would keep the process alive until its connections time out.
  const ending = sample.includes("new pg.Pool") ? "process.exit()" : ""
  return `import names from "${NAMES_URL}"\n${defined}\n${ending}`
}

test("every code block has a label that says whether to run it", () => {
  const known = labelled([...CODE_LABELS, ...JSON_LABELS, ...OTHER_LABELS])
  expect(blocks.filter((block) => !known.includes(block)).map(({ name }) => name)).toEqual([])
  expect(pages.filter(({ prose }) => /^[ >]*(```|~~~)/m.test(prose)).map(({ path }) => path)).toEqual([])
})

test.each(scripts)("$name runs", async ({ code }) => {
  const endpoint = await scriptedModel(["Yes.", "No."])
  onTestFinished(endpoint.close)
  if (/\b(pool|connectionString)\b/.test(code)) postgres ??= await startPGlite()
  const place = example({ MODEL_URL: endpoint.url, POSTGRES_URL: postgres?.url })
  const { code: exit, stderr } = await place.run(toScript(code))
  expect(exit, stderr).toBe(0)
})

test.each(files)("$name loads as $path", async ({ path, code }) => {
  const host = await project({ [path]: code }).open()
  expect(host.diagnostics).toEqual([])
  const tools = (await host.tools()).filter(({ source }) => source === "file")
  expect([...tools, ...host.plugins.flatMap(({ hooks }) => hooks)]).not.toEqual([])
})

// A sample suite joins this one. It has to lie in the checkout, beside the files that it imports, for vitest to run it.
for (const { path, code } of [...files, ...suites.map((suite, index) => ({ ...suite, path: `${index}.test.ts` }))]) {
  const file = resolve("target/manual", path)
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, code)
  if (file.endsWith(".test.ts")) await import(file)
}

const sampleFile = (name) => files.find(({ path }) => basename(path) === name).code

/** Opens a host that reads a JSON sample as the kind of file that its keys show it to be. */
async function openWith(value, text) {
  const place = project({ ".opencode/plugins/guard.ts": sampleFile("guard.ts") })
  linkPackages(place.directory)
  if (value.opencodePluginHost) return place.open(value.opencodePluginHost)
  if (value.role) {
    const host = await place.open()
    const messages = [{ role: "user", content: [{ type: "text", text: "Hello" }] }, value]
    await host.prepareRequest({ sessionID: "s1", model: { providerID: "acme", modelID: "one" }, messages })
    return host
  }
  if (value.main) {
    const entry = { [join("package", value.main)]: sampleFile(basename(value.main)) }
    place.write({ ...entry, "package/package.json": text, "opencode.json": { plugin: ["./package"] } })
    return place.open({ audit: true })
  }
  if (value.hooks) {
    place.write({ ".claude/settings.json": text })
    return place.open({ claudeCode: true })
  }
  if (value.mcpServers) {
    place.write({ "plugin/.claude-plugin/plugin.json": { name: "sample" }, "plugin/.mcp.json": text })
    return place.open({ claudeCode: { plugins: ["./plugin"] }, mcp: false })
  }
  place.write({ "opencode.json": text })
  return place.open({ mcp: false, env: { ...place.env, DOCS: "token" } })
}

test.each(labelled(JSON_LABELS))("$name loads with no diagnostic", async ({ label, code }) => {
  const value = label === "json" ? JSON.parse(code) : parseJsonc(code)
  expect((await openWith(value, code)).diagnostics).toEqual([])
  const bridges = value.plugins?.filter((entry) => entry.package?.endsWith("opencode-plugin-host")) ?? []
  expect(readSettings(bridges).errors).toEqual([])
})

test("the commands of the guide for OpenCode users print what it shows", async () => {
  const read = (path) => readFileSync(join("examples/project", path), "utf8")
  const place = project({
    "opencode.jsonc": read("opencode.jsonc"),
    ".opencode/plugins/guard.ts": read(".opencode/plugins/guard.ts").replace("execute.before", "execute.befor"),
    ".opencode/plugins/logger.ts": read(".opencode/plugins/logger.ts"),
  })
  const shown = labelled(["console"])
    .filter(({ page }) => page === "docs/guides/opencode.md")
    .map(({ code }) => code.replace(/^\$ .*\n/, "").replace(/\d+ ms/g, "N ms"))
  const doctor = await command(place, "doctor")
  place.write({ ".opencode/plugins/guard.ts": read(".opencode/plugins/guard.ts") })
  const why = await command(place, "why", "bash", "rm -rf build")
  expect([doctor.stdout, why.stdout]).toEqual(shown)
})

test("the README's agent runs with nothing left to its reader", async () => {
  const { code, stdout, stderr } = await example().run(firstAgent.code)
  expect(code, stderr).toBe(0)
  expect(stdout, stderr).toContain("opencode.jsonc")
})

test("the tour shows each part at work", async () => {
  const { stdout } = await example().run(`import "../project/tour.mjs"`)
  expect(stdout.split("\n").slice(4, -1)).toEqual([
    "guard       README.md: allowed",
    "guard       .env: Do not read .env files",
    'shell.env   {"STAGE":"development"}',
    'compaction  "Summarise the conversation.\\n\\nKeep the list of files being edited."',
    "tool        math_add gives 42",
    "skill       Run the tests, raise the version, and tag the commit.",
    'rule        rm -rf build: deny, by "rm *" at opencode.jsonc:3',
    "logger      tour is idle",
  ])
})
