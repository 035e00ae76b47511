// Creates the components that depend on the `database` option. A host without one never imports this.
import type { Awaitable, HostOptions } from "../../index.js"
import type { Report } from "../diagnostics/error.ts"
import type { Layout } from "../native/generated/data.ts"
import { Archive } from "../sessions/archive/index.ts"
import { Connections } from "../storage/connect.ts"
import { DEFAULT_TIMEOUT_MS, retry } from "../storage/failures.ts"
import { StoredApprovals } from "../storage/approvals.ts"
import { Outbox } from "../storage/outbox.ts"
import { openDefaultScope, openNamedScope, type Scope } from "../storage/scopes/index.ts"
import type { Items } from "../storage/values.ts"

export interface Storage extends Pick<Scope, "subfolder"> {
  archive: Archive
  approvals: StoredApprovals
  items: Items
  /** Rejects if something could not be stored. The database is closed even then. */
  close(): Promise<void>
}

export async function openDatabase(options: HostOptions, layout: Layout, report: Report): Promise<Storage> {
  const timeoutMs = options.timeouts?.database ?? DEFAULT_TIMEOUT_MS
  const connections = new Connections(options.database!, timeoutMs)
  let scope: Scope
  try {
    scope = await retry(timeoutMs, () => openScope(connections, options, layout, report), ["database-busy"])
  } catch (error) {
    await connections.close().catch(() => {})
    throw error
  }

  const { connection, items, repository, subfolder } = scope
  const outbox = new Outbox(timeoutMs, report)
  const archive = new Archive({ connection, isFile: connections.file !== undefined, outbox, report })
  // The first read of an inherited space writes, and so may find the file locked.
  const read = <Result>(work: () => Awaitable<Result>) => retry(timeoutMs, work, ["database-busy"])
  const retried: Items = {
    get: (space, key) => read(() => items.get(space, key)),
    set: (space, key, value) => retry(timeoutMs, () => items.set(space, key, value)),
    scan: (space, range) => read(() => items.scan(space, range)),
  }
  return {
    archive,
    approvals: new StoredApprovals(
      { ...retried, set: (space, key, value) => items.set(space, key, value) },
      outbox,
      repository,
    ),
    items: retried,
    subfolder,
    async close() {
      try {
        await outbox.flush()
      } finally {
        outbox.close()
        await archive.close()
        await connections.close()
      }
    },
  }
}

function openScope(connections: Connections, options: HostOptions, layout: Layout, report: Report): Promise<Scope> {
  const { scope, database } = options
  const name = scope ?? (typeof database === "object" ? database.scope : undefined)
  if (name === undefined) return openDefaultScope(connections, layout, report)
  return openNamedScope(connections, name, scope !== undefined)
}
