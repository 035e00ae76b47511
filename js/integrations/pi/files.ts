// Makes plain which files pi's tools touch, so that guards and rules judge those files.
import { existsSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { join, resolve } from "node:path"
import { fileURLToPath } from "node:url"

export const FILE_TOOLS = ["read", "write", "edit", "grep", "find", "ls"]

const UNICODE_SPACES = /[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g

/** pi expands `~` and file URLs, and tries other spellings of a file that is missing. */
export function plainPath(tool: string, given: string, cwd: string): string {
  let path = given
  if (path.startsWith("file://")) path = fileURLToPath(path)
  else if (/^~($|\/)/.test(path) || (process.platform === "win32" && path.startsWith("~\\")))
    path = join(homedir(), path.slice(1))
  if (tool === "write") return path
  const spellings = [path, path.replace(UNICODE_SPACES, " ")].flatMap((each) => [
    each,
    each.replace(/ (AM|PM)\./gi, "\u202F$1."),
    each.normalize("NFD"),
    each.replaceAll("'", "\u2019"),
    each.normalize("NFD").replaceAll("'", "\u2019"),
  ])
  return spellings.find((spelling) => existsSync(resolve(cwd, spelling))) ?? path
}

/**
 * Rewrites the lines of pi's grep, `file:1: match` and `file-2- context`, in OpenCode's format. The host needs that
 * format to take out the files that the rules protect.
 */
export function toOpenCodeMatches(output: string, searched: string): string {
  const isFile = statSync(searched, { throwIfNoEntry: false })?.isFile()
  const files = new Map<string, string[]>()
  const notes: string[] = []
  let count = 0
  for (const line of output.split("\n")) {
    // A file's name may look like a line number, so the name has to exist.
    const pathBefore = (index: number) => (isFile ? searched : resolve(searched, line.slice(0, index)))
    const marks = [...line.matchAll(/([:-])(\d+)\1( |$)/g)]
    const mark = marks.find(({ index }) => existsSync(pathBefore(index)))
    if (mark) {
      const file = pathBefore(mark.index)
      files.set(file, [...(files.get(file) ?? []), `  Line ${mark[2]}: ${line.slice(mark.index + mark[0].length)}`])
      count++
    } else if (marks.length === 0 && /^\[.*\]$/.test(line)) notes.push(`(Results are incomplete: ${line.slice(1, -1)})`)
  }
  if (count === 0) return "No files found"
  const listed = [...files].map(([file, lines]) => [`${file}:`, ...lines].join("\n"))
  return `Found ${count} matches\n${[...listed, ...notes].join("\n\n")}`
}
