// Makes the unified diff of a change to a file.
import { structuredPatch, type StructuredPatchHunk } from "diff"

/** The search for the shortest diff takes quadratic time, and runs on the JavaScript thread. */
export const MAX_CHANGED_LINES = 1000

export interface FileDiff {
  patch: string
  additions: number
  deletions: number
}

interface FileVersion {
  path: string
  text: string
}

/** The diff in a result's metadata, as OpenCode writes it. */
export function diffFile(path: string, before: string, after: string): FileDiff {
  const hunks = findHunks(before, after)
  const lines = hunks.flatMap((hunk) => hunk.lines)
  const body = formatHunks(hunks, commonIndent(lines))
  return {
    patch: [`Index: ${path}`, "=".repeat(67), `--- ${path}`, `+++ ${path}`, ...body, ""].join("\n"),
    additions: lines.filter((line) => line.startsWith("+")).length,
    deletions: lines.filter((line) => line.startsWith("-")).length,
  }
}

/** The diff that a person approves. A new file has no `before`, and a deleted one no `after`. */
export function exactDiff(before: FileVersion | undefined, after: FileVersion | undefined): string {
  const body = formatHunks(findHunks(before?.text ?? "", after?.text ?? ""), 0)
  return [`--- ${headerName(before)}`, `+++ ${headerName(after)}`, ...body, ""].join("\n")
}

/** A line break in a name must not pass for a line of the diff. */
function headerName(version: FileVersion | undefined): string {
  if (!version) return "/dev/null"
  return /\p{Cc}/u.test(version.path) ? JSON.stringify(version.path) : version.path
}

function findHunks(before: string, after: string): StructuredPatchHunk[] {
  const shortest = structuredPatch("", "", before, after, "", "", { maxEditLength: MAX_CHANGED_LINES })
  return shortest?.hunks ?? [fullReplacementHunk(before, after)]
}

function formatHunks(hunks: StructuredPatchHunk[], indent: number): string[] {
  return hunks.flatMap((hunk) => [
    `@@ -${formatRange(hunk.oldStart, hunk.oldLines)} +${formatRange(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines.map((line) => (isContent(line) ? line.charAt(0) + line.slice(1 + indent) : line)),
  ])
}

function fullReplacementHunk(before: string, after: string): StructuredPatchHunk {
  const linesOf = (text: string) => (text === "" ? [] : text.replace(/\n$/, "").split("\n"))
  const removed = linesOf(before).map((line) => `-${line}`)
  const added = linesOf(after).map((line) => `+${line}`)
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines: [...removed, ...added] }
}

/** An empty range is numbered by the line before it. */
function formatRange(start: number, count: number): string {
  return `${count === 0 ? start - 1 : start},${count}`
}

/** False for the note about a missing line ending at the end of the file. */
function isContent(line: string): boolean {
  return !line.startsWith("\\")
}

/** OpenCode shows a diff without the indentation that all of its lines share. */
function commonIndent(lines: string[]): number {
  const indents = lines.filter(isContent).map((line) => line.slice(1).search(/\S/))
  const least = indents.reduce((least, indent) => (indent === -1 ? least : Math.min(least, indent)), Infinity)
  return least === Infinity ? 0 : least
}
