// Makes the services that one plugin's dialect may use. Session operations share the SDK routes' handlers.
import type { HostServices, SessionApi } from "../dialects/services.ts"
import type { Caller } from "./routes/route.ts"
import { announceFailure, sessionRoutes } from "./routes/sessions.ts"

export function createHostServices(caller: Caller & { plugin: string }): HostServices {
  return { ...caller, sessionApi: createSessionApi(caller) }
}

function createSessionApi(caller: Caller): SessionApi {
  const call = { ...caller, query: new URLSearchParams(), body: {}, signal: new AbortController().signal }
  async function handle<Result>(route: string, sessionID = "", fields: object = {}): Promise<Result> {
    // A field that is `undefined` would erase the session's value.
    const body = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined))
    return (await sessionRoutes[route]!({ ...call, body }, String(sessionID))) as Result
  }
  return {
    list: () => handle("GET /session"),
    get: (id) => handle("GET /session/:id", id),
    create: (fields) => handle("POST /session", "", fields),
    update: (id, changes) => handle("PATCH /session/:id", id, changes),
    remove: async (id) => void (await handle("DELETE /session/:id", id)),
    messages: (id) => handle("GET /session/:id/message", id),
    compact: async (id) => void (await handle("POST /session/:id/summarize", id)),
    abort: async (id) => void (await handle("POST /session/:id/abort", id)),
    announceFailure: (id, thrown) => announceFailure(call, id, thrown),
  }
}
