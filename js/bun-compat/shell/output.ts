// The result of a finished command, and the error for a failed one.
import { toBytes } from "../bytes.ts"

export class ShellOutput {
  constructor(
    readonly stdout: Buffer,
    readonly stderr: Buffer,
    readonly exitCode: number,
  ) {}

  text(encoding?: BufferEncoding): string {
    return this.stdout.toString(encoding)
  }

  json(): unknown {
    return JSON.parse(this.text())
  }

  bytes(): Uint8Array<ArrayBuffer> {
    return toBytes(this.stdout)
  }

  arrayBuffer(): ArrayBuffer {
    return this.bytes().buffer
  }

  blob(): Blob {
    return new Blob([this.bytes()])
  }
}

/** A non-zero exit. It can be read in every way that an output can. */
export class ShellError extends Error {
  override name = "ShellError"

  constructor(output: ShellOutput) {
    super(`Failed with exit code ${output.exitCode}`)
    Object.assign(this, output)
  }

  static {
    const { constructor: _, ...readers } = Object.getOwnPropertyDescriptors(ShellOutput.prototype)
    Object.defineProperties(this.prototype, readers)
  }
}
