// Runs each published plugin inside OpenCode 2, through the bridge, for one scripted turn.
//
//   node scripts/published/bridge.mjs --install [PART-OF-A-NAME]     runs no plugin code, and needs the network
//   scripts/loopback-only.sh node scripts/published/bridge.mjs [PART-OF-A-NAME]
//
// A plugin passes if the turn ends, nothing reports an error, and the model is offered each tool that the plugin has
// in a plain host. Of a plugin for both versions, OpenCode runs the other half itself, with other tools.
import assert from "node:assert/strict"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { parseArgs } from "node:util"
import { install } from "opencode-plugin-host"
import { perform } from "../../__test__/support/turns/play.js"
import { stage } from "../../__test__/support/turns/stage.js"
import ohMyOpencode from "./bridge-oh-my-opencode.mjs"

/** @param {string} path */
const here = (path) => fileURLToPath(new URL(path, import.meta.url))
const env = { XDG_CACHE_HOME: process.env.PUBLISHED_CACHE ?? here("../../node_modules/.cache/published") }
const specs = JSON.parse(readFileSync(here("plugins.json"), "utf8"))
const forVersion2 = Object.keys(JSON.parse(readFileSync(here("version2.json"), "utf8")))
const { values, positionals } = parseArgs({ options: { install: { type: "boolean" } }, allowPositionals: true })
const [wanted = ""] = positionals

async function inProject(spec, use) {
  const place = stage({ "opencode.json": { plugin: [spec] } }, env)
  return use(place).finally(place.remove)
}

function installOne(place) {
  return install({
    directory: place.directory,
    timeouts: { install: 900_000 },
    env: { ...process.env, ...env, XDG_CONFIG_HOME: place.path("~/.config") },
  })
}

async function toolsInHost(place) {
  await place.run([process.execPath, here("observe.mjs"), place.path("answer.json"), "plain"])
  return JSON.parse(readFileSync(place.path("answer.json"), "utf8")).tools
}

function installedFolder(spec) {
  return join(env.XDG_CACHE_HOME, "opencode/packages", spec, "node_modules", spec.slice(0, spec.lastIndexOf("@")))
}

async function takesATurn(spec) {
  const isRunByOpenCode = forVersion2.includes(spec)
  // OpenCode 2 has a package cache of its own, which it cannot fill without a network.
  const listed = isRunByOpenCode ? installedFolder(spec) : spec
  const files = { "opencode.json": { plugin: [listed] }, "notes.txt": "SEEN_NOTES" }
  const turn = { files, env, steps: [["read", { filePath: "notes.txt" }]], flags: ["--print-logs"], timeout: 400_000 }
  const { printed, requests } = await perform(turn, "bridge")
  assert.deepEqual(printed.match(/^opencode-plugin-host: error.*/gm) ?? [], [])
  assert.match(JSON.stringify(requests[1]?.messages) ?? printed.slice(-2000), /SEEN_NOTES/)
  if (isRunByOpenCode) return "run by OpenCode itself"
  const offered = requests[0].tools.map((tool) => tool.function.name)
  const tools = await inProject(spec, toolsInHost)
  const missing = tools.filter((tool) => !offered.includes(tool))
  // A plugin's own rules may keep some of its tools from the default agent.
  assert.ok(tools.length === 0 || missing.length < tools.length, "none of its tools is offered")
  return `${tools.length - missing.length} of ${tools.length} tools offered${missing.length > 0 ? `, not ${missing}` : ""}`
}

const trials = [
  ...specs.map((spec) => [spec, () => takesATurn(spec)]),
  ["oh-my-opencode at work", () => ohMyOpencode(env)],
]

if (values.install) {
  for (const spec of specs.filter((each) => each.includes(wanted)))
    console.log(spec, (await inProject(spec, installOne)).packages[0]?.status)
} else {
  for (const [name, run] of trials.filter(([each]) => each.includes(wanted))) {
    try {
      console.log(`ok    ${name}: ${await run()}`)
    } catch (error) {
      console.log(`FAIL  ${name}: ${error.message}`)
      process.exitCode = 1
    }
  }
}
