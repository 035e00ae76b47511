// Moves one scope's sessions, approvals and values to another. It overwrites nothing, and can be run again after a
// failure.
import { isAbsolute } from "node:path"
import type { Connection, SessionRow } from "../../../index.js"
import { hostError } from "../../diagnostics/error.ts"
import { badRequest, notFound } from "../../diagnostics/refusal.ts"
import { APPROVALS } from "../approvals.ts"
import { DEFAULT_TIMEOUT_MS, retry } from "../failures.ts"
import type { FullConnection } from "../full-connection.ts"
import { checkName, unescapeName, escapeName } from "../names.ts"
import { isWithin, sessionOrigin } from "./folders.ts"
import { FOLDER_INDEX } from "./moved.ts"
import { HAD_SESSIONS, isNamed, NAMED, NOTES, OPENED, readNotes } from "./notes.ts"

/** Opens a scope by its escaped name. */
type Connect = (scope: string) => FullConnection

export interface Moved {
  sessions: number
  /** Approvals and plugins' values. */
  values: number
  /** Values that stay where they were, because the target has other values under their keys. */
  left: number
}

interface Source {
  scope: string
  connection: FullConnection
  rows: SessionRow[]
  /** Other checkouts may still inherit format 1's approvals and values, so these are copied. */
  isShared: boolean
}

export async function moveScope(connect: Connect, from: string, to: string): Promise<Moved> {
  if (from === to) throw badRequest(`Both names stand for the scope ${JSON.stringify(to)}.`)
  const target = connect(escapeName(checkName(to)))
  const sources = await findSources(connect, checkName(from))
  if (sources.length === 0) throw notFound(`Scope not found: ${from}`)
  await checkMovable(sources, target)

  const moved: Moved = { sessions: 0, values: 0, left: 0 }
  for (const source of sources) {
    // The sessions go last, so that a host still reports the folder after a move that failed halfway.
    await moveValues(source, target, moved)
    const ids = source.rows.map(({ id }) => id)
    await withRetry(() => target.take(escapeName(source.scope), ids))
    if (isAbsolute(from) && isAbsolute(to)) for (const row of source.rows) await relocate(target, row, from, to)
    moved.sessions += ids.length
  }
  await forgetPath(connect, from)
  return moved
}

/** Finds the scope itself, and the sessions that format 1 stored from that folder under a repository's id. */
async function findSources(connect: Connect, from: string): Promise<Source[]> {
  const sourceConnection = connect(escapeName(from))
  const sourceRows = await sourceConnection.list()
  const sources: Source[] = []
  if (sourceRows.length > 0 || (await sourceConnection.spaces()).length > 0)
    sources.push({
      scope: from,
      connection: sourceConnection,
      rows: sourceRows,
      isShared: (await readNotes(sourceConnection)).has(HAD_SESSIONS),
    })
  if (!isAbsolute(from)) return sources

  for (const scope of (await sourceConnection.scopes()).map(unescapeName)) {
    const connection = connect(escapeName(scope))
    if (isAbsolute(scope) || (await isNamed(connection))) continue
    const rows = (await connection.list()).filter((row) => {
      const { directory, projectID } = sessionOrigin(row)
      return projectID === scope && isWithin(directory, from)
    })
    if (rows.length > 0) sources.push({ scope, connection, rows, isShared: true })
  }
  return sources
}

/** A folder that takes the old path later starts afresh, and its data is not reported as that of the moved one. */
async function forgetPath(connect: Connect, path: string): Promise<void> {
  await withRetry(() => connect(escapeName(path)).set(NOTES, OPENED, undefined))
  const index = connect(FOLDER_INDEX)
  for (const [key] of await index.scan(FOLDER_INDEX, { prefix: "" })) {
    if (key.slice(key.indexOf("/") + 1) === escapeName(path))
      await withRetry(() => index.set(FOLDER_INDEX, key, undefined))
  }
}

async function checkMovable(sources: Source[], target: Connection): Promise<void> {
  const takenIDs = new Set((await target.list()).map(({ id }) => id))
  for (const { connection, rows } of sources) {
    for (const { id } of rows) {
      const name = JSON.stringify(unescapeName(id))
      if (takenIDs.has(id))
        throw badRequest(`Both scopes have a session ${name}.`, "Nothing was moved. Export one of them and remove it.")
      if (await connection.isLocked(id))
        throw hostError("database-busy", `a turn is running in the session ${name}`, "Try again when it has ended.")
      takenIDs.add(id)
    }
  }
}

async function moveValues(source: Source, target: Connection, moved: Moved): Promise<void> {
  const { connection, isShared } = source
  // Without this note, a repository whose last session has left would hand its approvals to any clone.
  if (isShared) await withRetry(() => connection.set(NOTES, HAD_SESSIONS, "true"))
  for (const space of await connection.spaces()) {
    for (const [key, value] of await connection.scan(space, { prefix: "" })) {
      if (space === NOTES && [NAMED, OPENED, HAD_SESSIONS].includes(key)) continue
      const targetValue = await target.get(space, key)
      // An approval's key is the hash of what it allows, so two with one key are the same.
      if (targetValue !== undefined && targetValue !== value && space !== APPROVALS) {
        if (space !== NOTES) moved.left++
        continue
      }
      if (targetValue === undefined) await withRetry(() => target.set(space, key, value))
      if (!isShared) await withRetry(() => connection.set(space, key, undefined))
      if (space !== NOTES) moved.values++
    }
  }
}

/** Plugins read a session's `directory`, which has moved too. */
async function relocate(target: Connection, row: SessionRow, from: string, to: string): Promise<void> {
  const { directory } = sessionOrigin(row)
  if (!isWithin(directory, from)) return
  const info = JSON.stringify({ ...JSON.parse(row.info), directory: to + directory.slice(from.length) })
  const session = { ...row, info, revision: crypto.randomUUID() }
  const write = { session, expected: row.revision, create: false, replace: true, removals: [], entries: [] }
  await withRetry(() => target.write({ ...write, provisional: true }))
}

function withRetry(work: () => unknown): Promise<unknown> {
  return retry(DEFAULT_TIMEOUT_MS, work, ["database-busy"])
}
