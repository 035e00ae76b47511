// Finds the text that an `edit` names, and replaces it in the file's own line endings.
import { diffArrays } from "diff"
import { MAX_CHANGED_LINES } from "../lib/diff.ts"
import { endingAt, findLines, splitLines, toLineFeeds, withoutEnding } from "./lines.ts"

interface Replacement {
  start: number
  end: number
  /** With line feeds. */
  text: string
}

export function replaceText(content: string, oldString: string, newString: string, replaceAll: boolean): string {
  const oldText = toLineFeeds(oldString)
  const newText = toLineFeeds(newString)
  const exact = findExactly(content, oldText, newText)
  const found = exact.length > 0 ? exact : findByLines(content, oldText, newText)
  if (found.length === 0) {
    throw new Error(
      "Could not find oldString in the file. It must match exactly, including whitespace, indentation, and line endings.",
    )
  }
  if (found.length > 1 && !replaceAll)
    throw new Error("Found multiple matches for oldString. Provide more surrounding context to make the match unique.")

  let result = ""
  let copiedUpTo = 0
  for (const { start, end, text } of found) {
    // Of matches that overlap, the first is replaced.
    if (start < copiedUpTo) continue
    result += content.slice(copiedUpTo, start) + text.replaceAll("\n", () => endingAt(content, start))
    copiedUpTo = end
  }
  return result + content.slice(copiedUpTo)
}

/** A model does not see line endings, so either kind matches. */
function findExactly(content: string, oldText: string, newText: string): Replacement[] {
  const normalized = toLineFeeds(content)
  // The offsets in `normalized` of the line feeds that had a carriage return before them.
  const crlfOffsets = Array.from(content.matchAll(/\r\n/g), ({ index }, earlier) => index - earlier)
  const toContentOffset = (offset: number) => offset + countBelow(crlfOffsets, offset)
  const found = []
  for (let at = normalized.indexOf(oldText); at !== -1; at = normalized.indexOf(oldText, at + 1))
    found.push({ start: toContentOffset(at), end: toContentOffset(at + oldText.length), text: newText })
  return found
}

function countBelow(sorted: number[], limit: number): number {
  let low = 0
  let high = sorted.length
  while (low < high) {
    const middle = (low + high) >>> 1
    if (sorted[middle]! < limit) low = middle + 1
    else high = middle
  }
  return low
}

/** Whole lines that differ from `oldText` only in spacing or punctuation. */
function findByLines(content: string, oldText: string, newText: string): Replacement[] {
  if (oldText.trim() === "") return []
  const lines = splitLines(content)
  const wanted = splitLines(oldText)
  const matches = findLines(lines, wanted)
  if (matches.length === 0) return []
  const offsets = [0]
  for (const line of lines) offsets.push(offsets.at(-1)! + line.length)
  const repeated = findRepeatedLines(wanted, splitLines(newText))

  return matches.map((first) => {
    const last = first + wanted.length - 1
    const lastLine = oldText.endsWith("\n") ? lines[last]! : withoutEnding(lines[last]!)
    const actual = lines.slice(first, last + 1)
    const newLines = splitLines(reindent(newText, oldText, actual.join("")))
    // A line that the model only repeated keeps the file's own spacing and punctuation.
    for (const [newIndex, oldIndex] of repeated)
      newLines[newIndex] = withoutEnding(actual[oldIndex]!) + (newLines[newIndex]!.endsWith("\n") ? "\n" : "")
    const text = newLines.join("")
    return { start: offsets[first]!, end: offsets[last]! + lastLine.length, text }
  })
}

/** Maps the index of each new line that is unchanged to its index among the old lines. */
function findRepeatedLines(oldLines: string[], newLines: string[]): Map<number, number> {
  const options = { maxEditLength: MAX_CHANGED_LINES }
  const changes = diffArrays(oldLines.map(withoutEnding), newLines.map(withoutEnding), options) ?? []
  const repeated = new Map<number, number>()
  let oldIndex = 0
  let newIndex = 0
  for (const { added, removed, count } of changes) {
    if (!added && !removed) for (let at = 0; at < count; at++) repeated.set(newIndex + at, oldIndex + at)
    if (!added) oldIndex += count
    if (!removed) newIndex += count
  }
  return repeated
}

/** A model that had the old text's indentation wrong has usually indented the new text the same way. */
function reindent(newText: string, oldText: string, actual: string): string {
  const indentOf = (text: string) => /^[ \t]*(?=\S)/m.exec(text)?.[0] ?? ""
  const assumed = indentOf(oldText)
  if (indentOf(newText) !== assumed) return newText
  const shift = (line: string) =>
    line.trim() !== "" && line.startsWith(assumed) ? indentOf(actual) + line.slice(assumed.length) : line
  return splitLines(newText).map(shift).join("")
}
