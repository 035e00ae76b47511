// A shell command. It starts only once it is awaited, so that it can be configured first.
import { ShellError, type ShellOutput } from "./output.ts"
import { run, type Settings } from "./run.ts"
import type { Script } from "./script.ts"

export type Defaults = Settings & { throws: boolean }

export class ShellPromise extends Promise<ShellOutput> {
  static override get [Symbol.species]() {
    return Promise
  }

  readonly #settings: Defaults
  #start?: () => void

  constructor(script: Script, defaults: Defaults) {
    let settle!: (output: Promise<ShellOutput>) => void
    super((resolve) => (settle = resolve))
    this.#settings = { ...defaults }
    this.#start = () => settle(this.#execute(script))
  }

  cwd(cwd?: string): this {
    // As in Bun, these ask for the shell's own directory.
    return this.#configure(!cwd || cwd === "." || cwd === "./" ? {} : { cwd })
  }

  env(env?: Settings["env"]): this {
    return this.#configure(env ? { env } : {})
  }

  quiet(quiet = true): this {
    return this.#configure({ quiet })
  }

  nothrow(): this {
    return this.throws(false)
  }

  throws(throws: boolean): this {
    this.#settings.throws = throws
    return this
  }

  async text(encoding?: BufferEncoding): Promise<string> {
    return (await this.quiet()).text(encoding)
  }

  async json(): Promise<unknown> {
    return (await this.quiet()).json()
  }

  async bytes(): Promise<Uint8Array> {
    return (await this.quiet()).bytes()
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.quiet()).arrayBuffer()
  }

  async blob(): Promise<Blob> {
    return (await this.quiet()).blob()
  }

  async *lines(): AsyncGenerator<string> {
    yield* (await this.text()).split(process.platform === "win32" ? /\r?\n/ : "\n")
  }

  run(): this {
    this.#start?.()
    this.#start = undefined
    return this
  }

  // oxlint-disable-next-line unicorn/no-thenable -- this is a promise, and being awaited is what starts it
  override then<Fulfilled = ShellOutput, Rejected = never>(
    onFulfilled?: ((output: ShellOutput) => Fulfilled | PromiseLike<Fulfilled>) | null,
    onRejected?: ((reason: unknown) => Rejected | PromiseLike<Rejected>) | null,
  ): Promise<Fulfilled | Rejected> {
    this.run()
    return super.then(onFulfilled, onRejected)
  }

  #configure(settings: Settings): this {
    if (!this.#start) throw new Error("Shell is already running")
    Object.assign(this.#settings, settings)
    return this
  }

  async #execute(script: Script): Promise<ShellOutput> {
    const output = await run(script, this.#settings)
    if (output.exitCode !== 0 && this.#settings.throws) throw new ShellError(output)
    return output
  }
}
