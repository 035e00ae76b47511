// Takes protected files out of what `grep` found. OpenCode's format is a count, and then each file with its lines:
//
//   Found 1 matches
//   /project/app.js:
//     Line 1: use(key)
import type { ToolOutput } from "../../index.js"
import { isRecord } from "../lib/plain.ts"

const FILE = /^(\S.*):\r?$/s
const MATCH = /^\s+Line \d+:/
const COUNT = /^Found (\d+) match/
const CLOSING_NOTE = /^\((Results|Some paths)\b/

/** Nothing shows that a file was left out: that would tell whether a guess at its content was right. */
export function withoutProtectedFiles(result: ToolOutput, mayShow: (file: string) => boolean): ToolOutput {
  const lines = result.output.split("\n")
  const keptLines: string[] = []
  let isShown = true
  let removedCount = 0
  for (const [index, line] of lines.entries()) {
    const file = MATCH.test(lines[index + 1] ?? "") ? FILE.exec(line)?.[1] : undefined
    if (file !== undefined) isShown = mayShow(file)
    if (isShown || CLOSING_NOTE.test(line)) keptLines.push(line)
    else if (MATCH.test(line)) removedCount++
  }
  if (removedCount === 0) return result

  const shownCount = keptLines.filter((line) => MATCH.test(line)).length
  const text = keptLines.join("\n").trimEnd()
  const recounted = text.replace(
    COUNT,
    (_, count: string) => `Found ${Math.max(shownCount, Number(count) - removedCount)} match`,
  )
  // The tool's other fields may repeat what it found.
  const truncated = isRecord(result.metadata) ? result.metadata.truncated : undefined
  return {
    title: result.title,
    output: shownCount === 0 ? "No files found" : recounted,
    metadata: {
      matches: shownCount === 0 ? 0 : Number(COUNT.exec(recounted)?.[1] ?? shownCount),
      ...(typeof truncated === "boolean" && { truncated }),
    },
  }
}
