// Serves the routes for sessions, messages and prompts. A session is looked up first in the embedding program's
// `backend`, and then in the host's own store.
import type { Part, Session, StoredMessage } from "../../../index.js"
import { createId } from "../../formats/id.ts"
import { badRequest, checkShape, errorMessage, noBackend, notFound, type Shape } from "../../diagnostics/refusal.ts"
import type { Call, Routes } from "./route.ts"

/** In a shape, a type that ends in `?` is optional. */
const CHANGEABLE_FIELDS: Shape = { title: "string?", metadata: "object?", permission: "array?" }

const routes: Routes = {
  async "GET /session"(call) {
    const { query } = call
    const search = query.get("search")?.toLowerCase() ?? ""
    const start = integerParameter(call, "start") ?? 0
    return (await listSessions(call))
      .filter(({ parentID }) => !parentID || query.get("roots") !== "true")
      .filter(
        ({ title, time }) => (!search || title.toLowerCase().includes(search)) && (!start || time.updated >= start),
      )
      .slice(0, integerParameter(call, "limit"))
  },

  async "POST /session"(call) {
    const fields = pickFields(call, "A session", {
      ...CHANGEABLE_FIELDS,
      parentID: "string?",
      agent: "string?",
      model: "object?",
    })
    const directory = call.query.get("directory")
    const input = directory ? { ...fields, directory } : fields
    return (await call.backends.get("sessions")?.create?.(input)) ?? call.sessions.create(input)
  },

  async "GET /session/status"({ backends, sessions }) {
    return { ...sessions.statuses(), ...(await backends.get("sessions")?.status?.()) }
  },

  "GET /session/:id": findSession,

  async "PATCH /session/:id"(call, id) {
    const changes = pickFields(call, "A change", { ...CHANGEABLE_FIELDS, time: "object?" })
    const updated = await call.backends.get("sessions")?.update?.(id, changes)
    if (updated) return updated
    await requireHostSession(call, id, "update")
    return call.sessions.update(id, changes)
  },

  async "DELETE /session/:id"(call, id) {
    if (!(await call.backends.get("sessions")?.remove?.(id))) await requireHostSession(call, id, "remove")
    call.sessions.remove(id)
    return true
  },

  async "GET /session/:id/children"(call, id) {
    await findSession(call, id)
    return (await listSessions(call, id))
      .filter(({ parentID }) => parentID === id)
      .toSorted((a, b) => (a.id < b.id ? -1 : 1))
  },

  async "GET /session/:id/todo"(call, id) {
    return (await call.backends.get("sessions")?.todos?.(id)) ?? call.sessions.todos((await findSession(call, id)).id)
  },

  async "GET /session/:id/message"(call, id) {
    return lastMessages(call, id, integerParameter(call, "limit") || undefined)
  },

  async "GET /session/:id/message/:message"(call, id, messageID) {
    const fromBackend = await call.backends.get("sessions")?.messages?.(id)
    const found = fromBackend
      ? fromBackend.find(({ info }) => info.id === messageID)
      : call.sessions.message((await findSession(call, id)).id, messageID)
    return found ?? throwNotFound("Message", messageID)
  },

  "DELETE /session/:id/message/:message"({ sessions }, id, messageID) {
    const wasRemoved = sessions.removeMessage(id, messageID)
    if (!wasRemoved) throwNotFound("Message", messageID)
    return true
  },

  "PATCH /session/:id/message/:message/part/:part"({ sessions, body }, sessionID, messageID, id) {
    checkShape("A part", body, { type: "string" })
    if (!sessions.message(sessionID, messageID)) throwNotFound("Message", messageID)
    return sessions.putPart({ ...(body as Part), id, sessionID, messageID })
  },

  "DELETE /session/:id/message/:message/part/:part"({ sessions }, id, messageID, partID) {
    const wasRemoved = sessions.removePart(id, messageID, partID)
    if (!wasRemoved) throwNotFound("Part", partID)
    return true
  },

  async "POST /session/:id/fork"(call, id) {
    const { title, permission } = await findSession(call, id)
    const history = await lastMessages(call, id)
    const end = history.findIndex(({ info }) => info.id === call.body?.messageID)
    const fork = call.sessions.create({ title: `${title} (fork)`, ...(permission && { permission }) })
    const copyIDs = new Map<string, string>()
    for (const { info, parts } of end < 0 ? history : history.slice(0, end)) {
      const messageID = createId("msg")
      copyIDs.set(info.id, messageID)
      const parent = info.role === "assistant" && { parentID: copyIDs.get(info.parentID) ?? info.parentID }
      call.sessions.putMessage({ ...info, ...parent, id: messageID, sessionID: fork.id })
      for (const part of parts) call.sessions.putPart({ ...part, id: createId("prt"), messageID, sessionID: fork.id })
    }
    await call.view().trigger("session.fork", { sessionID: fork.id }, {})
    return fork
  },

  async "POST /session/:id/message"(call, id) {
    await checkSessionAndAgent(call, id)
    return call.sessions.start(id, call.body)
  },

  async "POST /session/:id/prompt_async"(call, id) {
    await checkSessionAndAgent(call, id)
    call.sessions.start(id, call.body).catch((thrown: unknown) => announceFailure(call, id, thrown))
    return new Response(null, { status: 204 })
  },

  async "POST /session/:id/command"(call, id) {
    await checkSessionAndAgent(call, id)
    return call.sessions.command(id, call.body)
  },

  async "POST /session/:id/summarize"(call, sessionID) {
    const summarize = call.backends.get("summarize")
    if (!summarize)
      throw noBackend("summarize", "There is no model behind this host, so it cannot summarize a session.")
    await findSession(call, sessionID)
    const input = pickFields(call, "A summary", { providerID: "string?", modelID: "string?", auto: "boolean?" })
    await call.sessions.summarize(sessionID, () => summarize(sessionID, input))
    return true
  },

  async "POST /session/:id/abort"({ sessions }, id) {
    await sessions.abort(id)
    return true
  },
}

/** The routes whose changes must be flushed. Those that run a turn flush it themselves. */
const EDITING_ROUTES = /^(PATCH|DELETE) |^POST \/session(\/:id\/fork)?$/

/**
 * These routes are refused if the backend runs the turns, because they would change only the host's copy of the
 * messages.
 */
const HISTORY_REWRITING_ROUTES = /^(PATCH|DELETE) .*:message|\/fork$/

/** With a database, each route first refreshes its session, and answers an edit only once it is stored. */
export const sessionRoutes: Routes = Object.fromEntries(
  Object.entries(routes).map(([route, handle]): [string, Routes[string]] => [
    route,
    async (call, ...ids) => {
      if (HISTORY_REWRITING_ROUTES.test(route) && call.backends.get("sessions")?.prompt)
        throw badRequest("The agent keeps this session's messages, and offers no way to edit or fork them.")
      if (ids[0] !== undefined && !route.endsWith("/abort")) await call.sessions.refresh(ids[0])
      const result = await handle(call, ...ids)
      if (EDITING_ROUTES.test(route))
        await call.sessions.flush(route.startsWith("POST") ? (result as Session).id : ids[0])
      return result
    },
  ]),
)

async function listSessions({ backends, sessions }: Call, parentID?: string): Promise<Session[]> {
  const fromBackend = (await backends.get("sessions")?.list?.()) ?? []
  const ids = new Set(fromBackend.map(({ id }) => id))
  return [...fromBackend, ...(await sessions.loadList(parentID)).filter(({ id }) => !ids.has(id))]
}

async function findSession(call: Call, id: string): Promise<Session> {
  return (await call.backends.session(id)) ?? call.sessions.get(id) ?? throwNotFound("Session", id)
}

/** Returns the session's last `limit` messages. */
async function lastMessages(call: Call, id: string, limit = Infinity): Promise<StoredMessage[]> {
  const fromBackend = await call.backends.get("sessions")?.messages?.(id)
  if (fromBackend) return fromBackend.slice(-limit)
  const newestMessages: StoredMessage[] = []
  for (const message of call.sessions.newestFirst((await findSession(call, id)).id)) {
    newestMessages.push(message)
    if (newestMessages.length === limit) break
  }
  return newestMessages.reverse()
}

async function checkSessionAndAgent(call: Call, id: string): Promise<void> {
  await findSession(call, id)
  const agents = call.view().policy.agents()
  const agent: unknown = call.body?.agent
  if (!agent || agents.some(({ name }) => name === agent)) return
  // Plugins match OpenCode's wording, and try again with another agent.
  const visibleAgents = agents.filter(({ hidden }) => !hidden).map(({ name }) => name)
  const refusal = badRequest(`Agent not found: "${agent}".`, `Available agents: ${visibleAgents.join(", ")}`)
  announceFailure(call, id, refusal)
  throw refusal
}

export function announceFailure({ emit }: Call, sessionID: string, thrown: unknown): void {
  emit({
    type: "session.error",
    properties: { sessionID, error: { name: "UnknownError", data: { message: errorMessage(thrown) } } },
  })
}

/** Refuses a session that the backend stores, because changing the host's copy would only seem to work. */
async function requireHostSession(call: Call, id: string, member: string): Promise<void> {
  if (await call.backends.session(id))
    throw noBackend(`sessions.${member}`, `The agent keeps this session, and offers no way to ${member} it.`)
  if (!call.sessions.get(id)) throwNotFound("Session", id)
}

function throwNotFound(what: string, id: string): never {
  throw notFound(`${what} not found: ${id}`)
}

/** Validates the body, and returns the fields that `shape` names. `what` names the body in an error. */
function pickFields({ body }: Call, what: string, shape: Shape): object {
  checkShape(what, body, shape)
  return Object.fromEntries(
    Object.entries(body).filter(([name, value]) => Object.hasOwn(shape, name) && value !== null),
  )
}

function integerParameter({ query }: Call, name: string): number | undefined {
  const text = query.get(name)
  if (text !== null && !/^\d+$/.test(text)) throw badRequest(`\`${name}\` must be a whole number.`)
  return text === null ? undefined : Number(text)
}
