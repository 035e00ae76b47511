// Reads one page of a text file. Memory stays bounded, however large the file or long its lines.
import type { FileHandle } from "node:fs/promises"

export const MAX_LINE_LENGTH = 2000
export const MAX_PAGE_BYTES = 50 * 1024

const CHUNK_BYTES = 256 * 1024
/** More than any line that is shown whole can take in UTF-8. */
const KEPT_LINE_BYTES = MAX_LINE_LENGTH * 4 + 8
const LINE_FEED = 0x0a

export interface Page {
  lines: string[]
  /** How many lines were counted. That is all of them, unless the page is capped. */
  total: number
  /** Whether the page ended at the limit on bytes. */
  isCapped: boolean
}

/** `first` counts from 1. */
export async function readPage(file: FileHandle, first: number, limit: number, signal: AbortSignal): Promise<Page> {
  const page: Page = { lines: [], total: 0, isCapped: false }
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES)
  const line = Buffer.allocUnsafe(KEPT_LINE_BYTES)
  let lineLength = 0
  let isInLine = false
  let pageBytes = 0

  const isWanted = (): boolean => page.total + 1 >= first && page.lines.length < limit

  function endLine(): void {
    if (isWanted()) {
      const text = toShownLine(line.toString("utf8", 0, lineLength), page.total === 0)
      pageBytes += Buffer.byteLength(text) + (page.lines.length > 0 ? 1 : 0)
      if (pageBytes > MAX_PAGE_BYTES) page.isCapped = true
      else page.lines.push(text)
    }
    page.total++
    lineLength = 0
  }

  for (let position = 0; !page.isCapped;) {
    signal.throwIfAborted()
    const { bytesRead } = await file.read(chunk, 0, CHUNK_BYTES, position)
    if (bytesRead === 0) {
      if (isInLine) endLine()
      break
    }
    position += bytesRead
    const bytes = chunk.subarray(0, bytesRead)
    for (let start = 0; start < bytesRead && !page.isCapped;) {
      const lineFeed = bytes.indexOf(LINE_FEED, start)
      isInLine = lineFeed === -1
      const end = isInLine ? bytesRead : lineFeed
      if (isWanted()) lineLength += bytes.copy(line, lineLength, start, end)
      if (!isInLine) endLine()
      start = end + 1
    }
  }
  return page
}

function toShownLine(raw: string, isFirst: boolean): string {
  const text = (isFirst ? raw.replace(/^\uFEFF/, "") : raw).replace(/\r$/, "")
  if (text.length <= MAX_LINE_LENGTH) return text
  return `${text.slice(0, MAX_LINE_LENGTH).toWellFormed()}... (line truncated to ${MAX_LINE_LENGTH} chars)`
}
