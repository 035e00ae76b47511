// Reads and replaces text files without damage: strictly as UTF-8, atomically, and one change of a file at a time.
import { randomUUID } from "node:crypto"
import { constants, lstatSync, readlinkSync, realpathSync, type Stats } from "node:fs"
import { access, mkdir, open, readFile, rename, rm, stat } from "node:fs/promises"
import { basename, dirname, isAbsolute, join } from "node:path"

export const BYTE_ORDER_MARK = "\uFEFF"

const MAX_TEXT_MIB = 64

export interface TextFile {
  /** Without the byte order mark. */
  text: string
  /** The byte order mark, or nothing. */
  mark: string
  stats: Stats
}

export async function statIfExists(path: string): Promise<Stats | undefined> {
  try {
    return await stat(path)
  } catch (error) {
    if (isMissing(error)) return undefined
    throw error
  }
}

function isMissing(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException
  return code === "ENOENT" || code === "ENOTDIR"
}

export function requireRegularFile(path: string, stats: Stats): void {
  if (stats.isDirectory()) throw new Error(`Path is a directory, not a file: ${path}`)
  if (!stats.isFile()) throw new Error(`Cannot change ${path}: it is not a regular file`)
}

/** Gives nothing if there is no such file. Refuses one that would not survive being decoded and written back. */
export async function readTextFile(path: string): Promise<TextFile | undefined> {
  const stats = await statIfExists(path)
  if (!stats) return undefined
  requireRegularFile(path, stats)
  if (stats.size > MAX_TEXT_MIB * 2 ** 20)
    throw new Error(`Cannot edit ${path}: it is over the limit of ${MAX_TEXT_MIB} MiB`)
  const bytes = await readFile(path)
  let decoded: string
  try {
    decoded = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes)
  } catch {
    throw new Error(
      `Cannot edit ${path}: it is not UTF-8 text, so an edit would damage it. Convert or delete it first.`,
    )
  }
  const mark = decoded.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : ""
  return { text: decoded.slice(mark.length), mark, stats }
}

/**
 * Writes beside the file and then renames, so a reader or a crash sees the old content or the new. A link stays a link.
 * `previous` is the file whose mode and owner the new one takes.
 */
export async function replaceFile(path: string, content: string | Uint8Array, previous?: Stats): Promise<void> {
  const target = followLinks(path)
  // A rename would replace a read-only file too.
  await access(target, constants.W_OK).catch((error: unknown) => {
    if (!isMissing(error)) throw error
  })
  await mkdir(dirname(target), { recursive: true })
  const temporary = join(dirname(target), `.${randomUUID()}.tmp`)
  try {
    const file = await open(temporary, "wx", previous ? 0o600 : 0o666)
    try {
      await file.writeFile(content)
      if (previous) {
        // Only root may give a file away.
        await file.chown(previous.uid, previous.gid).catch(() => {})
        await file.chmod(previous.mode & 0o7777)
      }
      await file.datasync()
    } finally {
      await file.close()
    }
    await rename(temporary, target)
  } catch (error) {
    await rm(temporary, { force: true })
    throw error
  }
}

/** Where a write to `path` lands, even if that file or its folders do not exist yet. */
export function followLinks(path: string): string {
  try {
    return realpathSync.native(path)
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT" || dirname(path) === path) throw error
  }
  const folder = followLinks(dirname(path))
  const inFolder = join(folder, basename(path))
  if (!lstatSync(inFolder, { throwIfNoEntry: false })?.isSymbolicLink()) return inFolder
  // The system resolves a `..` in the target after the links before it, so the text is not normalised.
  const target = readlinkSync(inFolder)
  return followLinks(isAbsolute(target) ? target : `${folder}/${target}`)
}

/** By real path, the end of the last change that was asked for. All hosts of the process share it. */
const lastChanges = new Map<string, Promise<unknown>>()

/** Resolves when the changes of this file that have been asked for so far have ended. */
export async function changesEnded(path: string): Promise<void> {
  if (lastChanges.size > 0) await lastChanges.get(followLinks(path))
}

/** Runs `change` after every earlier change of any of these files, unless the call has been aborted by then. */
export function inOrder<Result>(paths: string[], abort: AbortSignal, change: () => Promise<Result>): Promise<Result> {
  const keys = paths.map(followLinks)
  const result = Promise.all(keys.map((key) => lastChanges.get(key))).then(() => {
    abort.throwIfAborted()
    return change()
  })
  const forget = (): void => {
    for (const key of keys) if (lastChanges.get(key) === end) lastChanges.delete(key)
  }
  const end = result.then(forget, forget)
  for (const key of keys) lastChanges.set(key, end)
  return result
}
