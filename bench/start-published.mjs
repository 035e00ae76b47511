// From process start to a loaded oh-my-opencode, warm, beside OpenCode 1. Needs `scripts/loopback-only.sh`, after a run
// with `--install`, which needs the network and runs no plugin code.
import { fileURLToPath, pathToFileURL } from "node:url"
import { discover, install } from "opencode-plugin-host"
import { requireLoopbackOnly } from "../__test__/support/turns/stage.js"
import { opencode1 } from "../programs/index.mjs"
import { entry, launcher, withSdk } from "./launch.mjs"
import { figure, layOut, race, row } from "./measure.mjs"

const XDG_CACHE_HOME = fileURLToPath(new URL("../node_modules/.cache/published", import.meta.url))
const listing = (spec) => ({ "opencode.json": JSON.stringify({ plugin: [spec] }) })

const ours = layOut({
  ...listing("oh-my-opencode@4.19.4"),
  "main.mjs": `import { createHost } from ${entry}
    console.log(JSON.stringify((await createHost({ offline: true })).config)); process.exit()`,
  "floor.mjs": `await import(process.argv[2]); process.exit()`,
})
Object.assign(ours.env, { XDG_CACHE_HOME })

if (process.argv.includes("--install")) {
  const env = { ...process.env, XDG_CACHE_HOME, XDG_CONFIG_HOME: ours.env.HOME }
  await install({ directory: ours.directory, env })
} else {
  requireLoopbackOnly()
  // By its path, which spares OpenCode the check of its install.
  const file = pathToFileURL((await discover(ours)).plugins[0].entry).href
  const contenders = {
    host: launcher([process.execPath, "main.mjs"], ours, "Sisyphus").run,
    floor: launcher([process.execPath, "floor.mjs", file], ours).run,
    peer: launcher([opencode1, "debug", "config"], withSdk(listing(file)), "Sisyphus").run,
  }
  const { host, floor, peer } = await race(contenders, { rounds: 11, warmUp: 2 })
  const cells = [`${figure(peer / host)}x as fast as OpenCode 1`, `only importing it ${figure(floor)} ms`]
  row("start, oh-my-opencode", `${figure(host)} ms`, ...cells)
}
