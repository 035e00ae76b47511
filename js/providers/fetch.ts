// Creates the `fetch` for a model request. It applies the provider's auth plugin, with the HTTP hooks around it.
import type { RequestOrigin, TriggerTurnHook } from "../hooks/turn-points.ts"
import type { ConnectionSettings } from "./auth.ts"
import { applyRedirect, type Redirect } from "./redirect.ts"

export interface FetchDeps {
  trigger: TriggerTurnHook
  isHooked(hook: "http.request" | "http.response"): boolean
  connection(providerID: string): Promise<ConnectionSettings | undefined>
}

type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>

/** The headers in which providers take an API key as it is. */
const KEY_HEADERS = ["x-api-key", "api-key", "x-goog-api-key"]

export function createFetch(deps: FetchDeps, origin: RequestOrigin, redirect?: Redirect): typeof fetch {
  const send: Fetch = async (target, originalInit) => {
    const input = redirect ? applyRedirect(target, redirect) : target
    const connection = await deps.connection(origin.model.providerID)
    const transport: Fetch = connection?.fetch ?? fetch
    const init = connection
      ? { ...originalInit, headers: signedHeaders(connection, input, originalInit) }
      : originalInit
    if (!deps.isHooked("http.request") && !deps.isHooked("http.response")) return transport(input, init)

    const original = input instanceof Request ? new Request(input, init) : new Request(String(input), init)
    const { request } = await deps.trigger("http.request", origin, { request: original })
    const response = await transport(request.url, { ...init, ...(await toInit(request)) })
    return (await deps.trigger("http.response", { ...origin, request }, { response })).response
  }
  // Bun's type of `fetch` has `preconnect` too, which no model client calls.
  return send as typeof fetch
}

/** The plugin's key replaces the client's, in whichever header the client has put its own. */
export function signedHeaders(connection: ConnectionSettings, input: unknown, init: RequestInit | undefined): Headers {
  const headers = new Headers(init?.headers ?? (input instanceof Request ? input.headers : undefined))
  const { apiKey } = connection
  if (apiKey) {
    for (const name of KEY_HEADERS) if (headers.has(name)) headers.set(name, apiKey)
    if (headers.get("authorization")?.startsWith("Bearer")) headers.set("authorization", `Bearer ${apiKey}`)
  }
  for (const [name, value] of Object.entries(connection.headers ?? {})) headers.set(name, value)
  return headers
}

/** Auth plugins expect what a model client passes: an address, and JSON as text. */
async function toInit(request: Request): Promise<RequestInit> {
  const { method } = request
  const headers = new Headers(request.headers)
  // A hook may have changed the body and kept the headers.
  headers.delete("content-length")
  if (!request.body) return { method, headers, body: undefined }
  const copy = request.clone()
  const isJson = headers.get("content-type")?.includes("json")
  return { method, headers, body: isJson ? await copy.text() : await copy.arrayBuffer() }
}
