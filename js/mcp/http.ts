// The transports to a remote server, and what their errors mean for the session.
import type { AuthProvider, Transport } from "@modelcontextprotocol/client"
import type { RemoteConfig } from "./config.ts"
import { errorResponse, fetchWithLimit } from "./message-limit.ts"
import type { Sdk } from "./sdk.ts"

/** Node's and Bun's codes for a connection that was refused. */
const REFUSED_CODES: unknown[] = ["ECONNREFUSED", "ConnectionRefused"]

export function createHttpTransport(sdk: Sdk, config: RemoteConfig, authProvider?: AuthProvider): Transport {
  const transport = new sdk.StreamableHTTPClientTransport(config.url, transportOptions(config, authProvider))
  const send = transport.send.bind(transport)
  // The SDK would wait for the timeout of a request whose stream has ended. It ignores a second reply to a request.
  transport.send = (message, options) => {
    if (!sdk.isJSONRPCRequest(message) || options?.onRequestStreamEnd) return send(message, options)
    const dropped = errorResponse(message.id, "The connection to the MCP server dropped before it replied.")
    return send(message, { ...options, onRequestStreamEnd: () => transport.onmessage?.(dropped) })
  }
  return transport
}

export function createSseTransport(sdk: Sdk, config: RemoteConfig, authProvider?: AuthProvider): Transport {
  return new sdk.SSEClientTransport(config.url, transportOptions(config, authProvider))
}

function transportOptions({ headers }: RemoteConfig, authProvider: AuthProvider | undefined) {
  return { requestInit: { headers }, fetch: fetchWithLimit, authProvider }
}

/** Whether the stream of the server's notifications is gone. The SDK has no error code for its last failed retry. */
export function isStreamLost(sdk: Sdk, error: Error): boolean {
  return error instanceof sdk.SseError || error.message.startsWith("Maximum reconnection attempts")
}

/** The protocol says 404 for an unknown session. Many servers, the reference server among them, answer 400. */
export function isSessionExpired(sdk: Sdk, error: unknown): boolean {
  if (!(error instanceof sdk.SdkHttpError)) return false
  return error.status === 404 || (error.status === 400 && /session|not initialized/i.test(error.message))
}

export function isConnectionRefused(error: unknown): boolean {
  if (!(error instanceof Error)) return false
  return [error, error.cause].some((each) => hasCode(each) && REFUSED_CODES.includes(each.code))
}

function hasCode(value: unknown): value is { code: unknown } {
  return typeof value === "object" && value !== null && "code" in value
}
