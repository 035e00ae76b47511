// Binds a server synchronously. `Bun.serve` knows its port, or throws, at once, whereas Node's `listen` reports a tick
// later.
import type { Server } from "node:net"
import { getSystemErrorName } from "node:util"
import { unsupported } from "../unsupported.ts"

interface Handle {
  getsockname?(address: object): number
  close(): void
}

/** The step of `listen` that binds. `node:net` exports it for `node:cluster`, without documenting it. */
type Bind = (address: string, port: number, family: number, fd?: number, flags?: number) => Handle | number

export interface Address {
  port: number
  hostname?: string
  unix?: string
  ipv6Only?: boolean
}

export function listen(server: Server, { port, hostname, unix, ipv6Only }: Address): void {
  const net = process.getBuiltinModule("node:net")
  const bind: Bind = Reflect.get(net, "_createServerHandle")
  const ip = hostname === "localhost" ? "127.0.0.1" : (hostname ?? "").replace(/^\[|\]$/g, "")
  // Node resolves names only asynchronously.
  if (ip && !net.isIP(ip)) throw unsupported("A `hostname` other than localhost or an IP address")

  const handle = unix ? bind(unix, -1, -1) : bind(ip, port, net.isIP(ip) || 4, undefined, ipv6Only ? 1 : 0)
  // libuv reports "address in use" only at the next call on the socket.
  const errno = typeof handle === "number" ? handle : (handle.getsockname?.({}) ?? 0)
  if (errno === 0) return void server.listen(handle)

  if (typeof handle !== "number") handle.close()
  const code = getSystemErrorName(errno)
  const cause = code === "EADDRINUSE" && !unix ? `Is port ${port} in use?` : `${code}: ${unix ?? `${ip}:${port}`}`
  throw Object.assign(new Error(`Failed to start server. ${cause}`), { code, errno, syscall: "listen" })
}
