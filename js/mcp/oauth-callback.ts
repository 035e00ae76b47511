// Listens on the loopback interface for the browser's return from a sign-in.
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { onAbort } from "../lib/abort.ts"

const SIGN_IN_TIMEOUT_MS = 10 * 60_000

export interface CallbackListener {
  /** With the port that was chosen, if it was 0. */
  redirectUrl: string
  /** The redirect's query. Rejects if the listener closes first. */
  result: Promise<URLSearchParams>
  close(): void
}

export function isLoopback({ protocol, hostname }: URL): boolean {
  return protocol === "http:" && ["127.0.0.1", "localhost", "[::1]"].includes(hostname)
}

export async function listenForCallback(
  address: string,
  state: string,
  closed: AbortSignal,
): Promise<CallbackListener> {
  const url = new URL(address)
  const server = createServer()
  await once(server.listen(Number(url.port || 80), url.hostname === "[::1]" ? "::1" : "127.0.0.1"), "listening")

  let cancel: (reason: Error) => void
  const result = new Promise<URLSearchParams>((resolve, reject) => {
    cancel = reject
    server.on("request", (request, response) => {
      const [path, query] = (request.url ?? "").split(/\?(.*)/s)
      const params = new URLSearchParams(query)
      const headers = { "content-type": "text/plain; charset=utf-8", connection: "close" }
      // Any web page can send a request here, so one without the state must not end the sign-in.
      if (path !== url.pathname || params.get("state") !== state) {
        response.writeHead(400, headers).end("This is not the sign-in that was started.")
        return
      }
      response.once("close", () => resolve(params))
      response.writeHead(200, headers).end("You can close this page and return to the agent.")
    })
  })
  const timer = setTimeout(() => cancel(new Error("It was not finished within ten minutes.")), SIGN_IN_TIMEOUT_MS)
  const close = () => cancel(new Error("It was cancelled."))
  const stopListening = onAbort(closed, close)
  const cleanUp = () => {
    clearTimeout(timer)
    stopListening()
    server.close()
    server.closeAllConnections()
  }
  result.then(cleanUp, cleanUp)

  // A registered address must be sent exactly as it was written.
  if (url.port !== "0") return { redirectUrl: address, result, close }
  url.port = String((server.address() as AddressInfo).port)
  return { redirectUrl: url.href, result, close }
}
