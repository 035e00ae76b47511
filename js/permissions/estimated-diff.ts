// Estimates an edit's diff from the call's arguments, for a tool that provides no diff itself.
import { readFile, stat } from "node:fs/promises"
import { isAbsolute } from "node:path"
import { exactDiff } from "../lib/diff.ts"

const MAX_FILE_BYTES = 1_000_000

/**
 * Reads the arguments of OpenCode's `edit`, `write` and `apply_patch`. `path` is the file's absolute path, if known.
 */
export async function describeEdit(args: Record<string, unknown>, path: unknown): Promise<string | undefined> {
  const { filePath, oldString, newString, content, patchText, replaceAll } = args
  if (typeof patchText === "string") return patchText
  if (typeof filePath !== "string") return undefined
  const current = await readSmallFile(typeof path === "string" ? path : filePath)
  if (typeof content === "string") return unifiedDiff(filePath, current ?? "", content)
  if (typeof oldString !== "string" || typeof newString !== "string") return undefined
  if (current === undefined || oldString === "") return unifiedDiff(filePath, oldString, newString)
  // Only the tool knows what it does with text that is not in the file.
  if (!current.includes(oldString)) return undefined
  // A function keeps `$&` and similar patterns in the new text from being expanded.
  const replacement = () => newString
  const edited =
    replaceAll === true ? current.replaceAll(oldString, replacement) : current.replace(oldString, replacement)
  return unifiedDiff(filePath, current, edited)
}

async function readSmallFile(path: string): Promise<string | undefined> {
  if (!isAbsolute(path)) return undefined
  try {
    const stats = await stat(path)
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? await readFile(path, "utf8") : undefined
  } catch {
    // The file may be new.
    return undefined
  }
}

function unifiedDiff(path: string, before: string, after: string): string {
  return exactDiff({ path, text: before }, { path, text: after })
}
