// The changes of one patch. They are collected in memory, and then either all reach the disk or none does.
import { randomUUID } from "node:crypto"
import type { Stats } from "node:fs"
import { rename, rm } from "node:fs/promises"
import { dirname, join } from "node:path"
import { followLinks, readTextFile, replaceFile, statIfExists, type TextFile } from "./text-file.ts"

type Content = Omit<TextFile, "stats"> & { stats?: Stats }

export class ChangeSet {
  /** By real path. */
  readonly #writes = new Map<string, Content>()
  /** By the path as given, because removing a link must not remove its target. */
  readonly #removals = new Set<string>()

  /** The file as the changes so far leave it. */
  async read(path: string): Promise<Content | undefined> {
    if (this.#removals.has(path)) return undefined
    return this.#writes.get(followLinks(path)) ?? readTextFile(path)
  }

  async exists(path: string): Promise<boolean> {
    if (this.#removals.has(path)) return false
    return this.#writes.has(followLinks(path)) || (await statIfExists(path)) !== undefined
  }

  write(path: string, content: Content): void {
    this.#removals.delete(path)
    this.#writes.set(followLinks(path), content)
  }

  remove(path: string): void {
    this.#removals.add(path)
  }

  async commit(): Promise<void> {
    const undoSteps: (() => Promise<void>)[] = []
    const backupPaths: string[] = []
    try {
      for (const [path, { mark, text, stats }] of this.#writes) {
        const old = await readTextFile(path)
        await replaceFile(path, mark + text, stats ?? old?.stats)
        undoSteps.push(() => (old ? replaceFile(path, old.mark + old.text, old.stats) : rm(path)))
      }
      for (const path of this.#removals) {
        const backupPath = join(dirname(path), `.${randomUUID()}.tmp`)
        await rename(path, backupPath)
        backupPaths.push(backupPath)
        undoSteps.push(() => rename(backupPath, path))
      }
    } catch (error) {
      for (const undo of undoSteps.reverse()) await undo()
      throw error
    }
    await Promise.all(backupPaths.map((path) => rm(path)))
  }
}
