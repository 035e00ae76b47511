// Sends a model request to the base URL that a plugin has chosen.
import type { PreparedRequest } from "../../index.js"
import { hostError } from "../diagnostics/error.ts"
import type { Described } from "./describe.ts"

export type Redirect = NonNullable<PreparedRequest["redirect"]>

/** What the clients of OpenAI, Anthropic, Google and Bedrock add to a base URL. */
const ENDPOINT = /\/(chat\/completions|completions|responses|messages|models\/[^/]+:\w+|model\/[^/]+\/[\w-]+)$/

export function configuredBaseURL({ provider, model }: Described): string | undefined {
  const { baseURL } = provider.options
  return (typeof baseURL === "string" ? baseURL : model.api.url) || undefined
}

export function applyRedirect(target: string | URL | Request, { from, to }: Redirect): string | Request {
  const url = new URL(target instanceof Request ? target.url : target)
  const address = url.origin + url.pathname
  const base = from?.replace(/\/$/, "")
  // The model client's base URL may differ from the config's, so known endpoints are the fallback.
  const endpoint =
    base && address.startsWith(`${base}/`) ? address.slice(base.length) : ENDPOINT.exec(url.pathname)?.[0]
  if (endpoint === undefined) {
    const message = `A plugin has set another \`baseURL\`, but it is unclear which part of ${address} that replaces.`
    throw hostError("unsupported", message, "Set the provider's `baseURL` in the config to that of the model client.")
  }
  const redirected = to.replace(/\/$/, "") + endpoint + url.search
  return target instanceof Request ? new Request(redirected, target) : redirected
}
