// From process start to 20 loaded TypeScript plugins, warm, beside a script that only imports them precompiled, and
// beside both OpenCodes. Needs `scripts/loopback-only.sh`.
import { symlinkSync } from "node:fs"
import { join } from "node:path"
import { checkout } from "../__test__/support/temp-project.js"
import { requireLoopbackOnly } from "../__test__/support/turns/stage.js"
import { opencode1, opencode2 } from "../programs/index.mjs"
import { entry, launcher, withSdk } from "./launch.mjs"
import { figure, layOut, race, row, times } from "./measure.mjs"

function plugin(index, { typed, withTool }) {
  const tool = withTool
    ? `tool: { t${index}: tool({ description: "d", args: { a: tool.schema.string() }, execute: async () => "" }) },`
    : ""
  return [
    typed && `import type { Plugin } from "@opencode-ai/plugin"`,
    withTool && `import { tool } from "@opencode-ai/plugin"`,
    `export const P${typed ? ": Plugin" : ""} = async ({ client, $ }) => ({ ${tool} "shell.env": async (_, output) => { output.env.P = "${index}" } })`,
  ]
    .filter(Boolean)
    .join("\n")
}

const version2 = (index) => `import type { Plugin } from "@opencode/plugin"
  export default { id: "p${index}", async setup(context: Plugin.Context) {
    await context.agent.transform((agents) => agents.update("agent${index}", () => {})) } }`

const twenty = (name, source) => Object.fromEntries(times(20, (index) => [name(index), source(index)]))
const inFolder = (index) => `.opencode/plugins/p${index}.ts`
const compiled = (index) => `compiled/p${index}.mjs`
const main = `import { createHost } from ${entry}
  if ((await createHost()).plugins.filter(({ status }) => status === "loaded").length !== 20) process.exit(1)`
const node = (script, place) => launcher([process.execPath, script], place)

requireLoopbackOnly()
for (const withTool of [false, true]) {
  const files = {
    ...twenty(inFolder, (index) => plugin(index, { typed: true, withTool })),
    ...twenty(compiled, (index) => plugin(index, { withTool })),
    "compiled/main.mjs": `for (const { P } of await Promise.all(Array.from({ length: 20 }, (_, at) => import("./p" + at + ".mjs")))) await P({})`,
    "floor.mjs": `import { discover } from ${entry}; await discover(); await import("./compiled/main.mjs")`,
    "main.mjs": main,
  }
  const ours = layOut(files)
  symlinkSync(join(checkout, "node_modules"), join(ours.directory, "compiled/node_modules"))
  const host = node("main.mjs", ours)
  const peer = launcher([opencode1, "debug", "config"], withSdk(files), "p19.ts")
  const script = node("compiled/main.mjs", ours)
  const floor = node("floor.mjs", ours)
  const result = await race({ host: host.run, script: script.run, floor: floor.run, peer: peer.run }, { warmUp: 2 })
  row(
    withTool ? "start, plugins import `tool`" : "start, type imports only",
    `${figure(result.host)} ms`,
    `${figure(result.host - result.script)} ms over the script`,
    `${figure(result.host - result.floor)} ms over the floor`,
    `${figure(result.peer / result.host)}x as fast as OpenCode 1`,
    `${figure(host.peak() / peer.peak())} of its peak memory`,
  )
}

const files = { ...twenty(inFolder, version2), "main.mjs": main }
const peer = launcher([opencode2, "debug", "agents", "--standalone"], layOut(files), "agent19")
const result = await race({ host: node("main.mjs", layOut(files)).run, peer: peer.run }, { rounds: 11, warmUp: 2 })
row("start, version 2", `${figure(result.host)} ms`, `${figure(result.peer / result.host)}x as fast as OpenCode 2`)
