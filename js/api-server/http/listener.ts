// Serves `serverUrl`: a loopback port that answers only this user's programs, and never keeps the process alive.
import type { IncomingMessage, Server, ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import type { Report } from "../../diagnostics/error.ts"
import { type Owner, findConnectionOwner } from "./peer.ts"

const MAX_BODY_BYTES = 32 * 2 ** 20
const LOOPBACK = "127.0.0.1"

export interface Listener {
  origin: string
  close(): void
}

/** The port is bound by the time this returns, because a plugin reads the address synchronously. */
export function startListener(report: Report, answer: (request: Request) => Promise<Response>): Listener {
  const server = process.getBuiltinModule("node:http").createServer((incoming, outgoing) => {
    serve(incoming, outgoing).catch(() => outgoing.destroy())
  })
  bindSynchronously(server)
  server.unref()
  server.on("connection", (socket) => socket.unref())
  server.on("error", (error) =>
    report({ severity: "warning", code: "server-url", message: `serverUrl failed: ${error.message}` }),
  )

  const { port } = server.address() as AddressInfo
  const origin = `http://${LOOPBACK}:${port}`
  const owners = new WeakMap<object, Promise<Owner>>()

  /** Returns the reason to refuse a request, or `undefined` if it may be served. */
  async function refusalReason({ headers, socket }: IncomingMessage): Promise<string | undefined> {
    // Browsers add these headers to a page's requests. The `Host` check stops DNS rebinding, where a page points its
    // own host name at the loopback address.
    const isFromWebPage =
      "origin" in headers ||
      "sec-fetch-site" in headers ||
      ![`${LOOPBACK}:${port}`, `localhost:${port}`].includes(headers.host ?? "")
    if (isFromWebPage) return "it came from a web page, or under another host name"
    if (!owners.has(socket)) owners.set(socket, findConnectionOwner(socket, port))
    const owner = await owners.get(socket)
    if (owner === "this user") return undefined
    return owner === "another user"
      ? "it came from another user's process"
      : "the system did not say which user it came from"
  }

  async function serve(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const reason = await refusalReason(incoming)
    if (reason) {
      const message = `serverUrl refused a request because ${reason}.`
      report({
        severity: "warning",
        code: "request-refused",
        message,
        help: "A plugin's `client` needs no connection, and always works.",
      })
      return send(errorResponse(403, "Forbidden", message), outgoing)
    }
    const body = await readBody(incoming)
    if (!body) return send(errorResponse(413, "BadRequest", "The body is larger than 32 MiB."), outgoing)
    const { method = "GET", url = "/" } = incoming
    const init = { method, ...(method !== "GET" && method !== "HEAD" && { body }) }
    return send(await answer(new Request(`${origin}/${url.replace(/^\//, "")}`, init)), outgoing)
  }

  return {
    origin,
    close() {
      // Bun 1.4.0 leaves connections open unless they are closed before the server.
      server.closeAllConnections()
      server.close()
    },
  }
}

/** Given an address, Node's `listen` binds a tick later. `node:net` exports the step that binds, for `node:cluster`. */
function bindSynchronously(server: Server): void {
  if (process.versions.bun) return void server.listen({ host: LOOPBACK, port: 0 })
  // The arguments are the address, the port (0 for any free port) and the IP version.
  const handle: object | number = Reflect.get(process.getBuiltinModule("node:net"), "_createServerHandle")(
    LOOPBACK,
    0,
    4,
  )
  if (typeof handle === "number") throw new Error(`serverUrl cannot listen on ${LOOPBACK} (error ${handle}).`)
  server.listen(handle)
}

function errorResponse(status: number, name: string, message: string): Response {
  return Response.json({ name, data: { message } }, { status })
}

/**
 * Returns `undefined` if the body is too large. The excess is read and dropped, so that the sender sees the refusal.
 */
async function readBody(incoming: IncomingMessage): Promise<Buffer<ArrayBuffer> | undefined> {
  const chunks: Buffer[] = []
  let length = 0
  for await (const chunk of incoming) {
    length += chunk.length
    if (length <= MAX_BODY_BYTES) chunks.push(chunk)
  }
  return length <= MAX_BODY_BYTES ? Buffer.concat(chunks) : undefined
}

async function send(response: Response, outgoing: ServerResponse): Promise<void> {
  outgoing.writeHead(response.status, Object.fromEntries(response.headers))
  if (!response.body) return void outgoing.end()
  const { Readable, promises } = process.getBuiltinModule("node:stream")
  await promises.pipeline(Readable.fromWeb(response.body), outgoing)
}
