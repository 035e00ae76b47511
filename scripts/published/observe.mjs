// Loads the working directory's one plugin, and writes down what it registered or what a scenario gave.
import { writeFileSync } from "node:fs"
import { createHost } from "opencode-plugin-host"

const [answerFile, mode, scenarioFile] = process.argv.slice(2)
const scenario = scenarioFile ? (await import(scenarioFile)).default : undefined
const host = await createHost({ offline: true, watch: false, isolate: mode === "isolated", ...scenario?.options })

const [{ status, reason, hooks, tools }] = host.plugins
if (status !== "loaded") throw new Error(`${status}: ${reason}`)
/** Some plugins catch uncaught exceptions and keep the process alive, which would hide the failure. */
function exitWith(error) {
  console.error(error)
  process.exit(1)
}
const answer = scenario
  ? await Promise.resolve(scenario.run(host, { directory: process.cwd() })).catch(exitWith)
  : { hooks: hooks.toSorted(), tools: tools.toSorted() }
writeFileSync(answerFile, JSON.stringify(answer ?? null))

await host.close()
// Some plugins leave timers and servers running.
process.exit(0)
