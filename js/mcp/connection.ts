// One connection to a server, from the handshake until it is lost or closed. It is never reopened.
import type { AuthProvider, Client, ClientOptions, Transport } from "@modelcontextprotocol/client"
import { version } from "../../package.json"
import { SERVICE } from "../diagnostics/journal.ts"
import { settlesSoon } from "../lib/abort.ts"
import type { LocalConfig, RemoteConfig, ServerConfig } from "./config.ts"
import { createHttpTransport, createSseTransport, isConnectionRefused, isSessionExpired, isStreamLost } from "./http.ts"
import { filterListings, type OnInvalid } from "./listings.ts"
import type { Sdk } from "./sdk.ts"

const MAX_PAGES = 1000
const MAX_PROBE_MS = 5000

type Negotiation = NonNullable<NonNullable<ClientOptions["versionNegotiation"]>["mode"]>

export interface ConnectionDeps {
  sdk: Sdk
  config: ServerConfig
  authProvider: AuthProvider | undefined
  createStdioTransport(config: LocalConfig): Transport
  onListChanged(): void
  onInvalid: OnInvalid
  onLost(reason: unknown): void
  warn(message: string): void
}

/** The request never reached a session of the server, so it is safe to send again. */
export class UndeliveredError extends Error {}

export class Connection {
  readonly #deps: ConnectionDeps
  readonly #requests = new Set<Promise<unknown>>()
  #client: Client | undefined
  #transport: Transport | undefined
  #closing: Promise<void> | undefined

  constructor(deps: ConnectionDeps) {
    this.#deps = deps
  }

  get isOpen(): boolean {
    return this.#client?.transport !== undefined && !this.#closing
  }

  async open(): Promise<void> {
    const { sdk, config, onLost } = this.#deps
    const client = config.type === "local" ? await this.#openLocal(config) : await this.#openRemote(config)
    this.#client = client
    client.onclose = () => onLost(config.type === "local" ? "the process has exited" : "the connection has closed")
    client.onerror = (error) => {
      if (!isStreamLost(sdk, error)) return
      onLost(error)
      // Replies come on the lost stream too. The SDK would reopen it as a new session, without initialising that.
      if (error instanceof sdk.SseError) void this.close()
    }
    const subscription = client.autoOpenedSubscription
    if (subscription && Object.keys(subscription.honoredFilter).length > 0)
      void subscription.closed.then(() => onLost("the stream of notifications has ended"))
  }

  async request<Result>(send: (client: Client) => Promise<Result>): Promise<Result> {
    const client = this.#client
    if (!client || !this.isOpen) throw new UndeliveredError("The connection to the MCP server has closed.")
    const request = send(client)
    this.#requests.add(request)
    try {
      return await request
    } catch (error) {
      if (!this.#wasUndelivered(error)) throw error
      throw new UndeliveredError(error.message, { cause: error })
    } finally {
      this.#requests.delete(request)
    }
  }

  /** Lets the running requests end first, so that each learns whether it may be sent again. */
  async drain(): Promise<void> {
    await Promise.allSettled(this.#requests)
    await this.close()
  }

  close(): Promise<void> {
    this.#closing ??= this.#closeTransport()
    return this.#closing
  }

  async #closeTransport(): Promise<void> {
    const transport = this.#transport
    // This frees the session on the server, which would otherwise keep it until it expires.
    if (transport instanceof this.#deps.sdk.StreamableHTTPClientTransport)
      await settlesSoon(transport.terminateSession().catch(() => {}))
    await transport?.close().catch(() => {})
  }

  #wasUndelivered(error: unknown): error is Error {
    const { sdk } = this.#deps
    if (error instanceof sdk.SdkError && error.code === sdk.SdkErrorCode.NotConnected) return true
    return isConnectionRefused(error) || (this.#transport?.sessionId !== undefined && isSessionExpired(sdk, error))
  }

  #openLocal(config: LocalConfig): Promise<Client> {
    return this.#negotiate(() => this.#deps.createStdioTransport(config))
  }

  async #openRemote(config: RemoteConfig): Promise<Client> {
    const { sdk, authProvider } = this.#deps
    try {
      return await this.#negotiate(() => createHttpTransport(sdk, config, authProvider))
    } catch (error) {
      if (error instanceof sdk.UnauthorizedError || config.protocol === "2026-07-28") throw error
      // Few servers still use the SSE transport, so the first error is the one that helps.
      return this.#handshake(createSseTransport(sdk, config, authProvider), "legacy").catch((sseError: unknown) => {
        throw sseError instanceof sdk.UnauthorizedError ? sseError : error
      })
    }
  }

  /** By default the 2025 handshake comes first, because some older servers exit or hang on the 2026 probe. */
  async #negotiate(createTransport: () => Transport): Promise<Client> {
    const { sdk, config } = this.#deps
    const { protocol } = config
    if (protocol === "2026-07-28") return this.#handshake(createTransport(), { pin: protocol })
    try {
      return await this.#handshake(createTransport(), protocol ?? "legacy")
    } catch (error) {
      const wasRefused =
        error instanceof sdk.ProtocolError || (error instanceof sdk.SdkHttpError && error.status === 400)
      const probeFailed = error instanceof sdk.SdkError && error.code === sdk.SdkErrorCode.EraNegotiationFailed
      if (protocol === undefined && wasRefused) return this.#handshake(createTransport(), "auto")
      if (protocol === "auto" && probeFailed) return this.#handshake(createTransport(), "legacy")
      throw error
    }
  }

  async #handshake(transport: Transport, mode: Negotiation): Promise<Client> {
    const { sdk, config, onListChanged, onInvalid, warn } = this.#deps
    await this.#transport?.close()
    if (this.#closing) throw new Error("the connection has closed")
    this.#transport = transport
    const onChange = { autoRefresh: false, debounceMs: 0, onChanged: onListChanged }
    // A local server that ignores the probe must leave time for the 2025 handshake.
    const isProbeOptional = mode === "auto" && config.type === "local"
    const probe = isProbeOptional ? { timeoutMs: Math.min(MAX_PROBE_MS, config.startupTimeoutMs / 2) } : {}
    const client = new sdk.Client(
      { name: SERVICE, version },
      {
        listMaxPages: MAX_PAGES,
        versionNegotiation: { mode, probe },
        listChanged: { tools: onChange, prompts: onChange },
        logger: { warn },
      },
    )
    // `listChanged` covers only the servers that declare that their lists change, and many do not declare it.
    client.setNotificationHandler("notifications/tools/list_changed", onListChanged)
    client.setNotificationHandler("notifications/prompts/list_changed", onListChanged)
    await client.connect(transport, { timeout: config.startupTimeoutMs })
    filterListings(sdk, transport, onInvalid)
    return client
  }
}
