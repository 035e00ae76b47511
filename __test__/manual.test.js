// The example project's tour, and each `js` sample of the README and the manual, run in a copy of that project.
import { cpSync, readdirSync, readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { entryUrl, project } from "./support/project.js"

const pages = ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)]
const samples = pages.flatMap((page) =>
  [...readFileSync(page, "utf8").matchAll(/^```js\n(.*?)^```/gms)].map(([, code], index) => [page, index + 1, code]),
)

function inExample(code) {
  const place = project()
  cpSync("examples/project", place.directory, { recursive: true })
  return place.run(
    code
      .replaceAll('"opencode-plugin-host"', JSON.stringify(entryUrl))
      .replaceAll("import.meta.dirname", "process.cwd()"),
  )
}

test.each(samples)("%s, sample %i", async (_page, _index, code) => {
  const { code: exit, stderr } = await inExample(code)
  expect(exit, stderr).toBe(0)
})

test("the tour shows each part at work", async () => {
  const { stdout } = await inExample(readFileSync("examples/project/tour.mjs", "utf8"))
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
