// The example project's tour, and each code sample of the README and the manual, run in a copy of that project.
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { transformSync } from "oxc-transform"
import { expect, onTestFinished, test } from "vitest"
import { project } from "../support/project.js"
import { scriptedModel } from "../support/scripted-model.js"

const manual = readdirSync("docs", { recursive: true }).filter((name) => name.endsWith(".md"))
const pages = ["README.md", ...manual.map((name) => `docs/${name}`)]
const samples = pages.flatMap((page) =>
  [...readFileSync(page, "utf8").matchAll(/^```[jt]s\n(.*?)^```/gms)].map(([, code], index) => ({
    name: `${page}, sample ${index + 1}`,
    path: /^\/\/ (\.opencode\S+)/.exec(code)?.[1],
    code,
  })),
)
const files = samples.filter(({ path }) => path)
const suites = samples.filter(({ code }) => code.includes('from "vitest"'))
const scripts = samples.filter((sample) => !files.includes(sample) && !suites.includes(sample))

function example(options) {
  const place = project({}, options)
  cpSync("examples/project", place.directory, { recursive: true, filter: (path) => basename(path) !== "node_modules" })
  return place
}

/** Makes this package, and those that the samples import, resolve under `folder`. */
function linkPackages(folder) {
  mkdirSync(join(folder, "node_modules"))
  symlinkSync(resolve("."), join(folder, "node_modules/opencode-plugin-host"))
  for (const name of ["ai", "@ai-sdk", "@modelcontextprotocol", "@oxc-project"])
    symlinkSync(resolve("node_modules", name), join(folder, "node_modules", name))
}

test.each(scripts)("$name runs", async ({ code }) => {
  const endpoint = await scriptedModel(["Yes.", "No."])
  onTestFinished(endpoint.close)
  const place = example({ env: { MODEL_URL: endpoint.url } })
  linkPackages(place.root)
  cpSync("__test__/fixtures/manual/reader.mjs", join(place.root, "reader.mjs"))
  const compiled = transformSync("sample.ts", code, { target: "node20", sourceType: "module" })
  expect(compiled.errors).toEqual([])
  const { code: exit, stderr } = await place.run(`import "../reader.mjs"\n${compiled.code}`)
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
  const file = resolve("target/manual", basename(path))
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, code)
  if (file.endsWith(".test.ts")) await import(file)
}

test("the README's agent runs with nothing left to its reader", async () => {
  const place = example()
  linkPackages(place.root)
  const { stdout, stderr } = await place.run(scripts.find(({ name }) => name === "README.md, sample 1").code)
  expect(stdout, stderr).toContain("opencode.jsonc")
})

test("the tour shows each part at work", async () => {
  const place = example()
  linkPackages(place.root)
  const { stdout } = await place.run(`import "../project/tour.mjs"`)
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
