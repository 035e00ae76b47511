// What four times the work costs in time and memory. Each size runs in a fresh process.
import { execFileSync } from "node:child_process"
import { fileURLToPath } from "node:url"
import { createHost } from "opencode-plugin-host"
import { figure, layOut, median, row, times } from "./measure.mjs"

const open = (options, files = {}) => createHost({ ...layOut(files), watch: false, ...options })

/** Each has its smaller size, and sets up the work to be measured. */
const WORK = {
  "turns in a session": [
    1000,
    async (count) => {
      const host = await open()
      return async () => {
        for (let turn = 0; turn < count; turn++) await host.sessions.prompt("s", "a question", () => "an answer")
      }
    },
  ],
  "waiting calls, each approved": [
    1000,
    async (count) => {
      const permission = ({ name }) => ({ permission: "act", patterns: [name] })
      const tools = { act: { description: "", args: {}, permission, execute: () => "" } }
      const replies = []
      const onPermission = () =>
        new Promise((reply) => replies.push(reply) === count && replies.forEach((each) => each("always")))
      const host = await open({ tools, onPermission }, { "opencode.json": '{ "permission": { "act": "ask" } }' })
      return () => Promise.all(times(count, (at) => host.callTool("act", { name: `n${at}` }, { sessionID: "s" })))
    },
  ],
  "plugins with a config hook": [
    200,
    async (count) => {
      const entries = times(count * 10, (at) => [`c${at}`, { template: "text ".repeat(20) }])
      const place = layOut({ "opencode.json": JSON.stringify({ command: Object.fromEntries(entries) }) })
      const plugins = times(count, (at) => () => ({ config: ({ command }) => (command[`p${at}`] = { template: "t" }) }))
      return () => createHost({ ...place, watch: false, plugins })
    },
  ],
}

const [name, size] = process.argv.slice(2)
if (name) {
  const work = await WORK[name][1](Number(size))
  const before = process.memoryUsage.rss()
  const started = performance.now()
  await work()
  const time = performance.now() - started
  console.log(JSON.stringify({ time, memory: (process.resourceUsage().maxRSS * 1024 - before) / 2 ** 20 }))
} else {
  for (const [work, [count]] of Object.entries(WORK)) {
    const run = (each) => JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), work, `${each}`]))
    const runs = times(5, () => [run(count), run(4 * count)])
    const cell = (key, unit) => {
      const [small, large] = [0, 1].map((at) => median(runs.map((pair) => pair[at][key])))
      return `${figure(small)} ${unit}, four times ${figure(large / small)}x`
    }
    row(`${count} ${work}`, cell("time", "ms"), cell("memory", "MiB"))
  }
}
