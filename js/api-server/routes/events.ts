// Streams the host's events as server-sent events, one in each chunk. A reader that falls too far behind is cut off.
import type { DiagnosticCode } from "../../../index.js"
import { createId } from "../../formats/id.ts"
import { errorMessage } from "../../diagnostics/refusal.ts"
import type { Call, Routes } from "./route.ts"

const MAX_UNREAD_BYTES = 8 * 2 ** 20
/** HTTP clients hang up on a silent response. */
const HEARTBEAT_MS = 10_000

export const eventRoutes: Routes = {
  "GET /event": (call) => openStream(call, (event) => event),
  "GET /global/event": (call) => openStream(call, (payload) => ({ directory: call.layout.directory, payload })),
}

function openStream({ on, report, streams, plugin, signal }: Call, wrap: (event: object) => object): Response {
  const encoder = new TextEncoder()
  let controller: ReadableStreamDefaultController<Uint8Array>
  const body = new ReadableStream<Uint8Array>(
    {
      start(streamController) {
        controller = streamController
      },
      cancel: () => void stopSending(),
    },
    { highWaterMark: MAX_UNREAD_BYTES, size: (chunk) => chunk.byteLength },
  )
  const unreadBytes = (): number => MAX_UNREAD_BYTES - (controller.desiredSize ?? 0)
  const warn = (code: DiagnosticCode, message: string, help: string): void =>
    report({ severity: "warning", code, message, plugin, help })

  function send(event: { type: string }): void {
    if (!streams.has(end)) return
    if (unreadBytes() > MAX_UNREAD_BYTES) {
      warn(
        "event-stream-overflow",
        "An event stream was closed because 8 MiB of it had not been read.",
        "Keep reading the stream, or abort it when done.",
      )
      return end()
    }
    try {
      controller.enqueue(encoder.encode(`data: ${JSON.stringify(wrap(event))}\n\n`))
    } catch (thrown) {
      warn(
        "event-not-json",
        `A ${event.type} event was left out of an event stream: ${errorMessage(thrown)}`,
        "Emit only what JSON can hold.",
      )
    }
  }

  /** Returns whether the stream was still open. */
  function stopSending(): boolean {
    unsubscribe()
    clearInterval(heartbeat)
    return streams.delete(end)
  }

  function end(): void {
    const wasOpen = stopSending()
    if (wasOpen) controller.close()
  }

  const unsubscribe = on("*", send)
  const heartbeat = setInterval(() => {
    if (unreadBytes() === 0) send(serverEvent("server.heartbeat"))
  }, HEARTBEAT_MS).unref()
  streams.add(end)
  signal.addEventListener("abort", end, { once: true })
  send(serverEvent("server.connected"))
  return new Response(body, { headers: { "content-type": "text/event-stream", "cache-control": "no-cache" } })
}

function serverEvent(type: string): { id: string; type: string; properties: object } {
  return { id: createId("evt"), type, properties: {} }
}
