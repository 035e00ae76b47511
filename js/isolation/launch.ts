// Spawns the child process, logs what it prints, and kills it together with the processes that it started.
import { type ChildProcess, spawn } from "node:child_process"
import type { Socket } from "node:net"
import { devNull } from "node:os"
import type { Log } from "../diagnostics/journal.ts"
import { readLines } from "./rpc/lines.ts"
import { CHANNEL } from "./rpc/protocol.ts"

export interface Launch {
  directory: string
  env: Record<string, string>
  wrap?(command: string[]): string[]
  log: Log
}

const MAX_PRINTED_LINE = 64 * 2 ** 10
/** How long to keep reading after the child exits. A daemon that a plugin started may hold the pipes open forever. */
const DRAIN_MS = 250
/** Bun would run what the project's bunfig.toml preloads, take variables from its .env, and fetch missing packages. */
const BUN_FLAGS = [`--config=${devNull}`, "--no-env-file", "--no-install"]

export class Subprocess {
  readonly channel: Socket
  /** Resolves with the signal or exit code, once all of the child's output has been read. */
  readonly ended: Promise<string>
  /** The last line on standard error, where a runtime or a wrapper that cannot start says why. */
  lastErrorLine = ""
  readonly #process: ChildProcess
  #hasExited = false

  constructor(entry: string, progressFile: number, { directory, env, wrap = (command) => command, log }: Launch) {
    const { bun, electron } = process.versions
    const [program, ...args] = wrap([process.execPath, ...(bun ? BUN_FLAGS : []), entry])
    const child = spawn(program!, args, {
      cwd: directory,
      // The executable may be a compiled Bun program or an Electron app. These variables make it act as a plain
      // runtime.
      env: { ...env, ...(bun && { BUN_BE_BUN: "1" }), ...(electron && { ELECTRON_RUN_AS_NODE: "1" }) },
      // The descriptors are stdin, stdout, stderr, the RPC channel, the lifeline and the progress file.
      // The channel carries both directions. On Windows a pending read would stall writes unless it is "overlapped",
      // which means the same as "pipe" elsewhere.
      stdio: ["ignore", "pipe", "pipe", "overlapped", "pipe", progressFile],
      // In its own session the child has no terminal to write to. On Windows a detached child would outlive the host.
      detached: process.platform !== "win32",
      windowsHide: true,
    })
    this.#process = child
    child.on("error", () => {})
    if (child.pid === undefined) throw new Error(`${program} cannot be run`)
    const pipes = child.stdio.filter(Boolean) as Socket[]
    this.channel = child.stdio[CHANNEL] as Socket
    this.ended = new Promise((resolve) => child.on("close", (code, signal) => resolve(signal ?? `exit code ${code}`)))
    child.on("exit", () => {
      this.kill()
      this.#hasExited = true
      const timer = setTimeout(() => pipes.forEach((pipe) => pipe.destroy()), DRAIN_MS)
      void this.ended.then(() => clearTimeout(timer))
    })

    readLines(child.stdout!, MAX_PRINTED_LINE, (message) => log({ service: "stdout", level: "info", message }))
    readLines(child.stderr!, MAX_PRINTED_LINE, (message) => {
      if (message) this.lastErrorLine = message
      log({ service: "stderr", level: "warn", message })
    })
    // An idle child must not keep the host's process alive.
    child.unref()
    for (const pipe of pipes) pipe.on("error", () => {}).unref()
  }

  kill(): void {
    if (this.#hasExited) return
    const pid = this.#process.pid!
    this.#process.ref()
    try {
      // A negative id names the whole process group.
      process.kill(process.platform === "win32" ? pid : -pid, "SIGKILL")
    } catch {
      // Its process group is already empty.
    }
  }
}
