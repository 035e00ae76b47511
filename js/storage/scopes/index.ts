// Opens a host's scope: the scope that its options name, or the default for its directory.
// A scope is a partition of the database, with its own sessions, approvals and plugin values.
import type { Connection } from "../../../index.js"
import type { Report } from "../../diagnostics/error.ts"
import type { Layout } from "../../native/generated/data.ts"
import { claimApprovals } from "../approvals.ts"
import type { Connections } from "../connect.ts"
import type { Items } from "../values.ts"
import { defaultScope } from "./choose.ts"
import { withInheritedItems } from "./inherited.ts"
import { reportMovedFolders, reportOtherRepository, reportSessionsAbove } from "./moved.ts"
import { addNote, isNamed, NAMED, NOTES, OPENED } from "./notes.ts"
import { identifyRepository, type Repository } from "./repository.ts"
import { type ScopeDeps, upgradeCheckout, upgradeEarlierIds } from "./upgrade.ts"

export interface Scope {
  connection: Connection
  items: Items
  /** The repository that the host's approvals are limited to. A named scope has none. */
  repository?: Repository
  /** The opened directory, if it has a scope of its own inside a checkout. */
  subfolder?: string
}

export async function openNamedScope(connections: Connections, name: string, isOption: boolean): Promise<Scope> {
  const connection = await connections.open(name, isOption)
  if (!(await isNamed(connection))) await addNote(connection, NAMED)
  return { connection, items: connection }
}

export async function openDefaultScope(connections: Connections, layout: Layout, report: Report): Promise<Scope> {
  const checkout = layout.gitDir ? layout.worktree : layout.directory
  const scope = await defaultScope(connections, layout.directory, checkout)
  const connection = await connections.open(scope)
  const deps: ScopeDeps = { connections, layout, checkout, scope, report }
  const repository = identifyRepository(layout)

  const lastOpened = await connection.get(NOTES, OPENED)
  if (lastOpened === undefined) {
    await upgradeEarlierIds(deps)
    await reportSessionsAbove(deps)
  } else {
    await reportOtherRepository(deps, JSON.parse(lastOpened) ?? undefined, repository)
  }
  const isUnclaimed = await upgradeCheckout(deps)
  await reportMovedFolders(deps)

  const items = await withInheritedItems(deps, isUnclaimed)
  if (repository) await claimApprovals(items, repository)
  if (lastOpened === undefined || (repository && lastOpened !== JSON.stringify(repository)))
    await addNote(connection, OPENED, repository ?? null)
  return { connection, items, repository, subfolder: scope === checkout ? undefined : scope }
}
