// Bun's `FileSink`: the incremental writer of a file or of a child's standard input.
import type { Socket } from "node:net"
import type { Writable } from "node:stream"
import { type Binary, toBuffer } from "./bytes.ts"

export class FileSink {
  readonly #target: Writable & Partial<Pick<Socket, "ref" | "unref">>
  #lastWrite: Promise<unknown> = Promise.resolve()
  #unflushed = 0

  constructor(target: Writable) {
    // A failure surfaces at the next flush. Without a listener, it would end the process.
    this.#target = target.on("error", () => {})
  }

  /** Does nothing. Bun takes a buffer size here, and this sink does not buffer. */
  start(): void {}

  write(chunk: string | Binary): number {
    if (this.#target.writableEnded) return 0
    // The caller may reuse its buffer as soon as this returns.
    const bytes = Buffer.from(toBuffer(chunk))
    this.#lastWrite = new Promise((resolve) => this.#target.write(bytes, resolve))
    this.#unflushed += bytes.length
    return bytes.length
  }

  /**
   * Returns the number of bytes written since the last flush. The result is a promise only if some are still pending.
   */
  flush(): number | Promise<number> {
    const count = this.#unflushed
    this.#unflushed = 0
    const countOrThrow = () => {
      const error: NodeJS.ErrnoException | null = this.#target.errored
      // A child is free to stop reading, and few callers wait for a flush.
      if (error && error.code !== "EPIPE") throw error
      return count
    }
    return this.#target.writableLength > 0 ? this.#lastWrite.then(countOrThrow) : countOrThrow()
  }

  end(): number | Promise<number> {
    this.#target.end()
    return this.flush()
  }

  close(): void {
    this.#target.end()
  }

  ref(): void {
    this.#target.ref?.()
  }

  unref(): void {
    this.#target.unref?.()
  }
}
