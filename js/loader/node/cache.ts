// Compiled code on disk, keyed by what it was made from, so that a warm start does not load the compiler.
import { hash } from "node:crypto"
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { threadId } from "node:worker_threads"

let folder: string | undefined
let build: string | undefined

export function keepCompiledIn(cacheDir: string): void {
  folder = join(cacheDir, "compiled")
}

/** Each file has one entry, so the cache does not grow with edits. One that cannot be used is only slower. */
export function cached<T>(file: string, source: string, make: () => T): T {
  if (!folder) return make()
  // A new build or install of the host may compile differently.
  build ??= String(statSync(fileURLToPath(import.meta.url)).ctimeMs)
  const path = join(folder, `${hash("sha1", file)}.json`)
  const key = hash("sha1", build + source)
  try {
    const entry = JSON.parse(readFileSync(path, "utf8")) as { key: string; value: T }
    if (entry.key === key) return entry.value
  } catch {
    // Absent or damaged: made again below.
  }
  const value = make()
  try {
    const staged = `${path}.${process.pid}-${threadId}`
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    writeFileSync(staged, JSON.stringify({ key, value }))
    renameSync(staged, path)
  } catch {
    // A read-only or full disk must not stop a plugin from loading.
  }
  return value
}
