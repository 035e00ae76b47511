// Finds a request's route, and turns its result or its failure into a response. Never rejects.
import type { DiagnosticCode } from "../../../index.js"
import { HostError } from "../../diagnostics/error.ts"
import { badRequest, errorMessage } from "../../diagnostics/refusal.ts"
import { eventRoutes } from "./events.ts"
import { hostRoutes } from "./host.ts"
import { providerRoutes } from "./providers.ts"
import type { Caller } from "./route.ts"
import { sessionRoutes } from "./sessions.ts"
import { tuiRoutes } from "./tui.ts"

const routes = Object.entries({ ...hostRoutes, ...sessionRoutes, ...providerRoutes, ...tuiRoutes, ...eventRoutes }).map(
  ([route, handle]) => ({
    route,
    pattern: new RegExp(`^${route.replaceAll(/:\w+/g, "([^/]+)")}/?$`),
    handle,
  }),
)

/** The status and OpenCode's error name, by diagnostic code. */
const FAILURES: Partial<Record<DiagnosticCode, [number, string]>> = {
  "bad-request": [400, "BadRequest"],
  "not-found": [404, "NotFoundError"],
  "unknown-route": [404, "NotFoundError"],
  "no-backend": [501, "UnknownError"],
}

export async function handleRequest(caller: Caller, request: Request): Promise<Response> {
  const url = new URL(request.url)
  // `${serverUrl}/session` has two slashes.
  const requestLine = `${request.method} ${url.pathname.replace(/^\/+/, "/")}`
  const matchedRoute = routes.find(({ pattern }) => pattern.test(requestLine))
  // Ids are taken out of an unknown route, so that it is reported once and not once for each session.
  const route = matchedRoute?.route ?? requestLine.replace(/(?<=\/session\/)[^/]+|(?<=\/)[a-z]{3}_\w+/g, ":id")
  try {
    if (!matchedRoute) throw unknownRoute()
    const parameters = matchedRoute.pattern.exec(requestLine)!.slice(1).map(decodeSegment)
    const call = {
      ...caller,
      query: url.searchParams,
      body: parseBody(await request.text()),
      signal: request.signal,
    }
    const result = await matchedRoute.handle(call, ...parameters)
    return result instanceof Response ? result : Response.json(result ?? null)
  } catch (thrown) {
    const { code, message, help } =
      thrown instanceof HostError
        ? thrown.diagnostic
        : { code: "request-failed" as const, message: errorMessage(thrown), help: undefined }
    // Few plugins check a result's `error`, so failures are reported. "Not found" is routine, and is left out.
    if (code !== "not-found")
      caller.report({ severity: "warning", code, message: `${route} failed: ${message}`, plugin: caller.plugin, help })
    const [status, name] = FAILURES[code] ?? [500, "UnknownError"]
    return Response.json({ name, data: { message: `${route} failed: ${errorMessage(thrown)}` } }, { status })
  }
}

function unknownRoute(): HostError {
  const help = "What the plugin does with it works only in OpenCode. The manual's page on the client lists the routes."
  return new HostError({
    severity: "warning",
    code: "unknown-route",
    message: "This host does not serve that route.",
    help,
  })
}

function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment)
  } catch {
    throw badRequest("The path is not properly percent-encoded.")
  }
}

function parseBody(text: string): unknown {
  try {
    return text ? JSON.parse(text) : {}
  } catch {
    // The parser's message would quote the body, which may hold a credential.
    throw badRequest("The body is not JSON.")
  }
}
