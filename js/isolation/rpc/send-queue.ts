// Writes RPC messages to the child process in order, one on each line, no faster than the child reads them.
import type { Writable } from "node:stream"

interface QueuedLine {
  line: string
  isReply: boolean
}

export class SendQueue {
  /** The total length of the queued RPC replies. The child controls this amount, so the host limits it. */
  queuedReplyLength = 0
  readonly #pipe: Writable
  #waiting: QueuedLine[] = []
  #isPipeFull = false

  /** `onProgress` is called whenever the child has emptied a full pipe. */
  constructor(pipe: Writable, onProgress: () => void) {
    this.#pipe = pipe
    pipe.on("drain", () => {
      onProgress()
      this.#flush()
    })
  }

  send(line: string, isReply: boolean): void {
    if (!this.#isPipeFull) return this.#write(line)
    this.#waiting.push({ line, isReply })
    if (isReply) this.queuedReplyLength += line.length
  }

  /** Drops the waiting lines, once the child has ended. */
  clear(): void {
    this.#waiting = []
    this.queuedReplyLength = 0
  }

  #flush(): void {
    this.#isPipeFull = false
    let written = 0
    for (const { line, isReply } of this.#waiting) {
      if (this.#isPipeFull) break
      if (isReply) this.queuedReplyLength -= line.length
      this.#write(line)
      written++
    }
    this.#waiting.splice(0, written)
  }

  #write(line: string): void {
    this.#isPipeFull = !this.#pipe.write(`${line}\n`)
  }
}
