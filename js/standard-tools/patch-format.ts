// The patch format of OpenAI's models: its parser, and how an update changes a text.
import { endingAt, findLines, splitLines, withoutEnding } from "./lines.ts"

export type Section =
  | { type: "add"; path: string; lines: string[] }
  | { type: "delete"; path: string }
  | { type: "update"; path: string; moveTo?: string; hunks: Hunk[] }

interface Hunk {
  /** The texts after `@@`: lines that come before the change, such as a class and its method. */
  anchors: string[]
  /** Each starts with a space, a minus or a plus. */
  lines: string[]
  isAtEnd: boolean
}

const FILE_HEADER = /^\*\*\* (Add|Delete|Update) File:(.*)$/s
const MOVE_HEADER = "*** Move to:"

export function parsePatch(patch: string): Section[] {
  const lines = patch.split(/\r?\n/)
  const begin = lines.findIndex((line) => line.trim() === "*** Begin Patch")
  const end = lines.findLastIndex((line) => line.trim() === "*** End Patch")
  if (begin === -1 || end < begin) throw new Error("Invalid patch format: missing Begin/End markers")

  const bodies: { header: RegExpExecArray; body: string[] }[] = []
  for (const line of lines.slice(begin + 1, end)) {
    const header = FILE_HEADER.exec(line)
    if (header) bodies.push({ header, body: [] })
    else if (bodies.length > 0) bodies.at(-1)!.body.push(line)
    else if (line.trim() !== "") throw unexpected(line, "a header such as *** Update File:")
  }
  return bodies.map(({ header: [, kind, path], body }) => parseSection(kind!, toPath(path!), body))
}

/** Trims exactly what the permission rules trim, so that the file which is changed is the one that they judged. */
function toPath(written: string): string {
  const path = written.replace(/^\p{White_Space}+|\p{White_Space}+$/gu, "")
  if (path === "") throw new Error("Invalid patch format: a header names no file")
  return path
}

function parseSection(kind: string, path: string, lines: string[]): Section {
  const body = lines.slice(0, lines.findLastIndex((line) => line !== "") + 1)
  if (kind === "Delete") return { type: "delete", path }
  if (kind === "Add") {
    const stray = body.find((line) => line !== "" && !line.startsWith("+"))
    if (stray !== undefined) throw unexpected(stray, "a line that starts with +")
    return { type: "add", path, lines: body.map((line) => line.slice(1)) }
  }
  const moveTo = body[0]?.startsWith(MOVE_HEADER) ? toPath(body.shift()!.slice(MOVE_HEADER.length)) : undefined
  if (moveTo === undefined && body.length === 0) throw new Error(`Invalid patch format: ${path} has no changes`)
  return { type: "update", path, moveTo, hunks: parseHunks(body) }
}

function parseHunks(body: string[]): Hunk[] {
  const hunks: Hunk[] = []
  for (const line of body) {
    const previous = hunks.at(-1)
    const startsHunk = !previous || (line.startsWith("@@") && previous.lines.length > 0)
    const hunk = startsHunk ? { anchors: [], lines: [], isAtEnd: false } : previous
    if (startsHunk) hunks.push(hunk)

    if (line.startsWith("@@")) hunk.anchors.push(...[line.slice(2).trim()].filter(Boolean))
    else if (line.trimEnd() === "*** End of File") hunk.isAtEnd = true
    // Models leave out the space before an empty line of context.
    else if (line === "") hunk.lines.push(" ")
    else if (/^[ +-]/.test(line)) hunk.lines.push(line)
    else throw unexpected(line, "a line that starts with a space, + or -")
  }
  return hunks
}

function unexpected(line: string, expected: string): Error {
  return new Error(`Invalid patch format: expected ${expected}, and found: ${line}`)
}

/** Lines of context stay as the file has them. New lines take the ending of their neighbours. */
export function applyHunks(path: string, text: string, hunks: Hunk[]): string {
  const lacksFinalNewline = text !== "" && !text.endsWith("\n")
  const usualEnding = endingAt(text, text.length)
  const lines = splitLines(lacksFinalNewline ? text + usualEnding : text)
  let result = ""
  let nextLine = 0
  for (const hunk of hunks) {
    const start = locate(path, lines, hunk, nextLine)
    result += lines.slice(nextLine, start).join("")
    nextLine = start
    const ending = endingAt(lines[start] ?? usualEnding, 0)
    for (const line of hunk.lines) {
      if (line.startsWith("+")) result += line.slice(1) + ending
      else if (line.startsWith("-")) nextLine++
      else result += lines[nextLine++]
    }
  }
  result += lines.slice(nextLine).join("")
  return lacksFinalNewline ? withoutEnding(result) : result
}

function locate(path: string, lines: string[], { anchors, lines: changes, isAtEnd }: Hunk, from: number): number {
  let anchorLine: number | undefined
  for (const anchor of anchors) {
    anchorLine = findLines(lines, [anchor], anchorLine === undefined ? from : anchorLine + 1)[0]
    if (anchorLine === undefined) throw new Error(`Failed to find context '${anchor}' in ${path}`)
  }
  const expected = changes.filter((line) => !line.startsWith("+")).map((line) => line.slice(1))
  if (expected.length === 0) return anchorLine === undefined || isAtEnd ? lines.length : anchorLine + 1

  const afterAnchor = findLines(lines, expected, anchorLine === undefined ? from : anchorLine + 1)
  // Models sometimes repeat the anchor as the first line of context.
  const starts =
    afterAnchor.length > 0 || anchorLine === undefined ? afterAnchor : findLines(lines, expected, anchorLine)
  const start = isAtEnd ? starts.at(-1) : starts[0]
  if (start === undefined) throw new Error(`Failed to find expected lines in ${path}:\n${expected.join("\n")}`)
  return start
}
