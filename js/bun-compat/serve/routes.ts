// The `routes` option of `Bun.serve`: which handler a request goes to, and with which parameters.
import { BunFile } from "../file.ts"
import { unsupported } from "../unsupported.ts"

export type Handler = (request: Request, server: object) => Response | undefined | Promise<Response | undefined>
type Target = Handler | Response | BunFile
export type Routes = Record<string, Target | Record<string, Target> | false>

export class Router {
  readonly #routes: { segments: string[]; methods?: Map<string, Handler> }[] = []

  constructor(routes: Routes = {}) {
    for (const [path, route] of Object.entries(routes)) {
      if (!path.startsWith("/")) throw new TypeError(`Invalid route "${path}": it must start with "/"`)
      const targets = isTarget(route) ? [["*", route] as const] : Object.entries(route || {})
      const methods = new Map(targets.map(([method, target]) => [method, toHandler(path, target)]))
      this.#routes.push({ segments: path.split("/"), methods: route ? methods : undefined })
    }
    // At each segment, a literal outranks a parameter, which outranks a wildcard.
    const rank = (segments: string[]) => segments.map(segmentRank).join("")
    this.#routes.sort((a, b) => rank(a.segments).localeCompare(rank(b.segments)))
  }

  find(request: Request): Handler | undefined {
    const path = new URL(request.url).pathname.split("/")
    for (const { segments, methods } of this.#routes) {
      // A route set to `false` leaves its path to the `fetch` handler.
      if (!methods && match(segments, path)) return undefined
      if (!methods) continue
      const handler =
        methods.get(request.method) ?? methods.get("*") ?? (request.method === "HEAD" && methods.get("GET"))
      const params = handler && match(segments, path)
      if (params) return (_, server) => handler(Object.assign(request, { params }), server)
    }
    return undefined
  }
}

function segmentRank(segment: string): number {
  if (segment === "*") return 2
  return segment[0] === ":" ? 1 : 0
}

function match(segments: string[], path: string[]): Record<string, string> | undefined {
  const params: Record<string, string> = {}
  for (const [index, segment] of segments.entries()) {
    const text = path[index]
    if (text === undefined) return undefined
    if (segment === "*") return params
    if (segment.startsWith(":") && text) {
      params[segment.slice(1)] = process.getBuiltinModule("node:querystring").unescape(text)
    } else if (segment !== text) return undefined
  }
  return segments.length === path.length ? params : undefined
}

function isTarget(route: unknown): route is Target {
  return typeof route === "function" || route instanceof Response || route instanceof BunFile
}

function toHandler(path: string, target: Target): Handler {
  if (!isTarget(target)) throw unsupported(`The route "${path}", which is no function, Response or Bun.file,`)
  if (typeof target === "function") return target
  if (target instanceof BunFile) {
    return async () =>
      (await target.exists()) ? new Response(target as BunFile & Blob) : new Response(null, { status: 404 })
  }
  // A body can be read only once, and this one answers every request.
  const body = target.body && target.clone().arrayBuffer()
  return async () => new Response(await body, target)
}
