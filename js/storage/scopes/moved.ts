// Warns when a folder's data may be in another scope, or a scope's data may be another repository's. Only the user can
// tell what happened, so nothing is moved.
import type { Connection } from "../../../index.js"
import { unescapeName, escapeName } from "../names.ts"
import { hasData } from "./choose.ts"
import { ancestors, identifyFolder, isMissingFolder, isWithin, sessionOrigin } from "./folders.ts"
import { isNamed } from "./notes.ts"
import { areUnrelated, type Repository } from "./repository.ts"
import type { ScopeDeps } from "./upgrade.ts"

const MAX_REPORTED = 5

/** The scope and the space that list the paths that each folder has had, as keys `IDENTITY/PATH`. Part of the format. */
export const FOLDER_INDEX = "folder-paths"

export async function reportMovedFolders(deps: ScopeDeps): Promise<void> {
  const { connections, scope, report } = deps
  const messages = new Map<string, string>()
  for (const path of await findEarlierPaths(deps))
    messages.set(path, `the database has data of this folder under its earlier path ${path}`)
  for (const path of await findMissingCheckouts(deps))
    messages.set(path, `the database has sessions of this repository under ${path}, which is gone`)

  for (const [path, message] of [...messages].slice(0, MAX_REPORTED)) {
    const help = connections.file
      ? `If that folder has moved here, run \`opencode-plugin-host sessions FILE move FROM TO\`, from ${path} to ${scope}.`
      : `If that folder has moved here, move its scope to ${scope}: see "Scopes" in docs/reference/storage.md. ` +
        'If replicas in different folders share their sessions, see "Upgrading from format 1" there.'
    report({ severity: "warning", code: "database-scope", message, help })
  }
}

/** Reports sessions that were stored from this folder while it belonged to an enclosing checkout. */
export async function reportSessionsAbove({ connections, scope, report }: ScopeDeps): Promise<void> {
  for (const folder of ancestors(scope)) {
    const origins = await sessionOrigins(await connections.open(folder))
    if (!origins.some(({ directory }) => isWithin(directory, scope))) continue
    report({
      severity: "warning",
      code: "database-scope",
      message: `the database has sessions from this folder under ${folder}, and this folder now has its own scope`,
      help: `To read them, open a host in ${folder}.`,
    })
  }
}

export async function reportOtherRepository(
  { connections, scope, report }: ScopeDeps,
  earlier: Repository | undefined,
  current: Repository | undefined,
): Promise<void> {
  if (!areUnrelated(earlier, current) || !(await hasData(await connections.open(scope)))) return
  report({
    severity: "warning",
    code: "database-scope",
    message: `the database has data that another repository stored under ${scope}`,
    help: 'Its sessions and values are visible here, but its approvals do not apply. To move them, see "Scopes" in docs/reference/storage.md.',
  })
}

/** Records this folder's path, and returns the paths that it had before it was renamed and that still have data. */
async function findEarlierPaths({ connections, scope }: ScopeDeps): Promise<string[]> {
  const identity = identifyFolder(scope)?.id
  if (identity === undefined) return []
  const index = await connections.open(FOLDER_INDEX)
  const prefix = `${identity}/`
  const paths = (await index.scan(FOLDER_INDEX, { prefix })).map(([key]) => unescapeName(key.slice(prefix.length)))
  if (!paths.includes(scope)) await index.set(FOLDER_INDEX, prefix + escapeName(scope), "true")

  const earlier: string[] = []
  for (const path of paths) {
    // A folder that is mounted twice has two paths at once.
    if (identifyFolder(path)?.id === identity) continue
    if (await hasData(await connections.open(path))) earlier.push(path)
  }
  return earlier
}

/** Returns the folders that are gone and had sessions of this repository. They may have been other clones. */
async function findMissingCheckouts({ connections, layout: { projectId } }: ScopeDeps): Promise<string[]> {
  if (projectId === "global") return []
  // Format 1's sessions stay under the repository's id until their checkout takes them.
  const untakenOrigins = await sessionOrigins(await connections.open(projectId))
  const missingFolders = [...new Set(untakenOrigins.map(({ directory }) => directory))].filter(isMissingFolder)
  const folders = missingFolders.filter(
    (path) => !missingFolders.some((other) => other !== path && isWithin(path, other)),
  )
  // A server's other scopes may be folders on other machines, so only a file's are looked at.
  for (const scope of connections.file?.scopes().filter(isMissingFolder) ?? []) {
    if (folders.length >= MAX_REPORTED) break
    const origins = await sessionOrigins(await connections.open(scope))
    if (origins.some(({ projectID }) => projectID === projectId)) folders.push(scope)
  }
  return folders
}

async function sessionOrigins(connection: Connection) {
  return (await isNamed(connection)) ? [] : (await connection.list()).map(sessionOrigin)
}
