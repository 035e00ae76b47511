// One answer among 1,000 rules, beside a regular expression for each rule as OpenCode makes it, and at ten times the size.
// Then the check of everyday shell commands. To compare that with another commit, set BASELINE to its `dist/index.js`.
import { resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { createHost } from "opencode-plugin-host"
import { figure, layOut, race, row, times } from "./measure.mjs"

const rulesOf = (count) => times(count, (index) => [`program${index} run *`, ["allow", "ask", "deny"][index % 3]])
const open = (rules) =>
  createHost({
    ...layOut({ "opencode.json": JSON.stringify({ permission: { bash: Object.fromEntries(rules) } }) }),
    watch: false,
  })

function matches(text, pattern) {
  const source = pattern
    .replace(/[$()+.[\]^{|}]/g, "\\$&")
    .replaceAll("*", ".*")
    .replaceAll("?", ".")
    .replace(/ \.\*$/, "( .*)?")
  return new RegExp(`^${source}$`, "s").test(text.replaceAll("\\", "/"))
}

const rules = rulesOf(1000)
const host = await open(rules)
const tenfold = await open(rulesOf(10_000))
const spreadOver = (count) => times(100, (index) => `program${(index * count) / 100} run --now`)
const commands = spreadOver(1000)
const tenfoldCommands = spreadOver(10_000)
const answers = {
  host: () => commands.map((command) => host.permission("bash", command).action),
  peer: () =>
    commands.map((command) => rules.findLast(([pattern]) => matches("bash", "bash") && matches(command, pattern))[1]),
  tenfold: () => tenfoldCommands.map((command) => tenfold.permission("bash", command).action),
}
if (String(answers.host()) !== String(answers.peer())) throw new Error("the answers differ")
const result = await race(answers, { rounds: 11 })
row(
  "permission among 1,000 rules",
  `${figure(result.host * 10)} µs`,
  `${figure(result.peer / result.host)}x as fast as regular expressions`,
  `ten times the rules ${figure(result.tenfold / result.host)}x`,
)
await Promise.all([host.close(), tenfold.close()])

const EVERYDAY = {
  "no files": ["git status", "npm test 2>&1 | tail -30", "cd src && cargo test --workspace", 'git commit -m "Fix it"'],
  "named files": ["ls -la src", "cat package.json", "sed -n 1,20p src/0/0.js", "npm run build > build.log", "cp a b"],
  globs: ["wc -l src/0/*.js", 'for f in src/1/*.js; do head -3 "$f"; done'],
  searches: ["grep -rn TODO src", "rg TODO", "find src -name '*.js' | xargs wc -l"],
}
const sources = times(100, (index) => [`src/${index % 10}/${Math.floor(index / 10)}.js`, ""])
const everydayProject = layOut({
  ...Object.fromEntries(sources),
  "package.json": "{}",
  ".env": "A=1",
  ".gitignore": ".env\nnode_modules\n",
})
const builds = { now: { createHost } }
if (process.env.BASELINE) builds.baseline = await import(pathToFileURL(resolve(process.env.BASELINE)).href)
const hosts = {}
for (const [name, build] of Object.entries(builds)) {
  hosts[name] = await build.createHost({ ...everydayProject, watch: false })
}

const REPEATS = 20
for (const [kind, lines] of Object.entries({ all: Object.values(EVERYDAY).flat(), ...EVERYDAY })) {
  const checkAll = (checker) => () => {
    for (const command of times(REPEATS, () => lines).flat()) {
      if (checker.check("bash", { command }).action !== "allow") throw new Error(`${command} is not allowed`)
    }
  }
  const taken = await race(Object.fromEntries(Object.entries(hosts).map(([name, each]) => [name, checkAll(each)])))
  row(
    `shell check, ${kind}`,
    `${figure((taken.now * 1000) / (REPEATS * lines.length))} µs`,
    taken.baseline ? `${figure(taken.now / taken.baseline)}x the baseline's time` : "",
  )
}
await Promise.all(Object.values(hosts).map((each) => each.close()))
