// discover() on 1,000 skills and 200 plugins, beside the same work on the usual npm libraries, and at ten times the size.
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import matter from "gray-matter"
import { parse } from "jsonc-parser"
import { discover } from "opencode-plugin-host"
import { globSync } from "tinyglobby"
import { figure, layOut, race, row, times } from "./measure.mjs"

const skill = (index) =>
  `---\nname: skill-${index}\ndescription: Use this when the task is about topic number ${index}.\nlicense: MIT\n---\n${"Do the next step.\n".repeat(60)}`

const createProject = (scale) =>
  layOut({
    "opencode.jsonc": `{ // comment\n "model": "a/b", "permission": { "bash": "ask" } }`,
    ...Object.fromEntries(times(1000 * scale, (index) => [`.opencode/skills/skill-${index}/SKILL.md`, skill(index)])),
    ...Object.fromEntries(
      times(200 * scale, (index) => [`.opencode/plugins/plugin-${index}.ts`, "export default async () => ({})"]),
    ),
  })

function withLibraries({ directory }) {
  const options = { cwd: join(directory, ".opencode"), absolute: true }
  // Without options gray-matter remembers each text, which no fresh process could.
  const read = (location) => ({ ...matter(readFileSync(location, "utf8"), {}).data, location })
  return {
    config: parse(readFileSync(join(directory, "opencode.jsonc"), "utf8")),
    plugins: globSync("{plugin,plugins}/*.{ts,js}", options).sort(),
    skills: globSync("{skill,skills}/**/SKILL.md", options).map(read),
  }
}

/** The system calls that any search must make, on one thread, and no parsing. */
function onlyReading({ directory }) {
  const root = join(directory, ".opencode/skills")
  for (const skill of readdirSync(root))
    for (const file of readdirSync(`${root}/${skill}`)) readFileSync(`${root}/${skill}/${file}`, "utf8")
}

const counted = (find, place, scale) => async () => {
  const { skills, plugins } = await find(place)
  if (skills.length !== 1000 * scale || plugins.length !== 200 * scale) throw new Error("something was not found")
}

const usual = createProject(1)
const tenfold = createProject(10)
const result = await race(
  {
    host: counted(discover, usual, 1),
    peers: counted(withLibraries, usual, 1),
    floor: () => onlyReading(usual),
    tenfold: counted(discover, tenfold, 10),
  },
  { rounds: 11, warmUp: 1 },
)
row(
  "discover()",
  `${figure(result.host)} ms`,
  `${figure(result.peers / result.host)}x as fast as the libraries`,
  `${figure(result.host / result.floor)}x only listing and reading`,
  `ten times the input ${figure(result.tenfold / result.host)}x`,
)
