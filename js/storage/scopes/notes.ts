// Reads and writes what a scope records about itself, in a key-value space of its own. The names are part of the format.
import type { Connection } from "../../../index.js"
import { backOff } from "../failures.ts"
import { unescapeName, escapeName } from "../names.ts"

export const NOTES = "scope"

/** A caller chose this scope by name, so no checkout may take from it, whatever the name looks like. */
export const NAMED = "named"
/** A host has used this as its default scope. The value is the repository that was last there, or `null`. */
export const OPENED = "opened"
/** Format 1 had sessions under this repository's id, though their checkouts may have taken them all since. */
export const HAD_SESSIONS = "had-sessions"
/** Followed by a repository's id: this scope has taken its sessions from there. */
export const UPGRADED = "upgraded:"
/** Followed by a repository's id: this scope gets a copy of the items there. The value is an `Inheritance`. */
export const INHERITS = "inherits:"
/** Followed by a hash of a scope and a space: that space has been copied. */
export const COPIED = "copied:"

export interface Inheritance {
  /** When the checkout last wrote a session under that id. Values from a later id replace those from an earlier one. */
  lastUsed?: number
  withoutApprovals?: boolean
}

/** No session has this id, because `escapeName` escapes its last character. */
const UPGRADE_LOCK = "upgrade\x01"

/** Returns each note's value as JSON text. */
export async function readNotes(connection: Connection): Promise<Map<string, string>> {
  const notes = await connection.scan(NOTES, { prefix: "" })
  return new Map(notes.map(([key, json]) => [unescapeName(key), json]))
}

export async function addNote(connection: Connection, note: string, value: unknown = true): Promise<void> {
  await connection.set(NOTES, escapeName(note), JSON.stringify(value))
}

export async function isNamed(connection: Connection): Promise<boolean> {
  return (await connection.get(NOTES, NAMED)) !== undefined
}

/** Keeps replicas that start together from upgrading one scope at the same time. */
export async function withUpgradeLock(connection: Connection, work: () => Promise<void>): Promise<void> {
  for (let tries = 0; ; tries++) {
    const unlock = await connection.lock(UPGRADE_LOCK, () => {})
    if (unlock) return work().finally(unlock)
    await backOff(tries)
  }
}
