// Splits another process's output into lines, without buffering an endless line.
import type { Readable } from "node:stream"

/** A line longer than `limit` is delivered in pieces. `isComplete` is false for each piece that no line break ends. */
export function readLines(stream: Readable, limit: number, onLine: (line: string, isComplete: boolean) => void): void {
  let partial = ""
  function append(text: string): void {
    partial += text
    while (partial.length > limit) {
      onLine(partial.slice(0, limit), false)
      partial = partial.slice(limit)
    }
  }
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const pieces = chunk.split(/\r?\n/)
    const rest = pieces.pop()!
    for (const piece of pieces) {
      append(piece)
      onLine(partial, true)
      partial = ""
    }
    append(rest)
  })
  stream.on("close", () => partial && onLine(partial, false))
}
