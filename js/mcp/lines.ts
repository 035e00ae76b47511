// Splits a byte stream into lines, and holds no more than a fixed number of bytes of any line.

/** How much is kept of each end of a line that is over the limit. */
const EDGE_BYTES = 4096
const NEWLINE = 0x0a

export interface LineHandlers {
  onLine(line: string): void
  onOverflow(start: string, end: string): void
}

export class LineSplitter {
  readonly #maxBytes: number
  readonly #handlers: LineHandlers
  #chunks: Uint8Array[] = []
  #length = 0
  /** Set while the rest of a long line is being skipped. */
  #overflow: { start: string; end: Buffer } | undefined

  constructor(maxBytes: number, handlers: LineHandlers) {
    this.#maxBytes = maxBytes
    this.#handlers = handlers
  }

  write(chunk: Uint8Array): void {
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.#append(chunk.subarray(start, end))
      this.#emit()
      start = end + 1
    }
    this.#append(chunk.subarray(start))
  }

  /** Emits a last line that has no line break. */
  end(): void {
    if (this.#length > 0) this.#emit()
  }

  #append(bytes: Uint8Array): void {
    this.#length += bytes.length
    if (this.#overflow) {
      this.#overflow.end = Buffer.concat([this.#overflow.end, bytes]).subarray(-EDGE_BYTES)
      return
    }
    this.#chunks.push(bytes)
    if (this.#length <= this.#maxBytes) return
    const line = Buffer.concat(this.#chunks)
    this.#chunks = []
    this.#overflow = { start: line.toString("utf8", 0, EDGE_BYTES), end: Buffer.from(line.subarray(-EDGE_BYTES)) }
  }

  #emit(): void {
    const overflow = this.#overflow
    const line = Buffer.concat(this.#chunks).toString()
    this.#chunks = []
    this.#length = 0
    this.#overflow = undefined
    if (overflow) this.#handlers.onOverflow(overflow.start, overflow.end.toString())
    else this.#handlers.onLine(line.endsWith("\r") ? line.slice(0, -1) : line)
  }
}
