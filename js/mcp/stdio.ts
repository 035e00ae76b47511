// The transport to a local server. The SDK's own ends only the process that it started, and closes on a large reply.
import { once } from "node:events"
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client"
import crossSpawn from "cross-spawn"
import { settlesSoon } from "../lib/abort.ts"
import { ProcessGroup } from "../lib/process-group.ts"
import { EXECUTABLES_AND_BATCH_FILES, locateProgram } from "../lib/programs.ts"
import { LineSplitter } from "./lines.ts"
import { MAX_MESSAGE_BYTES, tooLargeResponse } from "./message-limit.ts"
import type { Sdk } from "./sdk.ts"

const MAX_LOG_LINE_BYTES = 16 * 1024

/** Without this, a batch file such as `npx` would look in the project's folder for the programs that it starts. */
const PLATFORM_VARIABLES = process.platform === "win32" && { NoDefaultCurrentDirectoryInExePath: "1" }

export interface StdioOptions {
  command: string[]
  cwd: string
  env: Record<string, string>
  onStderr(line: string): void
}

export class StdioTransport implements Transport {
  onmessage?: Transport["onmessage"]
  onerror?: Transport["onerror"]
  onclose?: Transport["onclose"]
  readonly #sdk: Sdk
  readonly #options: StdioOptions
  #group: ProcessGroup | undefined
  #outputClosed: Promise<unknown> = Promise.resolve()
  #closing: Promise<void> | undefined

  constructor(sdk: Sdk, options: StdioOptions) {
    this.#sdk = sdk
    this.#options = options
  }

  /** The SDK recognises a stdio transport by `pid` and `stderr`. */
  get pid(): number | undefined {
    return this.#group?.leader.pid
  }

  get stderr(): NodeJS.ReadableStream | null | undefined {
    return this.#group?.leader.stderr
  }

  async start(): Promise<void> {
    if (this.#closing) throw this.#notConnected()
    const { command, cwd, env, onStderr } = this.#options
    const environment = { ...this.#sdk.getDefaultEnvironment(), ...PLATFORM_VARIABLES, ...env }
    const [name = "", ...args] = command
    const program = locateProgram(name, environment, EXECUTABLES_AND_BATCH_FILES)
    this.#group = new ProcessGroup([program, ...args], { cwd, env: environment, stdio: "pipe" }, crossSpawn)
    this.#group.watch()
    const { leader } = this.#group
    const messages = new LineSplitter(MAX_MESSAGE_BYTES, {
      onLine: (line) => this.#receive(line),
      onOverflow: (start, end) => {
        const response = tooLargeResponse(start, end)
        if (response) this.onmessage?.(response)
      },
    })
    const log = new LineSplitter(MAX_LOG_LINE_BYTES, {
      onLine: onStderr,
      onOverflow: (start) => onStderr(`${start}… (line truncated)`),
    })
    leader.stdout?.on("data", (chunk: Buffer) => messages.write(chunk))
    leader.stderr?.on("data", (chunk: Buffer) => log.write(chunk)).on("end", () => log.end())
    for (const emitter of [leader, leader.stdin, leader.stdout, leader.stderr])
      emitter?.on("error", (error: Error) => this.onerror?.(error))
    this.#outputClosed = new Promise((resolve) => leader.once("close", resolve))
    // The pipes do not show that the server has ended, since a child of the server may hold them open.
    leader.once("exit", () => void this.close())
    await once(leader, "spawn")
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const input = this.#group?.leader.stdin
    if (this.#closing || !input?.writable) throw this.#notConnected()
    input.write(this.#sdk.serializeMessage(message))
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop()
    return this.#closing
  }

  async #stop(): Promise<void> {
    await this.#group?.stop()
    // The last output usually says why the server ended.
    await settlesSoon(this.#outputClosed)
    for (const stream of this.#group?.leader.stdio ?? []) stream?.destroy()
    this.onclose?.()
  }

  #receive(line: string): void {
    try {
      this.onmessage?.(this.#sdk.deserializeMessage(line))
    } catch (cause) {
      // Many servers print a banner or a log line to standard output.
      this.onerror?.(new Error("The server printed a line that is not a message.", { cause }))
    }
  }

  #notConnected(): Error {
    return new this.#sdk.SdkError(this.#sdk.SdkErrorCode.NotConnected, "the process has exited")
  }
}
