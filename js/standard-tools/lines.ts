// Text as lines that keep their own endings, so that a change leaves every other line as it was.

export function toLineFeeds(text: string): string {
  return text.replaceAll("\r\n", "\n")
}

/** Each line has its ending, except perhaps the last. */
export function splitLines(text: string): string[] {
  return text === "" ? [] : text.split(/(?<=\n)/)
}

export function withoutEnding(line: string): string {
  return line.replace(/\r?\n$/, "")
}

/** The ending of the line at `offset`, or of the line before it if it has none. */
export function endingAt(text: string, offset: number): string {
  const next = text.indexOf("\n", offset)
  const lineFeed = next === -1 ? text.lastIndexOf("\n") : next
  return text[lineFeed - 1] === "\r" ? "\r\n" : "\n"
}

/** Ways to compare a model's line with the file's, from the strictest. Models often get spacing and punctuation wrong. */
const NORMALIZERS: ((line: string) => string)[] = [
  withoutEnding,
  (line) => line.trimEnd(),
  (line) => line.trim(),
  (line) =>
    line
      .trim()
      .replace(/\s+/g, " ")
      .replace(/[\u2018-\u201b]/g, "'")
      .replace(/[\u201c-\u201f]/g, '"')
      .replace(/[\u2010-\u2015]/g, "-"),
]

/** The indexes from `from` on at which `wanted` starts, under the strictest comparison that finds it at all. */
export function findLines(lines: string[], wanted: string[], from = 0): number[] {
  for (const normalize of NORMALIZERS) {
    const candidates = lines.slice(from).map(normalize)
    const block = wanted.map(normalize)
    const starts = []
    for (let start = 0; start + block.length <= candidates.length; start++)
      if (block.every((line, index) => line === candidates[start + index])) starts.push(from + start)
    if (starts.length > 0) return starts
  }
  return []
}
