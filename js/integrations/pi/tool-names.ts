// Translates the names and arguments of pi's tools to OpenCode's, and back.
import type { Args } from "./api.ts"

interface Translation {
  name: string
  /** Maps pi's argument names to OpenCode's. */
  keys?: Record<string, string>
}

const TRANSLATIONS = new Map<string, Translation>([
  ["read", { name: "read", keys: { path: "filePath" } }],
  ["write", { name: "write", keys: { path: "filePath" } }],
  ["edit", { name: "edit", keys: { path: "filePath" } }],
  ["grep", { name: "grep", keys: { glob: "include" } }],
  ["find", { name: "glob" }],
  ["ls", { name: "list" }],
  ["bash", { name: "bash" }],
  ["powershell", { name: "bash" }],
])

const EDIT_KEYS = { oldText: "oldString", newText: "newString" }

export function openCodeName(tool: string): string {
  return TRANSLATIONS.get(tool)?.name ?? tool.replace(/^mcp__(.+?)__/, "$1_")
}

/** An `edit` with several replacements keeps them in `edits`. */
export function toOpenCodeArgs(tool: string, originalArgs: Args): Args {
  const args = renameKeys(originalArgs, TRANSLATIONS.get(tool)?.keys)
  if (openCodeName(tool) === "bash" && typeof args.timeout === "number") args.timeout *= 1000
  if (tool !== "edit" || !Array.isArray(args.edits)) return args
  const edits = args.edits.map((edit: Args) => renameKeys(edit, EDIT_KEYS))
  const { filePath } = args
  return edits.length === 1 ? { ...edits[0], filePath } : { filePath, edits }
}

export function toPiArgs(tool: string, originalArgs: Args): Args {
  const args = renameKeys(originalArgs, invert(TRANSLATIONS.get(tool)?.keys))
  if (openCodeName(tool) === "bash" && typeof args.timeout === "number") args.timeout /= 1000
  if (tool !== "edit") return args
  const { path, edits, oldString, newString } = args
  const singleEdit: Args[] | undefined = oldString === undefined ? undefined : [{ oldString, newString }]
  const replacements = singleEdit ?? (Array.isArray(edits) ? edits : undefined)
  return replacements ? { path, edits: replacements.map((edit) => renameKeys(edit, invert(EDIT_KEYS))) } : args
}

/** A renamed argument wins, so that a model cannot show a guard one path and give the tool another. */
function renameKeys(args: Args, keys: Record<string, string> = {}): Args {
  const result = { ...args }
  for (const [from, to] of Object.entries(keys)) {
    if (!(from in result)) continue
    result[to] = result[from]
    delete result[from]
  }
  return result
}

function invert(keys: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(keys).map(([from, to]) => [to, from]))
}
