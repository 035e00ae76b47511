// `Bun.serve`: an HTTP and WebSocket server that is listening by the time it is returned.
import type { IncomingMessage, Server as NodeServer, ServerResponse } from "node:http"
import type { AddressInfo, Socket } from "node:net"
import type { Binary } from "../bytes.ts"
import { refuseOptions } from "../unsupported.ts"
import { send, toRequest } from "./exchange.ts"
import { listen } from "./listen.ts"
import { type Handler, Router, type Routes } from "./routes.ts"
import { type UpgradeOptions, type WebSocketHandler, WebSockets } from "./websocket.ts"

interface Options {
  port?: number | string
  hostname?: string
  unix?: string
  ipv6Only?: boolean
  id?: string
  development?: boolean | object
  /** In seconds. */
  idleTimeout?: number
  maxRequestBodySize?: number
  routes?: Routes
  static?: Routes
  websocket?: WebSocketHandler
  fetch?: Handler
  error?(error: unknown): ReturnType<Handler>
}

export function serve(options: Options): Server {
  refuseOptions("Bun.serve", options, ["tls", "key", "cert", "reusePort", "http2", "http3", "app"])
  if (!options.fetch && !options.routes && !options.static) {
    throw new TypeError("Bun.serve() needs a `fetch` handler or `routes`")
  }
  return new Server(options)
}

export class Server {
  readonly id: string
  readonly development: boolean
  readonly protocol = "http"
  readonly hostname?: string
  readonly port?: number
  readonly address: AddressInfo | string
  readonly url: URL
  pendingRequests = 0

  readonly #server: NodeServer
  readonly #webSockets = new WebSockets()
  readonly #exchanges = new WeakMap<Request, { incoming: IncomingMessage; upgradable: boolean; upgraded?: boolean }>()
  readonly #closed: Promise<void>
  readonly #maxBodySize: number
  #handlers: Pick<Options, "fetch" | "error"> = {}
  #router = new Router()

  constructor(options: Options) {
    const { BUN_PORT, PORT, NODE_PORT, NODE_ENV } = process.env
    this.#maxBodySize = options.maxRequestBodySize ?? 128 * 1024 * 1024
    this.reload(options)
    this.id = options.id ?? ""
    this.development = Boolean(options.development ?? NODE_ENV !== "production")

    const http = process.getBuiltinModule("node:http")
    this.#server = http.createServer((incoming, outgoing) => this.#handleRequest(incoming, outgoing, false))
    this.#server.timeout = (options.idleTimeout ?? 0) * 1000
    // Without a listener, Node treats a request to upgrade as any other, which suits a server without WebSockets.
    if (options.websocket) this.#server.on("upgrade", this.#handleUpgrade.bind(this))
    this.#closed = new Promise((resolve) => this.#server.once("close", resolve))
    listen(this.#server, { ...options, port: Number(options.port ?? BUN_PORT ?? PORT ?? NODE_PORT ?? 3000) })

    this.address = options.unix ?? (this.#server.address() as AddressInfo)
    if (typeof this.address === "string") {
      this.url = new URL(`unix://${this.address}`)
    } else {
      this.port = this.address.port
      this.hostname = options.hostname || "localhost"
      this.url = new URL(`http://${this.hostname.replace(/^[^[]*:.*/, "[$&]")}:${this.port}`)
    }
  }

  get pendingWebSockets(): number {
    return this.#webSockets.connections.size
  }

  /** Swaps the handlers. The address stays. */
  reload(options: Options): this {
    const routes = options.routes ?? options.static
    if (routes) this.#router = new Router(routes)
    this.#handlers = { fetch: options.fetch ?? this.#handlers.fetch, error: options.error ?? this.#handlers.error }
    if (options.websocket) this.#webSockets.handler = options.websocket
    return this
  }

  stop(closeActiveConnections = false): Promise<void> {
    if (this.#server.listening) this.#server.close()
    if (closeActiveConnections) {
      this.#server.closeAllConnections()
      for (const socket of this.#webSockets.connections) socket.terminate()
    }
    return this.#closed
  }

  closeIdleConnections(): void {
    this.#server.closeIdleConnections()
  }

  /** Calls the `fetch` handler directly. */
  async fetch(input: Request | string, init?: RequestInit): Promise<Response | undefined> {
    const request = typeof input === "string" ? new Request(new URL(input, this.#base), init) : input
    if (!this.#handlers.fetch) throw new Error("fetch() requires the server to have a fetch handler")
    return this.#handlers.fetch.call(this, request, this)
  }

  upgrade(request: Request, options: UpgradeOptions = {}): boolean {
    if (!this.#webSockets.handler) throw new TypeError('To enable websocket support, set "websocket" in Bun.serve({})')
    const exchange = this.#exchanges.get(request)
    if (!exchange?.upgradable || exchange.upgraded) return false
    exchange.upgraded = true
    return this.#webSockets.accept(exchange.incoming, options)
  }

  publish(topic: string, message: string | Binary, compress?: boolean): number {
    return this.#webSockets.publish(topic, message, compress)
  }

  subscriberCount(topic: string): number {
    return this.#webSockets.subscribers(topic).length
  }

  requestIP(request: Request): AddressInfo | null {
    const socket = this.#exchanges.get(request)?.incoming.socket
    if (!socket?.remoteAddress) return null
    return { address: socket.remoteAddress, family: socket.remoteFamily!, port: socket.remotePort! }
  }

  timeout(request: Request, seconds: number): void {
    this.#exchanges.get(request)?.incoming.socket.setTimeout(seconds * 1000)
  }

  ref(): void {
    this.#server.ref()
  }

  unref(): void {
    this.#server.unref()
  }

  [Symbol.dispose](): void {
    void this.stop(true)
  }

  get #base(): URL {
    return this.port === undefined ? new URL("http://localhost") : this.url
  }

  /** Node hands over a bare socket here, though the handler may well answer with an ordinary response. */
  #handleUpgrade(incoming: IncomingMessage, socket: Socket, head: Buffer): void {
    socket.on("error", () => socket.destroy()).unshift(head)
    const outgoing = new (process.getBuiltinModule("node:http").ServerResponse)(incoming)
    outgoing.shouldKeepAlive = false
    outgoing.assignSocket(socket)
    outgoing.once("finish", () => socket.destroySoon())
    void this.#handleRequest(incoming, outgoing, incoming.headers.upgrade?.toLowerCase() === "websocket")
  }

  async #handleRequest(incoming: IncomingMessage, outgoing: ServerResponse, upgradable: boolean): Promise<void> {
    if (Number(incoming.headers["content-length"]) > this.#maxBodySize) return void outgoing.writeHead(413).end()
    let request: Request
    try {
      request = toRequest(incoming, outgoing, this.#base, this.#maxBodySize)
    } catch {
      return void outgoing.writeHead(400).end()
    }
    const exchange = { incoming, upgradable, upgraded: false }
    this.#exchanges.set(request, exchange)
    // A request's signal stops working once the request is garbage collected, so this listener holds the request until
    // the response ends.
    outgoing.once("close", () => {
      this.#exchanges.delete(request)
      // A stopping server would otherwise wait for the client to let go of this connection.
      if (!this.#server.listening) this.#server.closeIdleConnections()
    })

    this.pendingRequests++
    try {
      const handler = this.#router.find(request) ?? this.#handlers.fetch
      const response = handler ? await handler.call(this, request, this) : new Response(null, { status: 404 })
      if (!exchange.upgraded) await send(response ?? new Response(null, { status: 204 }), outgoing)
    } catch (error) {
      if (exchange.upgraded || outgoing.headersSent) console.error(error)
      else await send(await this.#errorToResponse(error), outgoing).catch(() => outgoing.destroy())
    } finally {
      this.pendingRequests--
    }
  }

  async #errorToResponse(error: unknown): Promise<Response> {
    try {
      const response = await this.#handlers.error?.call(this, error)
      if (response) return response
      console.error(error)
    } catch (failure) {
      console.error(failure)
    }
    return new Response("Something went wrong!", { status: 500 })
  }
}
