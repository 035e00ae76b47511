// Runs the named benchmarks, or all of them, on each runtime.
import { spawnSync } from "node:child_process"
import { fileURLToPath } from "node:url"
import { runtimes } from "../runtimes/index.mjs"

const ON_EACH_RUNTIME =
  "dispatch start start-published discovery permission growth kit storage loop history isolation search claude-code".split(
    " ",
  )
const ONCE = ["watcher", "bridge", "pi"]
/** These run OpenCode, pi, or other people's plugins. */
const NEEDS_LOOPBACK_ONLY = ["start", "start-published", "bridge", "pi"]

const here = (path) => fileURLToPath(new URL(path, import.meta.url))
const asked = process.argv.slice(2)

function run(program, ...args) {
  if (spawnSync(program, args, { stdio: "inherit" }).status !== 0) process.exitCode = 1
}

for (const name of asked.length > 0 ? asked : [...ON_EACH_RUNTIME, ...ONCE]) {
  const script = here(`${name}.mjs`)
  const wrapper = NEEDS_LOOPBACK_ONLY.includes(name) ? [here("../scripts/loopback-only.sh")] : []
  if (name === "start-published") run(process.execPath, script, "--install")
  for (const binary of ONCE.includes(name) ? [runtimes.node24 ?? process.execPath] : Object.values(runtimes))
    run(...wrapper, binary, script)
}
