// Plays each case to its plugin, and says whether the plugin did its job.
//
//   scripts/loopback-only.sh node scripts/published/turns/main.mjs CHECKOUTS WHERE [NAME]
//
// CHECKOUTS holds each plugin's repository, with its dependencies in reach. WHERE is "host", or "opencode1" or
// "opencode2" for the plugins of that version.
// With VERBOSE=1, it also prints each tool's result.
import { readFileSync, writeFileSync } from "node:fs"
import { delimiter, join, resolve } from "node:path"
import { tempFolder } from "../../../__test__/support/temp-project.js"
import { perform } from "../../../__test__/support/turns/play.js"
import { requireLoopbackOnly } from "../../../__test__/support/turns/stage.js"
import cases, { standIns } from "./cases.mjs"

const [checkouts, where, wanted] = process.argv.slice(2)
requireLoopbackOnly()

const programs = tempFolder()
for (const [name, script] of Object.entries(standIns))
  writeFileSync(join(programs, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
const env = { PATH: programs + delimiter + process.env.PATH, STANDARD_TOOLS: "1" }

/** Given the file itself, OpenCode would load the unbuilt `main` that its package.json names. */
function reexport(file) {
  const hasDefault = /^export (default|\{[^}]*\bdefault\b)/m.test(readFileSync(file, "utf8"))
  const from = JSON.stringify(file)
  return `export * from ${from}\n${hasDefault ? `export { default } from ${from}\n` : ""}`
}

for (const [name, { entry, version = 1, sees, hides, ...turn }] of Object.entries(cases)) {
  if (wanted && name !== wanted) continue
  if (where.startsWith("opencode") && where !== `opencode${version}`) continue
  const files = { ...turn.files, ".opencode/plugins/subject.ts": reexport(resolve(checkouts, entry)) }
  const { conversations, printed, trace } = await perform({ ...turn, files, env, timeout: 90_000 }, where)
  const seen = JSON.stringify([conversations, trace])
  const faults = sees.filter((pattern) => !pattern.test(seen)).map((pattern) => `lacks ${pattern}`)
  if (hides?.test(seen)) faults.push(`shows ${hides}`)
  console.log(faults.length > 0 ? `FAIL  ${name}: ${faults.join(", ")}` : `ok    ${name}`)
  if (faults.length > 0) process.exitCode = 1
  if (faults.length === 0 && !process.env.VERBOSE) continue
  const results = Object.values(conversations).flatMap((requests) => requests.at(-1)?.messages ?? [])
  for (const { role, content } of results)
    if (role !== "system") console.log(`  ${role}: ${JSON.stringify(content)?.slice(0, 240)}`)
  console.log(`  trace: ${trace.join(" ")}\n  printed: ${printed.slice(-500)}`)
}
