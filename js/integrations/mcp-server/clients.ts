// Tells the clients of a host apart, so that each has its own session and its own "always" approvals.
import type { ServerContext } from "@modelcontextprotocol/server"
import { createId } from "../../formats/id.ts"
import { BoundedMap } from "../../lib/bounded-map.ts"

export interface Client {
  sessionID: string
  /** False for the session that all unknown clients share, where one client's approval would apply to the others. */
  mayApproveAlways: boolean
}

/** A client that is dropped gets a new session. */
const MAX_TOKENS = 1000

export class Clients {
  readonly #byConnection = new WeakMap<object, Client>()
  readonly #byToken = new BoundedMap<string, Client>(MAX_TOKENS)
  readonly #unknown: Client = { sessionID: createId("ses"), mayApproveAlways: false }

  /** Over HTTP without sessions, a server lasts for one request, and only a verified token shows who is calling. */
  identify(server: object, { http, sessionId }: ServerContext): Client {
    const isConnection = http?.req === undefined || sessionId !== undefined
    if (isConnection) return getOrAdd(this.#byConnection, server)
    return http.authInfo?.token ? getOrAdd(this.#byToken, http.authInfo.token) : this.#unknown
  }
}

function getOrAdd<Key>(
  clients: { get(key: Key): Client | undefined; set(key: Key, client: Client): unknown },
  key: Key,
): Client {
  const client = clients.get(key) ?? { sessionID: createId("ses"), mayApproveAlways: true }
  clients.set(key, client)
  return client
}
