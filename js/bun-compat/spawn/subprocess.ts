// `Bun.spawn`: a child process with web streams and a promise of its exit.
import type { ChildProcess, Serializable } from "node:child_process"
import type { Socket } from "node:net"
import { constants } from "node:os"
import type { Readable, Writable } from "node:stream"
import { pipeline } from "node:stream/promises"
import { isBinary, toBuffer } from "../bytes.ts"
import { library } from "../libraries.ts"
import { FileSink } from "../sink.ts"
import { type BunStream, fromPipe } from "../streams.ts"
import { unsupported } from "../unsupported.ts"
import { type Input, Launch, type Options } from "./launch.ts"

export function spawn(command: string[] | Options, extra?: Options): Subprocess {
  const launch = new Launch("Bun.spawn", command, extra, "inherit")
  const { ipc, serialization = "advanced" } = launch.options
  try {
    if (launch.stdio.slice(3).includes("pipe")) throw unsupported('"pipe" past the third entry of `stdio`')
    const stdio = ipc ? [...launch.stdio, "ipc" as const] : launch.stdio
    const child = library("cross-spawn")(launch.program, launch.args, { ...launch.nodeOptions, stdio, serialization })
    // Whatever else fails, such as a signal to a child that has gone, must not end the process.
    child.on("error", () => {})
    if (child.pid === undefined) throw new Error(`Failed to start "${launch.program}"`)
    return new Subprocess(child, launch)
  } finally {
    launch.release()
  }
}

export class Subprocess {
  readonly pid: number
  readonly stdin: FileSink | number | undefined
  readonly stdout: BunStream | number | undefined
  readonly stderr: BunStream | number | undefined
  /** The exit code, or 128 plus the number of the signal that ended the child. */
  readonly exited: Promise<number>
  readonly #child: ChildProcess

  constructor(child: ChildProcess, { options, stdio, input }: Launch) {
    const descriptor = (fd: number) => (typeof stdio[fd] === "number" && stdio[fd] !== fd ? stdio[fd] : undefined)
    this.#child = child
    this.pid = child.pid!
    this.stdin = child.stdin && !input ? new FileSink(child.stdin) : descriptor(0)
    this.stdout = child.stdout ? fromPipe(child.stdout) : descriptor(1)
    this.stderr = child.stderr ? fromPipe(child.stderr) : descriptor(2)
    this.exited = new Promise((resolve) => {
      child.once("exit", (code, signal) => {
        resolve(code ?? 128 + constants.signals[signal!])
        options.onExit?.(this, code, signal)
      })
    })
    // A child need not read all of its input.
    if (input) feed(child.stdin!, input).catch(() => child.stdin!.destroy())
    if (options.ipc) child.on("message", (message) => options.ipc!(message, this))
    if (options.onDisconnect) child.once("disconnect", options.onDisconnect)
    this.#enforceLimits(options)
  }

  get readable() {
    return this.stdout
  }

  get writable() {
    return this.stdin
  }

  get exitCode(): number | null {
    return this.#child.exitCode
  }

  get signalCode(): NodeJS.Signals | null {
    return this.#child.signalCode
  }

  /** In Bun this means that the child has ended, for any reason. */
  get killed(): boolean {
    return this.exitCode !== null || this.signalCode !== null
  }

  get connected(): boolean {
    return this.#child.connected
  }

  kill(signal?: NodeJS.Signals | number): void {
    this.#child.kill(signal)
  }

  ref(): void {
    for (const handle of this.#handles()) handle?.ref()
  }

  unref(): void {
    for (const handle of this.#handles()) handle?.unref()
  }

  send(message: Serializable): void {
    if (!this.connected) throw new Error("Subprocess.send() needs the `ipc` option and a child that is still connected")
    this.#child.send(message)
  }

  disconnect(): void {
    if (this.connected) this.#child.disconnect()
  }

  resourceUsage(): never {
    throw unsupported("Subprocess.resourceUsage()")
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.kill()
    await this.exited
  }

  #handles() {
    return [this.#child, this.#child.channel, ...(this.#child.stdio as (Socket | null)[])]
  }

  #enforceLimits({ signal, timeout, maxBuffer, killSignal }: Options): void {
    const kill = () => this.kill(killSignal)
    const timer = timeout && timeout < 2 ** 31 ? setTimeout(kill, timeout).unref() : undefined
    signal?.addEventListener("abort", kill)
    this.#child.once("exit", () => {
      clearTimeout(timer)
      signal?.removeEventListener("abort", kill)
    })
    if (maxBuffer) for (const pipe of [this.#child.stdout, this.#child.stderr]) onOverflow(pipe, maxBuffer, kill)
  }
}

function onOverflow(pipe: Readable | null, limit: number, action: () => void): void {
  let total = 0
  pipe?.on("data", (chunk: Buffer) => {
    total += chunk.length
    if (total > limit) action()
  })
}

async function feed(stdin: Writable, input: Input): Promise<void> {
  if (isBinary(input)) return pipeline([Buffer.from(toBuffer(input))], stdin)
  if ("stream" in input) return pipeline(input.stream(), stdin)
  return pipeline("body" in input ? (input.body ?? []) : input, stdin)
}
