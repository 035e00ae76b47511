// Runs the vitest suites: all of them on the main runtime, and on the others those that depend on the runtime.
//
//   node __test__/run.js [--quick | --main-runtime | --every-runtime] [arguments for vitest]
import { spawnSync } from "node:child_process"
import { fileURLToPath } from "node:url"
import { mainRuntime, runtimes } from "../runtimes/index.mjs"
import { EVERY_RUNTIME, QUICK } from "./folders.js"

const vitest = fileURLToPath(new URL("../node_modules/vitest/vitest.mjs", import.meta.url))
const args = process.argv.slice(2)
const mode = ["--quick", "--main-runtime", "--every-runtime"].includes(args[0]) ? args.shift() : undefined

/** With no folders, it runs them all. */
function run(name, binary, folders = [], flags = []) {
  console.log(`\n=== ${name} ===`)
  const env = { ...process.env, TEST_FOLDERS: folders.join(",") }
  const { status } = spawnSync(binary, [vitest, "run", ...flags, ...args], { stdio: "inherit", env })
  if (status !== 0) process.exitCode = 1
}

if (mode === "--quick") {
  run(`node ${process.version}`, process.execPath, QUICK)
} else if (mode === "--main-runtime") {
  run(mainRuntime, runtimes[mainRuntime])
} else {
  for (const [name, binary] of Object.entries(runtimes)) {
    if (mode === "--every-runtime" || name === mainRuntime) run(name, binary)
    else run(name, binary, EVERY_RUNTIME, ["--project=plain"])
  }
}
