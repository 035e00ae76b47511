// The `websocket` option of `Bun.serve`: connections, their handlers and the topics that they subscribe to.
import type { IncomingMessage } from "node:http"
import type { WebSocket } from "ws"
import { type Binary, toBuffer, toBytes } from "../bytes.ts"
import { library } from "../libraries.ts"

type Message = string | Binary

export interface WebSocketHandler {
  open?(socket: ServerWebSocket): unknown
  message?(socket: ServerWebSocket, message: Message): unknown
  close?(socket: ServerWebSocket, code: number, reason: string): unknown
  drain?(socket: ServerWebSocket): unknown
  ping?(socket: ServerWebSocket, data: Message): unknown
  pong?(socket: ServerWebSocket, data: Message): unknown
  maxPayloadLength?: number
  perMessageDeflate?: boolean | object
  publishToSelf?: boolean
  backpressureLimit?: number
  closeOnBackpressureLimit?: boolean
}

export interface UpgradeOptions {
  data?: unknown
  headers?: ConstructorParameters<typeof Headers>[0]
}

const defaultLimit = 16 * 1024 * 1024

/** The open connections of one server. */
export class WebSockets {
  readonly connections = new Set<ServerWebSocket>()
  handler?: WebSocketHandler

  /** Returns whether the handshake was valid. If not, the client has already been told why. */
  accept(incoming: IncomingMessage, { data, headers }: UpgradeOptions): boolean {
    const extraHeaders = new Headers(headers)
    const protocol = extraHeaders.get("sec-websocket-protocol")
    extraHeaders.delete("sec-websocket-protocol")
    const handshake = new (library("ws").WebSocketServer)({
      noServer: true,
      clientTracking: false,
      maxPayload: this.handler?.maxPayloadLength ?? defaultLimit,
      perMessageDeflate: Boolean(this.handler?.perMessageDeflate),
      ...(protocol && { handleProtocols: () => protocol }),
    })
    handshake.on("headers", (lines) => extraHeaders.forEach((value, name) => lines.push(`${name}: ${value}`)))

    let accepted = false
    handshake.handleUpgrade(incoming, incoming.socket, Buffer.alloc(0), (peer) => {
      accepted = true
      const socket = new ServerWebSocket(this, peer, data, incoming.socket.remoteAddress)
      this.connections.add(socket)
      incoming.socket.on("drain", () => this.notify((handler) => handler.drain?.(socket)))
      this.notify((handler) => handler.open?.(socket))
    })
    return accepted
  }

  subscribers(topic: string): ServerWebSocket[] {
    return [...this.connections].filter((socket) => socket.isSubscribed(topic))
  }

  publish(topic: string, message: Message, compress?: boolean, except?: ServerWebSocket): number {
    const receivers = this.subscribers(topic).filter((socket) => socket !== except)
    for (const socket of receivers) socket.send(message, compress)
    return receivers.length > 0 ? toBuffer(message).length : 0
  }

  /** A handler's failure is printed, as in Bun, and the connection stays open. */
  notify(call: (handler: WebSocketHandler) => unknown): void {
    new Promise((resolve) => resolve(this.handler && call(this.handler))).catch(console.error)
  }
}

export class ServerWebSocket {
  binaryType: "nodebuffer" | "arraybuffer" | "uint8array" = "nodebuffer"
  readonly #sockets: WebSockets
  readonly #peer: WebSocket
  readonly #topics = new Set<string>()

  constructor(
    sockets: WebSockets,
    peer: WebSocket,
    public data: unknown,
    readonly remoteAddress: string | undefined,
  ) {
    this.#sockets = sockets
    this.#peer = peer
    peer.on("message", (bytes: Buffer, binary) => {
      sockets.notify((handler) => handler.message?.(this, binary ? this.#toBinaryType(bytes) : bytes.toString()))
    })
    peer.on("ping", (bytes) => sockets.notify((handler) => handler.ping?.(this, this.#toBinaryType(bytes))))
    peer.on("pong", (bytes) => sockets.notify((handler) => handler.pong?.(this, this.#toBinaryType(bytes))))
    // A protocol error is followed by `close`, which is how Bun reports it.
    peer.on("error", () => {})
    peer.on("close", (code, reason) => {
      sockets.connections.delete(this)
      this.#topics.clear()
      sockets.notify((handler) => handler.close?.(this, code, reason.toString()))
    })
  }

  get readyState(): number {
    return this.#peer.readyState
  }

  get subscriptions(): string[] {
    return [...this.#topics]
  }

  /** Gives the number of bytes sent, or 0 if the message was dropped. */
  send(message: Message, compress = false): number {
    if (this.readyState !== this.#peer.OPEN) return 0
    if (this.getBufferedAmount() > (this.#sockets.handler?.backpressureLimit || defaultLimit)) {
      if (this.#sockets.handler?.closeOnBackpressureLimit) this.terminate()
      return 0
    }
    const bytes = toBuffer(message)
    this.#peer.send(bytes, { binary: typeof message !== "string", compress })
    return bytes.length
  }

  readonly sendText = this.send
  readonly sendBinary = this.send

  publish(topic: string, message: Message, compress?: boolean): number {
    return this.#sockets.publish(topic, message, compress, this.#sockets.handler?.publishToSelf ? undefined : this)
  }

  readonly publishText = this.publish
  readonly publishBinary = this.publish

  subscribe(topic: string): boolean {
    this.#topics.add(topic)
    return true
  }

  unsubscribe(topic: string): boolean {
    return this.#topics.delete(topic)
  }

  isSubscribed(topic: string): boolean {
    return this.#topics.has(topic)
  }

  ping(data: Message = ""): number {
    this.#peer.ping(toBuffer(data))
    return toBuffer(data).length
  }

  pong(data: Message = ""): number {
    this.#peer.pong(toBuffer(data))
    return toBuffer(data).length
  }

  cork<Result>(batch: (socket: this) => Result): Result {
    return batch(this)
  }

  getBufferedAmount(): number {
    return this.#peer.bufferedAmount
  }

  close(code = 1000, reason?: string): void {
    this.#peer.close(code, reason)
  }

  terminate(): void {
    this.#peer.terminate()
  }

  #toBinaryType(bytes: Buffer): Binary {
    if (this.binaryType === "nodebuffer") return bytes
    return this.binaryType === "uint8array" ? toBytes(bytes) : toBytes(bytes).buffer
  }
}
