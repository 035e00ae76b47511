// Decides which scope a directory has when the host names none. A scope is a partition of the database.
import type { Connection } from "../../../index.js"
import { APPROVALS } from "../approvals.ts"
import type { Connections } from "../connect.ts"
import { NAMED, NOTES, OPENED, readNotes } from "./notes.ts"

/**
 * Returns the checkout's root, unless the directory already has a scope of its own. It has one if it was opened before
 * `git init` above it, or with format 1 before the first commit. Merging that scope would share it with sibling folders.
 */
export async function defaultScope(connections: Connections, directory: string, checkout: string): Promise<string> {
  if (directory === checkout) return checkout
  const connection = await connections.open(directory)
  const notes = await readNotes(connection)
  if (notes.has(NAMED)) return checkout
  return notes.has(OPENED) || (await hasData(connection)) ? directory : checkout
}

export async function hasData(connection: Connection): Promise<boolean> {
  const spaces = (await connection.spaces?.()) ?? []
  if (spaces.some((space) => space !== NOTES)) return true
  if ((await connection.scan(APPROVALS, { prefix: "", limit: 1 })).length > 0) return true
  return (await connection.list()).length > 0
}
