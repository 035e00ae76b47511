// Reads files that are not code, which Bun imports by their extension or a `type` attribute.
import { readFileSync } from "node:fs"
import { extname } from "node:path"
import { unsupported } from "../../bun-compat/unsupported.ts"
import { addon } from "../../native/addon.ts"
import { readSource } from "./compile.ts"

const TYPES = new Map([
  [".json", "json"],
  [".jsonc", "jsonc"],
  [".txt", "text"],
  [".text", "text"],
  // Bun converts these, and the path that other files give would be a wrong answer.
  [".md", "markdown"],
  [".html", "html"],
  [".json5", "json5"],
  [".toml", "toml"],
  [".yaml", "yaml"],
  [".yml", "yaml"],
])

/** Returns `undefined` for code. */
export function assetType(file: string): string | undefined {
  const extension = extname(file)
  if (/^$|^\.(?:[cm]?[jt]s|[jt]sx|node)$/.test(extension)) return undefined
  return /[\\/][jt]sconfig\.json$/.test(file) ? "jsonc" : (TYPES.get(extension) ?? "file")
}

export function readAsset(file: string, type: string): unknown {
  if (type === "file") return file
  if (type === "text") return readFileSync(file, "utf8")
  if (type !== "json" && type !== "jsonc") throw unsupported(`Importing ${file} as ${type}`)
  const text = readSource(file)
  try {
    return type === "json" ? JSON.parse(text) : addon().parseJsonc(file, text)
  } catch (cause) {
    throw Object.assign(new SyntaxError((cause as Error).message), { position: { file } })
  }
}
