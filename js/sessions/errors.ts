// Converts a thrown value to the `error` field of a stored message.
import type { AssistantMessage } from "../../index.js"
import { HostError } from "../diagnostics/error.ts"
import { errorMessage } from "../diagnostics/refusal.ts"
import { classifyError } from "../formats/provider-errors.ts"
import { isRecord } from "../lib/plain.ts"

type MessageError = NonNullable<AssistantMessage["error"]>

/** Plugins that retry or switch models read a provider's failure in this form. */
export function toMessageError(thrown: unknown, abort?: AbortSignal): MessageError {
  if (abort?.aborted) return { name: "MessageAbortedError", data: { message: "The turn was aborted." } }
  const message = errorMessage(thrown)
  if (thrown instanceof HostError && thrown.code === "reply-cut-off")
    return { name: "MessageOutputLengthError", data: { message } }
  const { status: statusCode, isRetryable } = classifyError(thrown)
  if (statusCode === undefined || !isRecord(thrown)) return { name: "UnknownError", data: { message } }
  const { responseHeaders, headers, responseBody, url } = thrown
  return {
    name: "APIError",
    data: {
      message,
      statusCode,
      isRetryable,
      responseHeaders: toHeaderRecord(responseHeaders ?? headers),
      responseBody: typeof responseBody === "string" ? responseBody : undefined,
      metadata: typeof url === "string" ? { url } : undefined,
    },
  }
}

/** The AI SDK keeps a response's headers as a plain object, and the official clients as `Headers`. */
function toHeaderRecord(headers: unknown): Record<string, string> | undefined {
  if (headers instanceof Headers) return Object.fromEntries(headers)
  if (!isRecord(headers)) return undefined
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)]))
}
