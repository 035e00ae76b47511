// Converts the error of a reply between the two versions.
import type { AssistantMessage } from "../../../index.js"
import { isRecord } from "../../lib/plain.ts"
import type * as V2 from "./types.ts"

const TYPE_BY_NAME: Record<string, string> = { MessageAbortedError: "aborted", ProviderAuthError: "provider.auth" }
const TYPE_BY_STATUS: Record<number, string> = {
  401: "auth",
  402: "quota",
  403: "auth",
  408: "internal",
  409: "internal",
  429: "rate-limit",
}

interface ErrorData {
  message?: string
  statusCode?: unknown
  responseBody?: string
}

export function errorToV2(error: { name?: string; data?: unknown } | string): V2.Failure {
  if (typeof error === "string") return { type: "unknown", message: error }
  const { message = "", statusCode: status, responseBody: body }: ErrorData = isRecord(error.data) ? error.data : {}
  if (typeof status !== "number") return { type: TYPE_BY_NAME[error.name ?? ""] ?? "unknown", message }
  const type = TYPE_BY_STATUS[status] ?? (status >= 500 ? "internal" : "invalid-request")
  return { type: `provider.${type}`, message, status, ...(body && { response: { body } }) }
}

/** Plugins that retry or switch models expect a provider's failure as an `APIError`. */
export function errorToV1({ type, message, status, response }: V2.Failure): NonNullable<AssistantMessage["error"]> {
  if (type === "aborted") return { name: "MessageAbortedError", data: { message } }
  if (status === undefined) return { name: "UnknownError", data: { message } }
  const isRetryable = status === 429 || status >= 500
  return { name: "APIError", data: { message, statusCode: status, isRetryable, responseBody: response?.body } }
}
