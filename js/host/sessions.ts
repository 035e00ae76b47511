// `host.sessions`: the documented members of the session service, and no others.
import type { Sessions } from "../../index.js"
import type { Report } from "../diagnostics/error.ts"

type CachedReads = Pick<Sessions, "get" | "list" | "children">

export function publicSessions(service: Sessions, hasRemoteDatabase: boolean, report: Report): Sessions {
  const reads: CachedReads = hasRemoteDatabase ? readsThatWarn(service, report) : service
  return {
    abort: service.abort.bind(service),
    attach: service.attach.bind(service),
    children: reads.children.bind(reads),
    command: service.command.bind(service),
    create: service.create.bind(service),
    flush: service.flush.bind(service),
    get: reads.get.bind(reads),
    list: reads.list.bind(reads),
    load: service.load.bind(service),
    loadList: service.loadList.bind(service),
    message: service.message.bind(service),
    messages: service.messages.bind(service),
    newestFirst: service.newestFirst.bind(service),
    prompt: service.prompt.bind(service),
    putMessage: service.putMessage.bind(service),
    putPart: service.putPart.bind(service),
    remove: service.remove.bind(service),
    removeMessage: service.removeMessage.bind(service),
    removePart: service.removePart.bind(service),
    run: service.run.bind(service),
    setStatus: service.setStatus.bind(service),
    setTodos: service.setTodos.bind(service),
    status: service.status.bind(service),
    todos: service.todos.bind(service),
    update: service.update.bind(service),
    waiting: service.waiting.bind(service),
  }
}

/** With a remote database these reads answer from the cache, which may be incomplete. Each method warns once. */
function readsThatWarn(sessions: Sessions, report: Report): CachedReads {
  const warned = new Set<string>()
  function warn(method: string, remedy: string): void {
    if (warned.has(method)) return
    warned.add(method)
    report({
      severity: "warning",
      code: "database-not-loaded",
      message: `sessions.${method}() leaves out the sessions that are not loaded from the database`,
      help: `Use \`await host.sessions.${remedy}\`.`,
    })
  }

  return {
    get(sessionID) {
      const session = sessions.get(sessionID)
      if (!session && !isLoaded(sessions, sessionID)) warn("get", "load(id)")
      return session
    },
    list() {
      warn("list", "loadList()")
      return sessions.list()
    },
    children(sessionID) {
      warn("children", "loadList(parentID)")
      return sessions.children(sessionID)
    },
  }
}

/** Reading a session's contents throws unless the database has been asked for it. */
function isLoaded(sessions: Sessions, sessionID: string): boolean {
  try {
    sessions.todos(sessionID)
    return true
  } catch {
    return false
  }
}
