// The command that starts the pi which `npm ci --prefix programs/pi` installs. It needs a newer Node than this package.
import { fileURLToPath } from "node:url"
import { runtimes } from "../../runtimes/index.mjs"

const cli = new URL("node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js", import.meta.url)

export const pi = [runtimes.node24 ?? process.execPath, fileURLToPath(cli)]
