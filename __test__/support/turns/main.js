// Records turns, or plays them and compares:
//
//   scripts/loopback-only.sh node __test__/support/turns/main.js VERSION WHERE [PART-OF-A-NAME]
//
// VERSION is that of the cases, 1 or 2. WHERE is "record", in their own OpenCode, or a place that `play` knows.
import { writeFileSync } from "node:fs"
import { isDeepStrictEqual } from "node:util"
import { play } from "./play.js"
import { loadRecordings } from "./recordings.js"

const [version, where, wanted = ""] = process.argv.slice(2)
const { file, cases, recorded } = await loadRecordings(version)

for (const [name, turn] of Object.entries(cases).filter(([each]) => each.includes(wanted))) {
  if (turn.only && ["host", "bridge"].includes(where) && !turn.only.includes(where)) continue
  try {
    const seen = await play(turn, where === "record" ? `opencode${version}` : where)
    if (where === "record") recorded[name] = seen
    if (!isDeepStrictEqual(seen, recorded[name]))
      throw new Error(`recorded ${JSON.stringify(recorded[name])}\nseen     ${JSON.stringify(seen)}`)
    console.log(`ok    ${name}`)
  } catch (error) {
    console.log(`FAIL  ${name}\n${error.message}`)
    process.exitCode = 1
  }
}

if (where === "record") {
  const inOrder = Object.fromEntries(Object.keys(cases).map((name) => [name, recorded[name]]))
  writeFileSync(file, `${JSON.stringify(inOrder, null, 2)}\n`)
}
