// Answers questions about the folders on this machine that scopes and sessions name.
import { existsSync, type Stats, statSync } from "node:fs"
import { dirname, isAbsolute, join, sep } from "node:path"
import type { SessionRow } from "../../../index.js"

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep)
}

/** The folders above `directory`, nearest first. */
export function ancestors(directory: string): string[] {
  const parent = dirname(directory)
  return parent === directory ? [] : [parent, ...ancestors(parent)]
}

/** The nearest folder with a `.git`, from `directory` upwards. */
export function checkoutRoot(directory: string): string | undefined {
  return [directory, ...ancestors(directory)].find((folder) => existsSync(join(folder, ".git")))
}

export function isMissingFolder(path: string): boolean {
  return isAbsolute(path) && !existsSync(path)
}

export interface FolderIdentity {
  /** Stays the same when the folder is renamed, and differs for a new folder at the same path. */
  id: string
  createdAt: number
}

/** Returns `undefined` if the disk keeps no creation times, because an inode number alone is soon reused. */
export function identifyFolder(path: string): FolderIdentity | undefined {
  let stats: Stats
  try {
    stats = statSync(path)
  } catch {
    return undefined
  }
  const createdAt = Math.trunc(stats.birthtimeMs)
  return createdAt > 0 ? { id: `${stats.ino}-${createdAt}`, createdAt } : undefined
}

/** Where a session was made, and in which repository. An embedding program's own session may lack either. */
export function sessionOrigin(row: SessionRow): { directory: string; projectID: string | undefined } {
  try {
    const info: { directory?: string; projectID?: string } = JSON.parse(row.info)
    return { directory: String(info.directory ?? ""), projectID: info.projectID }
  } catch {
    // A damaged row in another scope must not keep a host from starting.
    return { directory: "", projectID: undefined }
  }
}
