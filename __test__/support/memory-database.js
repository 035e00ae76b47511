// A caller's own `Database`, with only the nine operations that the first release asked for. It checks no revision.

export function memoryDatabase() {
  const scopes = new Map()
  const writes = []
  return {
    scopes,
    writes,
    open(scope) {
      if (!scopes.has(scope)) scopes.set(scope, { sessions: new Map(), items: new Map(), locks: new Set() })
      return connect(scopes.get(scope), writes)
    },
  }
}

function connect({ sessions, items, locks }, writes) {
  const space = (name) => items.get(name) ?? items.set(name, new Map()).get(name)
  return {
    list: (parent) =>
      [...sessions.values()].map(({ session }) => session).filter((row) => !parent || row.parent === parent),
    read(id, known) {
      const stored = sessions.get(id)
      if (!stored) return undefined
      const { session, entries } = stored
      return { session, entries: session.revision === known ? null : [...entries.values()] }
    },
    write(write) {
      writes.push(write)
      const { session, create, replace, removals } = write
      const before = sessions.get(session.id)?.session
      if (!before && !create) return undefined
      const entries = sessions.get(session.id)?.entries ?? new Map()
      for (const [section, key] of removals)
        for (const [name, entry] of entries)
          if (entry[0] === section && (key === null || entry[1] === key)) entries.delete(name)
      for (const entry of write.entries) entries.set(`${entry[0]}\0${entry[1]}`, entry)
      const touched = before && {
        ...before,
        revision: session.revision,
        updated: Math.max(before.updated, session.updated),
      }
      sessions.set(session.id, { session: before && !replace ? touched : session, entries })
      return before?.revision
    },
    remove: (id) => void sessions.delete(id),
    get: (name, key) => space(name).get(key),
    set: (name, key, value) => void (value === undefined ? space(name).delete(key) : space(name).set(key, value)),
    scan: (name, { prefix, after, limit }) =>
      [...space(name)]
        .filter(([key]) => key.startsWith(prefix) && (after === undefined || compare(key, after) > 0))
        .sort(([a], [b]) => compare(a, b))
        .slice(0, limit),
    lock(id) {
      if (locks.has(id)) return undefined
      locks.add(id)
      return () => void locks.delete(id)
    },
    isLocked: (id) => locks.has(id),
  }
}

const compare = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b))
