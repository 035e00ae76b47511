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

function heading(key: string, source: Buffer): Buffer {
  // A new build or install of the host may compile differently.
  build ??= statSync(fileURLToPath(import.meta.url)).ctimeMs
  return Buffer.from(`${build} ${key} ${source.length}\n`)
}

/** Returns nothing if the entry is missing, was made from another source, or makes `decode` throw. */
export function readEntry<Value>(key: string, source: Buffer, decode: (stored: Buffer) => Value): Value | undefined {
  if (!folder) return undefined
  try {
    let rest = readFileSync(join(folder, shortName(key)))
    for (const expected of [heading(key, source), source]) {
      if (!expected.equals(rest.subarray(0, expected.length))) return undefined
      rest = rest.subarray(expected.length)
    }
    return decode(rest)
  } catch {
    return undefined
  }
}

/** Each key has one entry, so the cache does not grow with edits. */
export function writeEntry(key: string, source: Buffer, stored: Buffer): void {
  if (!folder) return
  try {
    const path = join(folder, shortName(key))
    const staged = `${path}.${Math.random().toString(36).slice(2)}`
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    writeFileSync(staged, Buffer.concat([heading(key, source), source, stored]), { mode: 0o600 })
    renameSync(staged, path)
  } catch {
    // A read-only or full disk must not stop a plugin from loading.
  }
}
