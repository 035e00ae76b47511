// Converts Node's request to a web `Request`, and writes a web `Response` to Node's response.
import type { IncomingMessage, ServerResponse } from "node:http"
import { pipeline } from "node:stream/promises"
import { setImmediate } from "node:timers/promises"
import { toBuffer } from "../bytes.ts"

export function toRequest(incoming: IncomingMessage, outgoing: ServerResponse, base: URL, maxBodySize: number) {
  const { method, url = "/", headers, headersDistinct } = incoming
  const disconnect = new AbortController()
  outgoing.once("close", () => outgoing.writableFinished || disconnect.abort())
  const hasBody = method !== "GET" && method !== "HEAD" && (headers["transfer-encoding"] || headers["content-length"])
  // Joined as text, because a path such as `//a` would resolve as a host.
  return new Request(url.startsWith("/") ? `${base.protocol}//${headers.host ?? base.host}${url}` : url, {
    method,
    headers: Object.entries(headersDistinct).flatMap(([name, values]) => values!.map((value) => [name, value])),
    body: hasBody ? ReadableStream.from(limitSize(incoming, maxBodySize)) : null,
    duplex: "half",
    signal: disconnect.signal,
  })
}

async function* limitSize(body: IncomingMessage, limit: number): AsyncGenerator<Uint8Array> {
  let total = 0
  for await (const chunk of body.iterator({ destroyOnReturn: false })) {
    total += chunk.length
    if (total > limit) throw new Error("Request body exceeded maxRequestBodySize")
    yield chunk
  }
}

/** Rejects if the body fails. If it fails at once, `outgoing` is untouched and can still carry an error page. */
export async function send(response: Response, outgoing: ServerResponse): Promise<void> {
  const reader = response.body?.getReader()
  const cancel = () => void reader?.cancel().catch(() => {})
  if (outgoing.destroyed) return cancel()
  outgoing.once("close", cancel)

  const read = async () => {
    const next = await reader?.read()
    return next && !next.done ? toBuffer(next.value) : undefined
  }
  // A body that is complete at once goes out with its length. Anything else is streamed as it comes.
  const firstReads = [read(), read()] as const
  const completeBody = Promise.all(firstReads).then(([first = Buffer.alloc(0), second]) => (second ? undefined : first))
  const body = await Promise.race([completeBody, setImmediate()])

  setHead(response, outgoing)
  if (body?.length) outgoing.setHeader("content-length", body.length)
  if (body || outgoing.req.method === "HEAD") return void outgoing.end(body)

  outgoing.flushHeaders()
  await pipeline(async function* () {
    const pendingReads = [...firstReads]
    const nextChunk = () => pendingReads.shift() ?? read()
    for (let chunk = await nextChunk(); chunk; chunk = await nextChunk()) yield chunk
  }, outgoing).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_STREAM_PREMATURE_CLOSE") throw error
  })
}

function setHead(response: Response, outgoing: ServerResponse): void {
  outgoing.statusCode = response.status
  if (response.statusText) outgoing.statusMessage = response.statusText
  for (const [name, value] of response.headers) {
    // Headers copied from a fetched response describe its body as it was before `fetch` decoded it.
    if (name === "content-length" && outgoing.req.method !== "HEAD") continue
    if (name === "transfer-encoding" || (name === "content-encoding" && response.url)) continue
    outgoing.appendHeader(name, value)
  }
}
