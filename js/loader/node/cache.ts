// Caches compiled code on disk, together with its source, so that a warm start does not load the compiler. Comparing the
// source is exact, and quicker than loading `node:crypto` to digest it.
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

let folder: string | undefined
let build: number | undefined

export function keepCompiledIn(cacheDir: string): void {
  folder = join(cacheDir, "compiled")
}

/** FNV-1a, for names only: texts that collide share a name and nothing else. */
export function shortName(text: string): string {
  let hash = 0x811c9dc5
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193)
  return (hash >>> 0).toString(36)
}

/** Each file has one entry, so the cache does not grow with edits. One that cannot be used is only slower. */
export function cached<T>(file: string, source: string, make: () => T): T {
  if (!folder) return make()
  // A new build or install of the host may compile differently.
  build ??= statSync(fileURLToPath(import.meta.url)).ctimeMs
  const path = join(folder, shortName(file))
  const origin = `${build} ${file} ${source.length}\n${source}`
  try {
    const entry = readFileSync(path, "utf8")
    if (entry.slice(0, origin.length) === origin) return JSON.parse(entry.slice(origin.length)) as T
  } catch {
    // The entry is missing or damaged, so it is rebuilt below.
  }
  const value = make()
  try {
    const staged = `${path}.${Math.random().toString(36).slice(2)}`
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    writeFileSync(staged, origin + JSON.stringify(value))
    renameSync(staged, path)
  } catch {
    // A read-only or full disk must not stop a plugin from loading.
  }
  return value
}
