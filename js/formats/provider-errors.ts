// Sorts a provider's failure by what can be done about it. It reads the errors of the AI SDK and of the official
// Anthropic and OpenAI clients, and the bare error objects that arrive inside a stream, without importing any of them.
import { isRecord } from "../lib/plain.ts"

export type ErrorKind =
  | "overloaded"
  | "too-long"
  | "payload-too-large"
  | "bad-media"
  | "bad-signature"
  | "auth"
  | "other"

export interface ClassifiedError {
  kind: ErrorKind
  /** The HTTP status. An error inside a stream has none. */
  status?: number
  /** How long the provider asked the caller to wait. */
  retryAfterMs?: number
  /** Whether the same request may succeed later. */
  isRetryable: boolean
}

/** Providers share no codes for these failures, so their wording is all there is to go by. */
const TOO_LONG = anyOf(
  /context_length_exceeded|context_window_exceeded/,
  /(prompt|input) (is )?too long/,
  /exceeds? (the )?(model's |available )?(maximum )?context (window|limit|length|size)/,
  /maximum (context|prompt) length/,
  /input token count.*exceeds the maximum/,
  /(input tokens|prompt token count.*) exceeds? the (configured )?limit/,
  /context (length|window) exceed|greater than the context length|exceeded model token limit/,
  /reduce the length of the messages/,
)
/** OpenAI answers 429 to a request that alone is over the limit for a minute. Waiting does not help it. */
const OVER_RATE_LIMIT_ALONE = /request too large for .* tokens per min/i
const PAYLOAD_TOO_LARGE = /request_too_large|(request entity|payload) too large|request payload size exceeds/i
const BAD_SIGNATURE = anyOf(
  /signature.*thinking|thinking.*signature|thought.?signature/,
  /thinking.* blocks? .*cannot be modified|expected .?thinking.? or .?redacted_thinking/,
  /invalid .?data.? in .?redacted_thinking/,
  /invalid_encrypted_content|encrypted content .*could not be/,
  /item with id .?rs_.* not found|required .?reasoning.? item|type .?reasoning.? was provided without/,
)
const BAD_MEDIA = /(?<![a-z])(image|media|mime|file|pdf|document|audio|video|base64)(s|type|data|url)?(?![a-z])/i
/** A complaint about a tool's schema quotes the names of its parameters, which may be such words as "file". */
const BAD_TOOL = /invalid schema|input_schema|function_declarations|\btools[.[]\d/i
const AUTH = /authentication_error|permission_error|invalid_api_key|API_KEY_INVALID|AI_LoadAPIKeyError/
const OUT_OF_CREDIT = /insufficient_quota|billing_error|billing_hard_limit|credit balance/i
const OVERLOADED = anyOf(
  /overload|rate.?limit|too.many.requests|throttl|resource.exhausted|unavailable/,
  /server_error|api_error|timeout_error|internalServerException|modelStreamErrorException/,
  /\b(429|503|529)\b/,
)
const CONNECTION_LOST = anyOf(
  /\b(ECONNRESET|ECONNREFUSED|ETIMEDOUT|EPIPE|EAI_AGAIN|ConnectionRefused|ConnectionClosed)\b/,
  /UND_ERR_(SOCKET|\w+_TIMEOUT)|socket connection was closed|stream ended without producing/,
  /^(Connection error\.|Request timed out\.|terminated|fetch failed)$/,
)

/** The fields in which the clients keep a wrapped error. */
const NESTED_ERROR_KEYS = ["lastError", "cause", "error", "data", "response"]
const MAX_DEPTH = 5

export function classifyError(error: unknown): ClassifiedError {
  const layers = unwrap(error)
  const status = layers.flatMap((layer) => [layer.statusCode, layer.status, layer.code]).find(isErrorStatus)
  const text = layers
    .flatMap((layer) => [layer.name, layer.type, layer.code, layer.status, layer.message, layer.responseBody])
    .filter((value) => typeof value === "string")
    .join("\n")
  const kind = findKind(status, text)
  const retryAfterMs = readRetryAfter(layers)
  return {
    kind,
    ...(status !== undefined && { status }),
    ...(retryAfterMs !== undefined && { retryAfterMs }),
    isRetryable: isRetryable(kind, layers, status, text),
  }
}

function findKind(status: number | undefined, text: string): ErrorKind {
  if (status === 401 || status === 403 || AUTH.test(text)) return "auth"
  if (OUT_OF_CREDIT.test(text)) return "other"
  if (status === 429) return OVER_RATE_LIMIT_ALONE.test(text) ? "too-long" : "overloaded"
  if (TOO_LONG.test(text)) return "too-long"
  if (status === 413 || PAYLOAD_TOO_LARGE.test(text)) return "payload-too-large"
  if (status !== undefined && status >= 500) return status === 501 ? "other" : "overloaded"
  if (BAD_SIGNATURE.test(text)) return "bad-signature"
  if (isAboutMedia(status, text)) return "bad-media"
  return status === undefined && OVERLOADED.test(text) ? "overloaded" : "other"
}

function isAboutMedia(status: number | undefined, text: string): boolean {
  if (/^AI_(DownloadError|InvalidDataContentError)$/m.test(text)) return true
  const isRefused =
    status === undefined
      ? /^(AI_UnsupportedFunctionalityError|AI_InvalidArgumentError|invalid_request_error|invalid_image\w*)$/m.test(
          text,
        )
      : [400, 415, 422].includes(status)
  return isRefused && BAD_MEDIA.test(text) && !BAD_TOOL.test(text)
}

function isRetryable(kind: ErrorKind, layers: ErrorFields[], status: number | undefined, text: string): boolean {
  if (kind !== "overloaded" && kind !== "other") return false
  if (OUT_OF_CREDIT.test(text) || readHeader(layers, "x-should-retry") === "false") return false
  if (kind === "overloaded") return true
  if (status !== undefined) return status === 408 || status === 409
  return CONNECTION_LOST.test(text) || layers.some((layer) => layer.isRetryable === true)
}

type ErrorFields = Record<string, unknown>

/** The error and the errors that it wraps, outermost first. */
function unwrap(error: unknown, depth = 0): ErrorFields[] {
  if (typeof error === "string") return [{ message: error }]
  if (!isRecord(error) || depth > MAX_DEPTH) return []
  return [error, ...NESTED_ERROR_KEYS.flatMap((key) => unwrap(error[key], depth + 1))]
}

function isErrorStatus(value: unknown): value is number {
  return typeof value === "number" && value >= 400 && value < 600
}

function readRetryAfter(layers: ErrorFields[]): number | undefined {
  const milliseconds = Number.parseFloat(readHeader(layers, "retry-after-ms") ?? "")
  if (milliseconds >= 0) return milliseconds
  const header = readHeader(layers, "retry-after")
  if (!header) return undefined
  // The header is a number of seconds or a date.
  const delay = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000
  return Number.isNaN(delay) ? undefined : Math.max(delay, 0)
}

/** The AI SDK keeps a response's headers as a plain object, and the official clients as `Headers`. */
function readHeader(layers: ErrorFields[], name: string): string | undefined {
  for (const layer of layers) {
    const headers = layer.responseHeaders ?? layer.headers
    if (!isRecord(headers)) continue
    const value: unknown = typeof headers.get === "function" ? headers.get(name) : headers[name]
    if (typeof value === "string") return value
  }
  return undefined
}

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), "im")
}
