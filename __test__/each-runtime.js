// Runs the vitest suites once on each supported runtime. Arguments go to vitest.
import { spawnSync } from "node:child_process"
import { fileURLToPath } from "node:url"
import { runtimes } from "../runtimes/index.mjs"

const vitest = fileURLToPath(new URL("../node_modules/vitest/vitest.mjs", import.meta.url))

for (const [name, binary] of Object.entries(runtimes)) {
  console.log(`\n=== ${name} ===`)
  if (spawnSync(binary, [vitest, "run", ...process.argv.slice(2)], { stdio: "inherit" }).status !== 0)
    process.exitCode = 1
}
