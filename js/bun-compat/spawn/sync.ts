// `Bun.spawnSync`: runs a child to its end and gives its output as buffers.
import { isBinary, toBuffer } from "../bytes.ts"
import { BunFile, readSync } from "../file.ts"
import { library } from "../libraries.ts"
import { unsupported } from "../unsupported.ts"
import { type Input, Launch, type Options } from "./launch.ts"

export function spawnSync(command: string[] | Options, extra?: Options) {
  const launch = new Launch("Bun.spawnSync", command, extra, "pipe")
  const { timeout, maxBuffer, killSignal } = launch.options
  try {
    const result = library("cross-spawn").sync(launch.program, launch.args, {
      ...launch.nodeOptions,
      input: launch.input && inputToBytes(launch.input),
      timeout: timeout === Infinity ? undefined : timeout,
      maxBuffer: maxBuffer ?? Infinity,
      killSignal,
    })
    if (result.error && !result.pid) throw result.error
    const cause = (result.error as NodeJS.ErrnoException | undefined)?.code
    return {
      exitCode: result.status,
      ...(result.signal && { signalCode: result.signal }),
      stdout: result.stdout ?? undefined,
      stderr: result.stderr ?? undefined,
      success: result.status === 0,
      ...(timeout !== undefined && { exitedDueToTimeout: cause === "ETIMEDOUT" }),
      ...(maxBuffer !== undefined && { exitedDueToMaxBuffer: cause === "ENOBUFS" }),
      pid: result.pid,
    }
  } finally {
    launch.release()
  }
}

function inputToBytes(input: Input): Uint8Array {
  if (isBinary(input)) return toBuffer(input)
  if (input instanceof BunFile) return readSync(input)
  // Node can read none of these without returning to the event loop.
  throw unsupported("A blob, response or stream as the `stdin` of Bun.spawnSync")
}
