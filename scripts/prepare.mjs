// Builds dist/ quietly, unless it is up to date. It is npm's `prepare`, for a pack or an install from source.
// Plain JavaScript, because it runs on whichever Node the installing user has.
import { spawnSync } from "node:child_process"
import { existsSync, readdirSync, statSync } from "node:fs"
import { join } from "node:path"

/** When the newest file among these paths, or under them, was written. */
function written(...paths) {
  const times = paths.filter(existsSync).map((path) => {
    const stats = statSync(path)
    return stats.isDirectory() ? written(...readdirSync(path).map((name) => join(path, name))) : stats.mtimeMs
  })
  return Math.max(0, ...times)
}

function isUpToDate() {
  const addons = existsSync("dist") ? readdirSync("dist").filter((name) => name.endsWith(".node")) : []
  return (
    written(...addons.map((name) => join("dist", name))) > written("src", "build.rs", "Cargo.toml", "Cargo.lock") &&
    written("dist/index.js") > written("js", "package.json", "rolldown.config.ts")
  )
}

function fail(message) {
  console.error(`opencode-plugin-host: ${message}\nhelp: the package on npm is prebuilt, and needs no build.`)
  process.exit(1)
}

// The checkout's own `npm ci` only fetches its tools. A git install begins with one too, and builds when it packs.
const { npm_command: command, npm_config_local_prefix: project } = process.env
const fetchesTools = ["ci", "install"].includes(command) && project === process.cwd()

if (!fetchesTools && !isUpToDate()) {
  if (spawnSync("cargo", ["--version"]).status !== 0)
    fail("a build from source needs Rust and a C compiler, and `cargo` is not on the path.")
  if (!existsSync("node_modules/@napi-rs/cli"))
    fail("a build from source needs the development dependencies: run `npm ci` in the checkout.")
  // Standard output belongs to the caller: `npm pack` prints the tarball's name there.
  if (process.stderr.isTTY) console.error("Building. The first time takes a few minutes.")
  const { status, stdout, stderr } = spawnSync("npm run build", { shell: true, encoding: "utf8", maxBuffer: Infinity })
  if (status !== 0) fail(`the build failed.\n${stdout}${stderr}`)
}
