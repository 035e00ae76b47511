// Works out which files pi's tools really touch, so that guards and rules check those files.
import { existsSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { join, resolve } from "node:path"
import { fileURLToPath } from "node:url"

export const FILE_TOOLS = ["read", "write", "edit", "grep", "find", "ls"]

const UNICODE_SPACES = /[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g

/** Returns the path that pi will open. pi expands `~` and file URLs, and tries other spellings of a missing file. */
export function resolveToolPath(tool: string, requestedPath: string, cwd: string): string {
  let path = requestedPath
  if (path.startsWith("file://")) path = fileURLToPath(path)
  else if (/^~($|\/)/.test(path) || (process.platform === "win32" && path.startsWith("~\\")))
    path = join(homedir(), path.slice(1))
  if (tool === "write") return path
  const spellings = [path, path.replace(UNICODE_SPACES, " ")].flatMap((variant) => [
    variant,
    variant.replace(/ (AM|PM)\./gi, "\u202F$1."),
    variant.normalize("NFD"),
    variant.replaceAll("'", "\u2019"),
    variant.normalize("NFD").replaceAll("'", "\u2019"),
  ])
  return spellings.find((spelling) => existsSync(resolve(cwd, spelling))) ?? path
}

/**
 * Rewrites the lines of pi's grep, `file:1: match` and `file-2- context`, in OpenCode's format. The host needs that
 * format to take out the files that the rules protect.
 */
export function toOpenCodeMatches(output: string, searchPath: string): string {
  const isFile = statSync(searchPath, { throwIfNoEntry: false })?.isFile()
  const files = new Map<string, string[]>()
  const notes: string[] = []
  let count = 0
  for (const line of output.split("\n")) {
    // Part of a file's name may look like `:1: `, so the right match is the one that follows an existing path.
    const pathBefore = (index: number) => (isFile ? searchPath : resolve(searchPath, line.slice(0, index)))
    const lineNumberMatches = [...line.matchAll(/([:-])(\d+)\1( |$)/g)]
    const lineNumberMatch = lineNumberMatches.find(({ index }) => existsSync(pathBefore(index)))
    if (lineNumberMatch) {
      const file = pathBefore(lineNumberMatch.index)
      files.set(file, [
        ...(files.get(file) ?? []),
        `  Line ${lineNumberMatch[2]}: ${line.slice(lineNumberMatch.index + lineNumberMatch[0].length)}`,
      ])
      count++
    } else if (lineNumberMatches.length === 0 && /^\[.*\]$/.test(line))
      notes.push(`(Results are incomplete: ${line.slice(1, -1)})`)
  }
  if (count === 0) return "No files found"
  const fileSections = [...files].map(([file, lines]) => [`${file}:`, ...lines].join("\n"))
  return `Found ${count} matches\n${[...fileSections, ...notes].join("\n\n")}`
}
