// Translates the arguments of `Bun.spawn` and `Bun.spawnSync` into Node's.
import type { IOType } from "node:child_process"
import { accessSync, closeSync, constants, openSync } from "node:fs"
import { basename, resolve } from "node:path"
import type { Binary } from "../bytes.ts"
import { BunFile } from "../file.ts"
import { refuseOptions } from "../unsupported.ts"
import { which } from "../which.ts"

/** What a child's standard input can be fed from. */
export type Input = Binary | Blob | BunFile | Response | Request | ReadableStream
type Stdio = IOType | number | null | undefined | Input

export interface Options {
  cmd?: string[]
  cwd?: string
  env?: Record<string, string | undefined>
  stdin?: Stdio
  stdout?: Stdio
  stderr?: Stdio
  stdio?: Stdio[]
  argv0?: string
  detached?: boolean
  uid?: number
  gid?: number
  windowsHide?: boolean
  windowsVerbatimArguments?: boolean
  signal?: AbortSignal
  timeout?: number
  killSignal?: NodeJS.Signals | number
  maxBuffer?: number
  serialization?: "json" | "advanced"
  ipc?(message: unknown, subprocess: object): void
  onDisconnect?(): void
  onExit?(subprocess: object, exitCode: number | null, signalCode: NodeJS.Signals | null): void
}

export class Launch {
  readonly options: Options
  readonly program: string
  readonly args: string[]
  readonly stdio: (IOType | number)[] = []
  input?: Input
  readonly #name: string
  readonly #openedDescriptors: number[] = []

  /**
   * `member` is "Bun.spawn" or "Bun.spawnSync". `stderr` is the default for that stream, which differs between the two.
   */
  constructor(member: string, command: string[] | Options, extra: Options | undefined, stderr: IOType) {
    const options = Array.isArray(command) ? { ...extra, cmd: command } : command
    this.options = options
    refuseOptions(member, options, ["terminal", "cgroup"])
    options.signal?.throwIfAborted()
    const [name, ...args] = Array.isArray(options.cmd) ? options.cmd.map(String) : []
    if (!name) throw new TypeError(`${member} expects a command, as an array that is not empty`)
    this.#name = name
    this.program = findProgram(name, options)
    this.args = args

    const streams = options.stdio ?? [options.stdin, options.stdout, options.stderr]
    const defaults: IOType[] = ["ignore", "pipe", stderr]
    try {
      for (let fd = 0; fd < Math.max(3, streams.length); fd++) {
        this.stdio.push(this.#toNodeStdio(streams[fd] === undefined ? defaults[fd] : streams[fd], fd))
      }
    } catch (error) {
      this.release()
      throw error
    }
  }

  get nodeOptions() {
    const { cwd, env, argv0 = this.#name, detached, uid, gid, windowsHide, windowsVerbatimArguments } = this.options
    // On Windows the program may be swapped for `cmd.exe`, which must keep its own name.
    const argv0Option = process.platform === "win32" ? { argv0: this.options.argv0 } : { argv0 }
    return { cwd, env, detached, uid, gid, windowsHide, windowsVerbatimArguments, stdio: this.stdio, ...argv0Option }
  }

  /** Closes the files that were opened for the child, once it has its own copies. */
  release(): void {
    this.#openedDescriptors.splice(0).forEach((fd) => closeSync(fd))
  }

  #toNodeStdio(stream: Stdio, fd: number): IOType | number {
    if (typeof stream !== "object" || stream === null) return stream ?? "ignore"
    if (stream instanceof BunFile && !BunFile.rangeOf(stream)) {
      const source = BunFile.sourceOf(stream)
      if (typeof source === "number") return source
      const opened = openSync(source, fd === 0 ? "r" : constants.O_WRONLY | constants.O_CREAT)
      this.#openedDescriptors.push(opened)
      return opened
    }
    if (fd !== 0) throw new TypeError('An output must be "pipe", "inherit", "ignore", a descriptor or a Bun.file')
    this.input = stream
    return "pipe"
  }
}

/** Bun throws at once for what Node reports in a later event, so the usual causes are checked beforehand. */
function findProgram(name: string, { cwd, env }: Options): string {
  if (cwd) accessSync(cwd)
  const program = which(name, { cwd, PATH: env?.PATH })
  if (program) return program
  if (basename(name) !== name) accessSync(resolve(cwd ?? "", name), constants.X_OK)
  throw Object.assign(new Error(`Executable not found in $PATH: "${name}"`), { code: "ENOENT", path: name })
}
