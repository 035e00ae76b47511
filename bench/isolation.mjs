// What `isolate` costs: five hooks beside one bare message, a start beside an empty runtime's, and each host's memory.
import { execFileSync, fork } from "node:child_process"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { createHost } from "opencode-plugin-host"
import { figure, layOut, median, race, row, times } from "./measure.mjs"

const HOOK = "tool.execute.before"
const BATCH = 1000
const HOSTS = 10

const plugin = (index) => `export const P = async (): Promise<object> => ({
  "${HOOK}": async (input, output) => { output.args.seen = output.args.seen + ${index + 1} },
  "pid${index}": async (_, output) => { output.pid = process.pid },
})`
const main = (isolate) => `import { createHost } from ${JSON.stringify(import.meta.resolve("opencode-plugin-host"))}
  const host = await createHost({ isolate: ${isolate} })
  if (host.plugins.filter(({ status }) => status === "loaded").length !== 5) process.exit(1)`
const place = layOut({
  ...Object.fromEntries(times(5, (index) => [`.opencode/plugins/p${index}.ts`, plugin(index)])),
  "echo.mjs": `process.on("message", (message) => process.send(message))`,
  "empty.mjs": "",
  "plain.mjs": main(false),
  "isolated.mjs": main(true),
})
const open = () => createHost({ ...place, isolate: true, watch: false, timeouts: { hook: 30_000 } })

const host = await open()
const echo = fork(join(place.directory, "echo.mjs"))
let onEcho
echo.on("message", () => onEcho())
const input = { tool: "read", sessionID: "ses_0123456789", callID: "call_0123456789" }
const output = () => ({ args: { filePath: "src/index.ts", seen: 0 } })
const repeated = (call) => async () => {
  for (let count = 0; count < BATCH; count++) await call()
}
const calls = await race({
  bare: repeated(
    () =>
      new Promise((resolve) => {
        onEcho = resolve
        echo.send({ input, output: output() })
      }),
  ),
  hooks: repeated(() => host.trigger(HOOK, input, output())),
  none: repeated(() => host.trigger("shell.env", input, output())),
})
echo.kill()
await host.close()
const microseconds = (milliseconds) => `${figure((milliseconds / BATCH) * 1000)} µs`
row("five isolated hooks", microseconds(calls.hooks), `${figure(calls.hooks / calls.bare)}x one bare message`)
row("no isolated subscriber", microseconds(calls.none), `${figure(calls.none / calls.bare)}x one bare message`)

const start = (script) => () =>
  execFileSync(process.execPath, [script], { cwd: place.directory, env: place.env, stdio: "inherit" })
const starts = await race({ empty: start("empty.mjs"), plain: start("plain.mjs"), isolated: start("isolated.mjs") })
const added = starts.isolated - starts.plain
row("isolated start", `adds ${figure(added)} ms`, `${figure(added / starts.empty)}x an empty runtime's start`)

if (process.platform === "linux") {
  const hosts = []
  while (hosts.length < HOSTS) hosts.push(await open())
  const pids = await Promise.all(hosts.map(async (each) => (await each.trigger("pid0", {}, {})).pid))
  const rollups = pids.map((pid) => readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))
  const mebibytes = (field) => figure(median(rollups.map((text) => text.match(`\n${field}: +(\\d+)`)[1] / 1024)))
  row(
    `child of each of ${HOSTS} hosts`,
    `${mebibytes("Rss")} MiB resident`,
    `${mebibytes("Private_Dirty")} MiB its own`,
  )
  await Promise.all(hosts.map((each) => each.close()))
}
