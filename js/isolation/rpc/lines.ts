// Splits another process's output into lines, without buffering an endless line.
import type { Readable } from "node:stream"

/** A line longer than `limit` is delivered in pieces. `whole` is false for those, and for an unterminated last line. */
export function readLines(stream: Readable, limit: number, onLine: (line: string, whole: boolean) => void): void {
  let partial = ""
  function extend(text: string): void {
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
      extend(piece)
      onLine(partial, true)
      partial = ""
    }
    extend(rest)
  })
  stream.on("close", () => partial && onLine(partial, false))
}
