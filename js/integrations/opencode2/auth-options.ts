// Applies what an `auth` loader returns to its provider's requests: `baseURL`, `headers`, `apiKey` and `fetch`.
import { describeThrown } from "../../diagnostics/error.ts"
import { isRecord } from "../../lib/plain.ts"
import type { Bridge } from "./bridge.ts"

/** `options` is replaced each time the loader runs. */
export interface AuthOptions {
  options: { baseURL?: string; headers?: Record<string, string>; apiKey?: string; fetch?: typeof fetch }
}

const API_KEY_HEADERS = ["x-api-key", "x-goog-api-key", "api-key"]

/**
 * OpenCode accepts no custom `fetch`, but one hook can replace a request and another its response. So the request goes
 * to a `data:` URL that contains the real URL, and the response hook then calls the plugin's `fetch`.
 */
const PLACEHOLDER_URL = "data:text/plain,"

export async function connectAuthOptions(
  { opencode, transforms, feed }: Bridge,
  providerID: string,
  loaded: AuthOptions,
) {
  const { session } = opencode
  const filter = { providerID }
  /** By session, the controller that aborts the running turn's requests. */
  const turns = new Map<string, AbortController>()
  feed.on(
    ["session.execution.succeeded", "session.execution.failed", "session.execution.interrupted"],
    ({ type, data }) => {
      if (type.endsWith("interrupted")) turns.get(data.sessionID)?.abort()
      turns.delete(data.sessionID)
    },
  )

  await transforms.add("provider", (editor) => {
    const { baseURL, fetch } = loaded.options
    // A WebSocket would bypass the `fetch`.
    const settings = { ...(baseURL && { baseURL }), ...(fetch && { transport: "http" }) }
    if (Object.keys(loaded.options).length === 0) return
    editor.update(providerID, (provider) => {
      provider.activation = "enabled"
      provider.settings = { ...provider.settings, ...settings }
    })
  })
  await session.hook(
    "model.request",
    (request) => void (request.baseURL = loaded.options.baseURL || request.baseURL),
    filter,
  )

  await session.hook(
    "http.request",
    async (event) => {
      const { apiKey, fetch, headers: added = {} } = loaded.options
      if (!apiKey && !fetch && Object.keys(added).length === 0) return
      const { url, method, body } = event.request
      const headers = new Headers(event.request.headers)
      const keyHeader = API_KEY_HEADERS.find((name) => headers.has(name))
      if (apiKey) headers.set(keyHeader ?? "authorization", keyHeader ? apiKey : `Bearer ${apiKey}`)
      for (const [name, value] of Object.entries(added)) headers.set(name, value)
      const address = fetch ? PLACEHOLDER_URL + encodeURIComponent(url) : url
      event.request = new Request(address, { method, headers, body: body && (await event.request.arrayBuffer()) })
    },
    filter,
  )

  await session.hook(
    "http.response",
    async (event) => {
      const { request, sessionID } = event
      if (!request.url.startsWith(PLACEHOLDER_URL)) return
      if (!turns.has(sessionID)) turns.set(sessionID, new AbortController())
      // Plugins expect the arguments that the AI SDK passes: a URL string, plain headers and a text body.
      const headers = Object.fromEntries([...request.headers].filter(([name]) => name !== "content-length"))
      const init = { method: request.method, headers, body: (await request.text()) || undefined }
      try {
        const url = decodeURIComponent(request.url.slice(PLACEHOLDER_URL.length))
        event.response = await (loaded.options.fetch ?? fetch)(url, { ...init, signal: turns.get(sessionID)?.signal })
      } catch (error) {
        event.response = Response.json({ error: { message: describeThrown(error) } }, { status: errorToStatus(error) })
      }
    },
    filter,
  )
}

/** OpenCode retries a 502 and not a 400. A network error, which has a `code`, is worth a retry. A refusal is not. */
function errorToStatus(error: unknown): number {
  return isRecord(error) && error.code ? 502 : 400
}
