// Does the part of the migration from format 1 that needs a checkout. That format kept all checkouts of a repository under
// the repository's id, and only a host can tell which of the folders that its sessions name are its own.
import { dirname, isAbsolute } from "node:path"
import type { Connection, SessionRow } from "../../../index.js"
import type { Report } from "../../diagnostics/error.ts"
import type { Layout } from "../../native/generated/data.ts"
import type { Connections } from "../connect.ts"
import { unescapeName, escapeName } from "../names.ts"
import { defaultScope } from "./choose.ts"
import { checkoutRoot, identifyFolder, isMissingFolder, isWithin, sessionOrigin } from "./folders.ts"
import {
  addNote,
  HAD_SESSIONS,
  type Inheritance,
  INHERITS,
  isNamed,
  NAMED,
  NOTES,
  readNotes,
  UPGRADED,
  withUpgradeLock,
} from "./notes.ts"

export interface ScopeDeps {
  connections: Connections
  layout: Layout
  /** The checkout's root, or the opened directory outside a repository. */
  checkout: string
  /** The host's default scope. */
  scope: string
  report: Report
}

/**
 * Takes this checkout's sessions from under its repository's current id, once. Returns true if that id never had a
 * session, so that nothing says which checkout its approvals and values belong to.
 */
export async function upgradeCheckout(deps: ScopeDeps): Promise<boolean> {
  const { connections, layout } = deps
  if (layout.projectId === "global" || (await isUpgraded(deps, layout.projectId))) return false

  // The list is read before the notes, because a host that empties it adds the note first.
  const repository = await connections.open(layout.projectId)
  const rows = await repository.list()
  const notes = await readNotes(repository)
  if (notes.has(NAMED)) return false
  if (rows.length === 0 && !notes.has(HAD_SESSIONS)) return true
  await takeOwnSessions(deps, layout.projectId, rows)
  return false
}

/** A repository's id changes with its `origin`, so this checkout may also have sessions under other ids. */
export async function upgradeEarlierIds(deps: ScopeDeps): Promise<void> {
  const { connections, layout, scope } = deps
  const scopes = (await (await connections.open(scope)).scopes?.()) ?? []
  const earlierIds: { projectId: string; rows: SessionRow[]; lastUsed: number }[] = []
  for (const projectId of scopes.map(unescapeName)) {
    if (isAbsolute(projectId) || projectId === layout.projectId) continue
    const repository = await connections.open(projectId)
    if (await isNamed(repository)) continue
    // Sessions under a `project` of postgres() have another id than their scope.
    const rows = (await repository.list()).filter((row) => sessionOrigin(row).projectID === projectId)
    const rowsFromHere = rows.filter((row) => isWithin(sessionOrigin(row).directory, scope))
    if (rowsFromHere.length > 0) earlierIds.push({ projectId, rows, lastUsed: lastUpdate(rowsFromHere) })
  }
  // The latest id goes last, so that its sessions keep their ids if there is a clash.
  earlierIds.sort((a, b) => a.lastUsed - b.lastUsed)
  for (const { projectId, rows } of earlierIds) await takeOwnSessions(deps, projectId, rows)
}

async function isUpgraded({ connections, scope }: ScopeDeps, projectId: string): Promise<boolean> {
  return (await readNotes(await connections.open(scope))).has(UPGRADED + projectId)
}

/** A scope that had sessions under the id also inherits the approvals and values there. */
async function takeOwnSessions(deps: ScopeDeps, projectId: string, rows: SessionRow[]): Promise<void> {
  const { connections, scope } = deps
  const target = await connections.open(scope)
  await withUpgradeLock(target, async () => {
    if (await isUpgraded(deps, projectId)) return
    await addNote(await connections.open(projectId), HAD_SESSIONS)
    const ownRows: SessionRow[] = []
    for (const row of rows) if (await wasStoredFromHere(deps, projectId, row)) ownRows.push(row)
    if (ownRows.length > 0) {
      await addNote(target, INHERITS + projectId, describeInheritance(deps, projectId, lastUpdate(ownRows)))
      await setAsideClashingSessions(deps, ownRows)
      const ids = ownRows.map(({ id }) => id)
      await takeSessions(connections, projectId, scope, ids)
    }
    await addNote(target, UPGRADED + projectId)
  })
}

/** Sessions under another id that are older than the git directory came from an earlier repository at this path. */
function describeInheritance({ layout, scope, report }: ScopeDeps, projectId: string, lastUsed: number): Inheritance {
  if (projectId === layout.projectId) return { lastUsed }
  const gitFolder = layout.gitDir ? identifyFolder(layout.gitDir) : undefined
  if (gitFolder && gitFolder.createdAt <= lastUsed) return { lastUsed }
  report({
    severity: "warning",
    code: "database-scope",
    message: `the database has data that an earlier repository may have stored from ${scope}`,
    help: "Its sessions and values are visible here, but its approvals do not apply.",
  })
  return { lastUsed, withoutApprovals: true }
}

function lastUpdate(rows: SessionRow[]): number {
  return rows.reduce((latest, { updated }) => Math.max(latest, updated), 0)
}

/** Moves sessions between scopes, except those whose ids are taken. It can be repeated after a failure. */
async function takeSessions(connections: Connections, from: string, to: string, ids: string[]): Promise<void> {
  const source = await connections.open(from)
  const target = await connections.open(to)
  if (target.take) return target.take(escapeName(from), ids)
  if (await isSameStore(source, target)) return
  for (const id of ids) {
    const reading = await source.read(id)
    if (!reading) continue
    const { session } = reading
    const targetReading = await target.read(id, session.revision)
    if (targetReading && targetReading.session.revision !== session.revision) continue
    const entries = reading.entries ?? []
    await target.write({ session, expected: null, create: true, replace: false, removals: [], entries })
    await source.remove(id)
  }
}

/** Names the scope for what an upgrade would otherwise overwrite, and tells the user of it. */
export function reportSuperseded({ scope, report }: ScopeDeps): string {
  const superseded = `superseded:${scope}`
  report({
    severity: "warning",
    code: "database-scope",
    message:
      "some sessions or values from before this repository's first commit or current `origin` have the same names as later ones",
    help: `The later ones are in use. To read the earlier ones, open a host with \`scope: ${JSON.stringify(superseded)}\`.`,
  })
  return superseded
}

/** Format 1 hid a checkout's sessions whenever its id changed, so their ids may have been used again. */
async function setAsideClashingSessions(deps: ScopeDeps, incomingRows: SessionRow[]): Promise<void> {
  const { connections, scope } = deps
  const revisions = new Map(incomingRows.map(({ id, revision }) => [id, revision]))
  const presentRows = await (await connections.open(scope)).list()
  const clashingRows = presentRows.filter(({ id, revision }) => revisions.has(id) && revisions.get(id) !== revision)
  const ids = clashingRows.map(({ id }) => id)
  if (ids.length > 0) await takeSessions(connections, scope, reportSuperseded(deps), ids)
}

async function wasStoredFromHere(deps: ScopeDeps, projectId: string, row: SessionRow): Promise<boolean> {
  const { connections, layout } = deps
  const isCurrentId = projectId === layout.projectId
  const { directory } = sessionOrigin(row)
  if (isCurrentId && (await isInScope(deps, directory))) return true
  const origin = (await replyDirectory(await connections.open(projectId), row.id)) ?? directory
  if (await isInScope(deps, origin)) return true
  // Format 1 followed a checkout that moved. If the database file is inside the checkout, it has moved along with it.
  const { file } = connections
  if (!isCurrentId || !file || !isMissingFolder(origin)) return false
  return isInScope(deps, dirname(file.realPath()))
}

async function isInScope({ connections, checkout, scope }: ScopeDeps, directory: string): Promise<boolean> {
  // A linked worktree may lie inside the main one.
  if (!isWithin(directory, scope) || (checkoutRoot(directory) ?? directory) !== checkout) return false
  return (await defaultScope(connections, directory, checkout)) === scope
}

/** A caller can give a session any directory, but a reply names the directory of the host that made it. */
async function replyDirectory(connection: Connection, id: string): Promise<string | undefined> {
  for (const [section, , json] of (await connection.read(id))?.entries ?? []) {
    if (section !== "messages") continue
    const message: { path?: { cwd?: unknown } } = JSON.parse(json)
    if (typeof message.path?.cwd === "string") return message.path.cwd
  }
  return undefined
}

/** A caller's database may keep every scope in one place. Copying and then removing would delete its sessions. */
async function isSameStore(one: Connection, other: Connection): Promise<boolean> {
  const key = `probe:${crypto.randomUUID()}`
  await one.set(NOTES, key, "true")
  const isSeen = (await other.get(NOTES, key)) !== undefined
  await one.set(NOTES, key, undefined)
  return isSeen
}
