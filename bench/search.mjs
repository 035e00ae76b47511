// grep and glob over 20,000 files under 20 rules, beside starting `rg`, as OpenCode does, and beside tinyglobby.
import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { createHost } from "opencode-plugin-host"
import { standardTools } from "opencode-plugin-host/tools"
import { glob } from "tinyglobby"
import { figure, layOut, race, row, times } from "./measure.mjs"

const FILES = 20_000
/** Below the tools' limit of 100 results, so that every contender has to look at every file. */
const WANTED = 50

const source = "export function add(left, right) {\n  return left + right\n}\n".repeat(30)
function file(index) {
  const folder = `packages/p${index % 50}/src/m${index % 1000}`
  return index < WANTED
    ? [`${folder}/f${index}.spec.ts`, `${source}findTheNeedle(${index})\n`]
    : [`${folder}/f${index}.ts`, source]
}

const rules = times(5, (index) => [
  [`vault${index}/*`, "deny"],
  [`**/secrets${index}/**`, "deny"],
  [`*.key${index}`, "ask"],
  [`packages/p${index}/private/*`, "ask"],
])
const place = layOut({
  ".gitignore": "node_modules/\ndist/\n*.log\n",
  "opencode.json": { permission: { read: Object.fromEntries(rules.flat()) } },
  ...Object.fromEntries(times(FILES, file)),
})
const host = await createHost({ ...place, tools: standardTools(), offline: true, watch: false })

const counted = (count) => async () => {
  const found = await count()
  if (found !== WANTED) throw new Error(`found ${found} of ${WANTED}`)
}

const pattern = "findThe\\w+\\("
async function ripgrep() {
  const args = ["--no-config", "--json", "--hidden", "--no-messages", "--glob=!**/.git/**", "--", pattern, "."]
  const { stdout } = await promisify(execFile)("rg", args, { cwd: place.directory })
  return stdout.split('"type":"match"').length - 1
}

const result = await race({
  grep: counted(async () => (await host.callTool("grep", { pattern })).metadata.matches),
  ripgrep: counted(ripgrep),
  glob: counted(async () => (await host.callTool("glob", { pattern: "**/*.spec.ts" })).metadata.count),
  tinyglobby: counted(async () => (await glob("**/*.spec.ts", { cwd: place.directory, absolute: true })).length),
})
await host.close()

row("grep", `${figure(result.grep)} ms`, `${figure(result.grep / result.ripgrep)}x the time of rg (at most 1)`)
row(
  "glob",
  `${figure(result.glob)} ms`,
  `${figure(result.glob / result.tinyglobby)}x the time of tinyglobby (at most 0.5)`,
)
