// Finds a pattern's matches on disk, one segment at a time, with Bun's rules for hidden files and symbolic links.
import { type Dirent, opendirSync, readdirSync, type Stats, statSync } from "node:fs"
import { parse, resolve, sep } from "node:path"
import { compile } from "./pattern.ts"

export interface ScanOptions {
  cwd?: string
  dot?: boolean
  absolute?: boolean
  followSymlinks?: boolean
  throwErrorOnBrokenSymlink?: boolean
  onlyFiles?: boolean
}

/** Yields each match once, and "" before reading each folder, as a chance to pause. */
export class Scan {
  readonly #options: ScanOptions
  readonly #cwd: string
  readonly #root: string
  readonly #onlyFolders: boolean
  readonly #segments: { text: string; matches: (name: string) => boolean }[]
  /** The folders being walked, which a link may lead back to. */
  readonly #ancestors = new Set<string>()

  constructor(pattern: string, options: string | ScanOptions = {}) {
    this.#options = typeof options === "string" ? { cwd: options } : options
    this.#cwd = resolve(this.#options.cwd ?? "")
    this.#root = parse(pattern).root
    this.#onlyFolders = pattern.endsWith("/")
    const texts = pattern.slice(this.#root.length).split("/").filter(Boolean)
    this.#segments = texts.map((text) => ({ text, matches: compile(text) }))
  }

  *[Symbol.iterator](): Generator<string> {
    // A missing `cwd` is an error, while a folder that the pattern names merely has no matches.
    opendirSync(this.#cwd).closeSync()
    const yieldedPaths = new Set<string>()
    for (const path of this.#walk(this.#root, 0)) {
      if (yieldedPaths.has(path)) continue
      if (path) yieldedPaths.add(path)
      yield path && this.#options.absolute ? resolve(this.#cwd, path) : path
    }
  }

  *#walk(folder: string, index: number): Generator<string> {
    const segment = this.#segments[index]
    if (!segment) return
    const isLastSegment = index === this.#segments.length - 1

    if (!/[*?[{(!\\]/.test(segment.text)) {
      const path = folder + segment.text
      const stats = this.#stat(path)
      if (isLastSegment && stats && this.#isWantedType(stats)) yield path
      if (!isLastSegment && stats?.isDirectory()) yield* this.#walk(path + sep, index + 1)
      return
    }

    const isGlobstar = segment.text === "**"
    if (isGlobstar) yield* this.#walk(folder, index + 1)
    yield ""
    for (const entry of readdirSync(resolve(this.#cwd, folder), { withFileTypes: true })) {
      const isHidden = entry.name.startsWith(".") && !this.#options.dot && !segment.text.startsWith(".")
      if (isHidden || !segment.matches(entry.name)) continue
      const path = folder + entry.name
      const fileType = this.#follow(entry, path)
      if (isLastSegment && this.#isWantedType(fileType)) yield path
      if (!fileType.isDirectory()) continue
      if (isGlobstar) yield* this.#descend(path, fileType, index)
      else yield* this.#walk(path + sep, index + 1)
    }
  }

  *#descend(path: string, fileType: Dirent | Stats, index: number): Generator<string> {
    const target = "ino" in fileType ? `${fileType.dev}:${fileType.ino}` : path
    if (this.#ancestors.has(target)) return
    this.#ancestors.add(target)
    yield* this.#walk(path + sep, index)
    this.#ancestors.delete(target)
  }

  #follow(entry: Dirent, path: string): Dirent | Stats {
    if (!entry.isSymbolicLink() || !this.#options.followSymlinks) return entry
    return this.#options.throwErrorOnBrokenSymlink ? statSync(resolve(this.#cwd, path)) : (this.#stat(path) ?? entry)
  }

  #isWantedType(fileType: Dirent | Stats): boolean {
    if (this.#onlyFolders && !fileType.isDirectory()) return false
    return fileType.isFile() || this.#options.onlyFiles === false
  }

  #stat(path: string): Stats | undefined {
    try {
      return statSync(resolve(this.#cwd, path))
    } catch {
      return undefined
    }
  }
}
