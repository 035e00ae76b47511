// One configured server. It outlives its connections: a lost one is replaced after a back-off, or by the next request.
import { resolve } from "node:path"
import type { Client } from "@modelcontextprotocol/client"
import type { AuthHook, McpServerStatus } from "../../index.js"
import { describeThrown } from "../diagnostics/error.ts"
import { unlessAborted } from "../lib/abort.ts"
import { quoteWord } from "../lib/shell-words.ts"
import { Catalog, type Lists } from "./catalog.ts"
import { parseConfig, type ServerConfig } from "./config.ts"
import { Connection, UndeliveredError } from "./connection.ts"
import type { OnInvalid } from "./listings.ts"
import { type Credentials, OAuth, signInHelp } from "./oauth.ts"
import { importSdk, type Sdk } from "./sdk.ts"
import { StdioTransport } from "./stdio.ts"

const FIRST_RETRY_MS = 250
const MAX_RETRY_MS = 60_000
/** A connection that has lasted this long resets the back-off. One that ends sooner counts as a failure. */
const STABLE_AFTER_MS = 10_000
const MAX_QUOTED_OUTPUT = 300

export interface ServerDeps {
  directory: string
  env: Record<string, string>
  credentials: Credentials
  /** Rejects if `enforce` forbids the command of a local server. */
  admit(command: string, workdir: string | undefined): Promise<void>
  /** Hides the secrets that the config has substituted. */
  mask(text: string): string
  log(level: "info" | "warn", message: string): void
  onListsChanged(): void
  onStatusChanged(): void
  onInvalid: OnInvalid
}

interface Setup {
  sdk: Sdk
  config: ServerConfig
  oauth: OAuth | undefined
}

export class McpServer {
  readonly name: string
  /** The lists are kept while the server is disconnected, so that a model's tools do not change at each restart. */
  lists: Lists = { tools: [], prompts: [] }
  status: McpServerStatus["status"] = "connecting"
  error: string | undefined
  readonly #entry: unknown
  readonly #defaultTimeout: unknown
  readonly #deps: ServerDeps
  readonly #closed = new AbortController()
  /** Every connection, including those that are still opening or closing. */
  readonly #connections = new Set<Connection>()
  #setup: Setup | undefined
  #active: Connection | undefined
  #connecting: Promise<Connection> | undefined
  #connectedAt: number | undefined
  #retries = 0
  #retryTimer: NodeJS.Timeout | undefined
  #lastOutput = ""

  constructor(name: string, entry: unknown, defaultTimeout: unknown, deps: ServerDeps) {
    this.name = name
    this.#entry = entry
    this.#defaultTimeout = defaultTimeout
    this.#deps = deps
  }

  get authHook(): AuthHook | undefined {
    return this.#setup?.oauth?.hook
  }

  /** Whether a request is worth making. A server that has worked before is started again for it. */
  get mayAnswer(): boolean {
    return this.status === "failed" ? this.#connectedAt !== undefined : this.status !== "needs_auth"
  }

  /** Resolves once the server has listed its tools or has failed. It does nothing to a connected server. */
  async start(): Promise<void> {
    await this.#connection().catch(() => {})
  }

  /** A request that may have reached the server is never repeated, because it may have had an effect. */
  async request<Result>(
    send: (client: Client, options: { timeout: number; signal?: AbortSignal }) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const attempt = async (): Promise<Result> => {
      const connecting = this.#connection()
      const connection = await (signal ? unlessAborted(signal, connecting) : connecting)
      const { config } = await this.#prepare()
      try {
        return await connection.request((client) => send(client, { timeout: config.requestTimeoutMs, signal }))
      } catch (error) {
        if (error instanceof UndeliveredError || this.#needsSignIn(error)) this.#onLost(connection, error)
        throw this.#explain(error)
      }
    }
    try {
      return await attempt()
    } catch (error) {
      if (error instanceof UndeliveredError) return attempt()
      throw error
    }
  }

  async close(): Promise<void> {
    this.#closed.abort(new Error(`The MCP server "${this.name}" has been stopped.`))
    clearTimeout(this.#retryTimer)
    this.#active = undefined
    await Promise.all(Array.from(this.#connections, (connection) => connection.close()))
  }

  async #connection(): Promise<Connection> {
    this.#closed.signal.throwIfAborted()
    if (this.#active) return this.#active
    this.#connecting ??= this.#connect().finally(() => {
      this.#connecting = undefined
    })
    return this.#connecting
  }

  async #connect(): Promise<Connection> {
    clearTimeout(this.#retryTimer)
    try {
      const connection = await this.#open(await unlessAborted(this.#closed.signal, this.#prepare()))
      this.#active = connection
      this.#connectedAt = performance.now()
      this.#setStatus("connected")
      return connection
    } catch (cause) {
      this.#closed.signal.throwIfAborted()
      this.#onFailure(cause)
      if (this.status === "needs_auth") throw this.#explain(cause)
      throw new Error(`The MCP server "${this.name}" is unavailable: ${this.error}`, { cause })
    }
  }

  /** A successful setup is cached, so that an `enforce` rule does not ask about the command at each restart. */
  async #prepare(): Promise<Setup> {
    if (this.#setup) return this.#setup
    const { admit, credentials, log } = this.#deps
    const config = parseConfig(this.#entry, this.#defaultTimeout)
    if (config.type === "local") await admit(config.command.map(quoteWord).join(" "), config.cwd)
    const sdk = await importSdk()
    const oauth =
      config.type === "remote" && config.oauth
        ? new OAuth(this.name, config, {
            sdk,
            credentials,
            closed: this.#closed.signal,
            onSignedIn: () => this.#startAfterSignIn(),
            warn: (message) => log("warn", message),
          })
        : undefined
    this.#setup = { sdk, config, oauth }
    return this.#setup
  }

  async #startAfterSignIn(): Promise<void> {
    // An attempt that is under way may have read the old credential.
    await this.#connecting?.catch(() => {})
    await this.start()
  }

  async #open(setup: Setup): Promise<Connection> {
    this.#closed.signal.throwIfAborted()
    const { startupTimeoutMs } = setup.config
    const { connection, catalog } = this.#createConnection(setup)
    const previous = [...this.#connections]
    this.#connections.add(connection)
    const deadline = new AbortController()
    const expire = () => deadline.abort(new Error(`it did not list its tools within ${startupTimeoutMs} ms`))
    const timer = setTimeout(expire, startupTimeoutMs)
    const handshake = async (): Promise<void> => {
      // The previous process may still hold a port or a lock file.
      if (setup.config.type === "local") await Promise.all(previous.map((each) => each.close()))
      this.#lastOutput = ""
      await connection.open()
      await catalog.load()
    }
    try {
      await unlessAborted(this.#closed.signal, unlessAborted(deadline.signal, handshake()))
      if (!connection.isOpen) throw new Error("the connection has closed")
      return connection
    } catch (error) {
      await connection.close()
      this.#connections.delete(connection)
      throw error
    } finally {
      clearTimeout(timer)
    }
  }

  #createConnection({ sdk, config, oauth }: Setup): { connection: Connection; catalog: Catalog } {
    const { directory, env, log, onInvalid, onListsChanged } = this.#deps
    const warn = (message: string) => log("warn", message)
    const onStderr = (line: string) => {
      if (line.trim()) this.#lastOutput = line
      log("info", line)
    }
    const connection: Connection = new Connection({
      sdk,
      config,
      authProvider: oauth?.provider,
      createStdioTransport: ({ command, cwd = ".", environment }) =>
        new StdioTransport(sdk, { command, cwd: resolve(directory, cwd), env: { ...env, ...environment }, onStderr }),
      onListChanged: () => catalog.invalidate(),
      onLost: (reason) => this.#onLost(connection, reason),
      onInvalid,
      warn,
    })
    const catalog: Catalog = new Catalog({
      connection,
      timeoutMs: config.startupTimeoutMs,
      current: () => this.lists,
      onChange: (lists) => {
        this.lists = lists
        onListsChanged()
      },
      warn,
    })
    return { connection, catalog }
  }

  #onLost(connection: Connection, reason: unknown): void {
    if (connection !== this.#active) return
    this.#active = undefined
    void connection.drain().then(() => this.#connections.delete(connection))
    if (performance.now() - (this.#connectedAt ?? 0) > STABLE_AFTER_MS) this.#retries = 0
    if (this.#setup?.config.type === "local" || this.#needsSignIn(reason)) return this.#onFailure(reason)
    // Sessions expire and streams drop in normal use, so this is a failure only if reconnecting fails.
    this.#deps.log("info", `Reconnecting: ${describeThrown(reason)}`)
    this.#setStatus("connecting")
    this.#scheduleRetry()
  }

  #onFailure(cause: unknown): void {
    const { mask } = this.#deps
    if (this.#needsSignIn(cause)) {
      this.#setup?.oauth?.noteRefusal(cause)
      return this.#setStatus("needs_auth", "it needs a sign-in")
    }
    const output = this.#lastOutput && `. Its last output: ${mask(this.#lastOutput).slice(0, MAX_QUOTED_OUTPUT)}`
    this.#setStatus("failed", mask(describeWithCause(cause)) + output)
    // A remote server may come up later. A command that has never worked needs a fix and a reload.
    if (this.#setup?.config.type === "remote" || this.#connectedAt !== undefined) this.#scheduleRetry()
  }

  #scheduleRetry(): void {
    const backOffMs = Math.min(FIRST_RETRY_MS * 2 ** this.#retries++, MAX_RETRY_MS)
    // The jitter keeps the replicas of a service from reconnecting all at once.
    const delayMs = backOffMs * (0.75 + Math.random() / 4)
    this.#retryTimer = setTimeout(() => void this.start(), delayMs).unref()
  }

  #needsSignIn(error: unknown): boolean {
    return this.#setup?.oauth?.isRefusal(error) ?? false
  }

  /** Names the server and the remedy in the errors where the SDK's own message does not. */
  #explain(cause: unknown): unknown {
    const sdk = this.#setup?.sdk
    if (this.#needsSignIn(cause))
      return new Error(`The MCP server "${this.name}" needs a sign-in. ${signInHelp(this.name)}`, { cause })
    if (sdk && cause instanceof sdk.SdkError && cause.code === sdk.SdkErrorCode.ConnectionClosed)
      return new Error(`The MCP server "${this.name}" went away before it replied.`, { cause })
    return cause
  }

  #setStatus(status: McpServerStatus["status"], error?: string): void {
    if (this.#closed.signal.aborted || (status === this.status && error === this.error)) return
    this.status = status
    this.error = error
    this.#deps.onStatusChanged()
  }
}

/** Node's `fetch` says only "fetch failed", and has the reason in `cause`. */
function describeWithCause(error: unknown): string {
  const hasReason = error instanceof TypeError && error.cause !== undefined
  return hasReason ? `${error.message}: ${describeThrown(error.cause)}` : describeThrown(error)
}
