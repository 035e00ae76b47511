// Converts a tool call between the host's names and Claude Code's.
import { resolve } from "node:path"
import { isRecord } from "../../lib/plain.ts"
import type { HostServices } from "../services.ts"

type Fields = Record<string, unknown>

export interface ClaudeCall {
  name: string
  input: Fields
}

const FILE_ARGUMENTS = {
  filePath: "file_path",
  oldString: "old_string",
  newString: "new_string",
  replaceAll: "replace_all",
}

/** By the host's name: Claude Code's name, and its names for the arguments that differ. */
const TOOLS = new Map<string, [name: string, renamed?: Record<string, string>]>([
  ["bash", ["Bash"]],
  ["edit", ["Edit", FILE_ARGUMENTS]],
  ["glob", ["Glob"]],
  ["grep", ["Grep", { include: "glob" }]],
  ["list", ["LS"]],
  ["question", ["AskUserQuestion"]],
  ["read", ["Read", FILE_ARGUMENTS]],
  ["skill", ["Skill", { name: "skill" }]],
  ["task", ["Agent"]],
  ["todowrite", ["TodoWrite"]],
  ["webfetch", ["WebFetch"]],
  ["websearch", ["WebSearch"]],
  ["write", ["Write", FILE_ARGUMENTS]],
])

/** Claude Code's names for the built-in tools, by the host's. */
export const CLAUDE_NAMES = new Map(Array.from(TOOLS, ([tool, [name]]) => [tool, name]))

/** Claude Code has no tool that makes several edits, so a guard of `Edit` and `Write` sees each as a call. */
export function toClaudeCalls(tool: string, rawArgs: unknown, services: HostServices): ClaudeCall[] {
  const args = isRecord(rawArgs) ? rawArgs : {}
  const { directory } = services.layout
  if (isBatch(tool)) {
    const edits = tool === "multiedit" ? editsOf(args) : changesIn(String(args.patchText ?? ""))
    if (edits.length > 0) return edits.flatMap(([name, edit]) => toClaudeCalls(name, edit, services))
  }
  const mapping = TOOLS.get(tool)
  if (!mapping) return [{ name: mcpName(tool, services) ?? tool, input: args }]
  const [name, renamed = {}] = mapping
  const input = renameKeys(args, renamed)
  // The embedding program's file tool may use version 2's name for its path.
  const path = renamed === FILE_ARGUMENTS ? (input.file_path ?? input.path) : undefined
  if (typeof path === "string") input.file_path = resolve(directory, path)
  if (tool === "edit") input.replace_all ??= false
  return [{ name, input }]
}

export function isBatch(tool: string): boolean {
  return ["multiedit", "patch", "apply_patch"].includes(tool)
}

export function toHostArgs(tool: string, input: Fields): Fields {
  const renamed = Object.entries(TOOLS.get(tool)?.[1] ?? {})
  return renameKeys(input, Object.fromEntries(renamed.map(([hostName, claudeName]) => [claudeName, hostName])))
}

function renameKeys(fields: Fields, names: Record<string, string>): Fields {
  const entries = Object.entries(fields)
  const isRenamed = ([key]: [string, unknown]) => Object.hasOwn(names, key)
  const renamed = Object.fromEntries(entries.filter(isRenamed).map(([key, value]) => [names[key], value]))
  // A model that also sends the other spelling must not decide what a guard sees.
  return {
    ...Object.fromEntries(entries.map(([key, value]) => [Object.hasOwn(names, key) ? names[key] : key, value])),
    ...renamed,
  }
}

function mcpName(tool: string, { view }: HostServices): string | undefined {
  const servers = Object.keys(view().config.mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_"))
  const [server] = servers.filter((name) => tool.startsWith(`${name}_`)).sort((a, b) => b.length - a.length)
  return server && `mcp__${server}__${tool.slice(server.length + 1)}`
}

function editsOf({ filePath, edits }: Fields): [string, Fields][] {
  return (Array.isArray(edits) ? edits : []).filter(isRecord).map((edit) => ["edit", { ...edit, filePath }])
}

/** One change for each file that a patch adds, updates, deletes or moves to. */
function changesIn(patch: string): [string, Fields][] {
  const sections = patch.split(/^(?=[ \t]*\*\*\* (?:Add|Update|Delete) File:)/m)
  return sections.flatMap((section) => {
    const lines = section.split(/\r?\n/)
    const textOf = (signs: RegExp) => lines.flatMap((line) => (signs.test(line) ? line.slice(1) : [])).join("\n")
    const headers = section.matchAll(/^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to):(.*)$/gm)
    return Array.from(headers, ([, kind, path = ""]): [string, Fields] => {
      const filePath = path.trim()
      if (kind === "Add File" || kind === "Move to") return ["write", { filePath, content: textOf(/^\+/) }]
      return ["edit", { filePath, oldString: textOf(/^[ -]/), newString: textOf(/^[ +]/) }]
    })
  })
}
