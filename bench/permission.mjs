// One answer among 1,000 rules, beside a regular expression for each rule as OpenCode makes it, and at ten times the size.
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
const [host, tenfold] = [await open(rules), await open(rulesOf(10_000))]
const spreadOver = (count) => times(100, (index) => `program${(index * count) / 100} run --now`)
const [commands, tenfoldCommands] = [spreadOver(1000), spreadOver(10_000)]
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
