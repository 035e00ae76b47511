// Finds the script that the child process runs.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { addonFile } from "../native/addon.ts"
import { ownFile } from "../native/files.ts"

declare const Bun: { hash(content: string | Uint8Array): bigint }

const ENTRY = "isolated-child.js"

/**
 * A program that Bun has bundled or compiled has none of this package's files, and running its executable would start
 * that program again. So the bundle embeds the child's source, which is written into the cache beside a copy of the
 * addon.
 */
export async function childEntry(cacheDir: string): Promise<string> {
  const installedEntry = ownFile(ENTRY)
  if (!process.versions.bun || existsSync(installedEntry)) return installedEntry

  const { default: sources } = await import("embedded:child")
  const { path, name } = addonFile()
  const files = Object.entries({ ...sources, "package.json": `{"type":"module"}`, [name]: readFileSync(path) })
  const folder = join(cacheDir, "child", Bun.hash(files.map(([, content]) => Bun.hash(content)).join()).toString(36))
  if (!existsSync(folder)) {
    mkdirSync(dirname(folder), { recursive: true })
    const stagingFolder = mkdtempSync(`${folder}-`)
    for (const [file, content] of files) writeFileSync(join(stagingFolder, file), content)
    try {
      renameSync(stagingFolder, folder)
    } catch {
      // Another process has created the folder in the meantime.
      rmSync(stagingFolder, { recursive: true })
    }
  }
  return join(folder, ENTRY)
}
