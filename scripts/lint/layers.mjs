// A folder of js/ imports only from itself and from the layers below it. docs/architecture.md says what each holds.
import { dirname, relative, resolve, sep } from "node:path"

/** From the bottom up. Folders in one layer do not import one another. */
const LAYERS = [
  ["lib"],
  ["diagnostics", "bun-compat"],
  ["native"],
  ["formats"],
  ["hooks", "loader", "storage"],
  ["watch", "sessions", "permissions", "providers"],
  ["commands"],
  ["dialects"],
  ["audit"],
  ["plugins"],
  ["isolation", "tools", "requests", "api-server"],
  ["mcp", "turn"],
  ["host"],
  ["standard-tools", "testing"],
  ["integrations"],
  ["cli"],
]

/** Folders that only the named one may import. */
const PRIVATE_TO = new Map([["bun-compat", "loader"]])

const root = resolve(import.meta.dirname, "../../js")

/** @param {string} path */
const folderOf = (path) => relative(root, path).split(sep)[0] ?? ""

/** @param {string} folder */
const layerOf = (folder) => LAYERS.findIndex((layer) => layer.includes(folder))

/**
 * Why `file` may not import `specifier`, or nothing if it may.
 *
 * @param {string} file
 * @param {string} specifier
 */
export function layerViolation(file, specifier) {
  if (!specifier.startsWith(".")) return undefined
  const from = folderOf(file)
  const to = folderOf(resolve(dirname(file), specifier))
  if (from === to || from === ".." || to === "..") return undefined
  const unlisted = [from, to].find((folder) => layerOf(folder) < 0)
  if (unlisted) return `js/${unlisted}/ is in no layer. Add it to scripts/lint/layers.mjs.`
  if (layerOf(to) >= layerOf(from)) return `js/${from}/ may not import js/${to}/, which is not in a lower layer.`
  const owner = PRIVATE_TO.get(to)
  return owner && owner !== from ? `Only js/${owner}/ may import js/${to}/.` : undefined
}
