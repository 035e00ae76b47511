// A whole `pi -p` run with no OpenCode files, with and without the extension. The floor is an extension that does
// nothing, for which pi still loads its compiler. Needs `scripts/loopback-only.sh`.
import { piProject } from "../__test__/pi/program.js"
import { checkout } from "../__test__/support/temp-project.js"
import { figure, race, row } from "./measure.mjs"

const bare = await piProject({ packages: [], replies: Array(100).fill("done") })
const extended = await piProject({ packages: [checkout], replies: Array(100).fill("done") })
const empty = await piProject({
  packages: [],
  files: { "~/.pi/agent/extensions/empty.ts": "export default () => {}" },
  replies: Array(100).fill("done"),
})

const running = (project) => async () => {
  const printed = await project.pi("-p", "go")
  if (printed !== "done\n") throw new Error(printed)
}

if (!(await extended.pi("-p", "/opencode")).includes("No OpenCode files"))
  throw new Error("The extension does not load, or is not idle.")

const times = await race({ bare: running(bare), extended: running(extended), empty: running(empty) }, { warmUp: 1 })
const ratio = figure(times.extended / times.bare)
row(
  "pi's run, idle extension",
  `${figure(times.extended)} ms`,
  `${ratio}x without it (target 1.05)`,
  `${figure(times.extended / times.empty)}x an empty extension`,
)
for (const project of [bare, extended, empty]) project.remove()
