// Where each supported runtime's binary is. Off Linux x64, the Node that runs this stands in for both Nodes.
import { existsSync } from "node:fs"
import { fileURLToPath } from "node:url"

const installed = (path) => fileURLToPath(new URL(`node_modules/${path}`, import.meta.url))

export const bun = installed("bun/bin/bun.exe")

/** @type {Record<string, string>} */
export const nodes = existsSync(installed("node24"))
  ? { node20: installed("node20/bin/node"), node24: installed("node24/bin/node") }
  : { node: process.execPath }

/** @type {Record<string, string>} */
export const runtimes = { ...nodes, bun }

/** The runtime on which every suite runs. */
export const mainRuntime = Object.keys(nodes).at(-1)

/** Folders for a PATH on which `npm` is version 12, which refuses git and tarball addresses by default. */
export const npm12 = [installed("node24/bin"), installed(".bin")]
