// The size limit of a server's message. A reply over the limit fails its own request, and the connection stays open.
import type { JSONRPCErrorResponse, RequestId } from "@modelcontextprotocol/client"
import { LineSplitter } from "./lines.ts"

export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024

const TOO_LARGE = "The MCP server's reply is larger than the limit of 32 MiB."
const INTERNAL_ERROR = -32603
const LEADING_ID = /^\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*(\d+)/
const TRAILING_ID = /"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$/

export function errorResponse(id: RequestId, message: string): JSONRPCErrorResponse {
  return { jsonrpc: "2.0", id, error: { code: INTERNAL_ERROR, message } }
}

/** The error that stands in for a skipped reply. The id comes before or after the result, so the two ends show it. */
export function tooLargeResponse(start: string, end: string): JSONRPCErrorResponse | undefined {
  const match = LEADING_ID.exec(start) ?? TRAILING_ID.exec(end)
  return match ? errorResponse(Number(match[1]), TOO_LARGE) : undefined
}

/** `fetch`, with the limit applied to a body, or to each event of a stream. */
export async function fetchWithLimit(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init)
  if (response.status !== 200 || !response.body) return response
  const isEventStream = /^text\/event-stream/i.test(response.headers.get("content-type") ?? "")
  const body = response.body.pipeThrough(isEventStream ? limitEvents() : limitBody())
  return new Response(body, { status: response.status, statusText: response.statusText, headers: response.headers })
}

function limitBody(): TransformStream<Uint8Array, Uint8Array> {
  let length = 0
  return new TransformStream({
    transform(chunk, output) {
      length += chunk.length
      if (length > MAX_MESSAGE_BYTES) throw new Error(TOO_LARGE)
      output.enqueue(chunk)
    },
  })
}

function limitEvents(): TransformStream<Uint8Array, Uint8Array> {
  let lines: LineSplitter
  let eventLength = 0
  return new TransformStream({
    start(output) {
      lines = new LineSplitter(MAX_MESSAGE_BYTES, {
        onLine(line) {
          // An event may span many lines, and ends at an empty one.
          eventLength = line === "" ? 0 : eventLength + line.length
          if (eventLength > MAX_MESSAGE_BYTES) throw new Error(TOO_LARGE)
          output.enqueue(Buffer.from(`${line}\n`))
        },
        onOverflow(start, end) {
          const response = tooLargeResponse(start.replace(/^data:/, ""), end)
          if (response) output.enqueue(Buffer.from(`data: ${JSON.stringify(response)}\n`))
        },
      })
    },
    transform: (chunk) => lines.write(chunk),
    flush: () => lines.end(),
  })
}
