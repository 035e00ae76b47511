// Makes plugin code reloadable on Node, which never evaluates a URL twice. Each file is imported with a query that
// holds its generation. The query also tells plugin code from the embedding program's own.
import { dirname } from "node:path"
import { pathToFileURL } from "node:url"
import { ownFile } from "../../native/files.ts"
import { renewResolver } from "../resolve.ts"
import { keepCompiledIn, shortName } from "./cache.ts"

export interface Invalidation {
  paths: string[]
  cacheDir?: string
}

// Two copies of this package in one process each answer for their own modules.
export const MARK = `plugin-${shortName(ownFile("."))}`

const invalidated = new Map<string, number>()
let latest = 0
/** The current URL of each file, since a package may import one file from hundreds of others. */
const urls = new Map<string, string>()

export function invalidate({ paths, cacheDir }: Invalidation): void {
  latest += 1
  urls.clear()
  for (const path of paths) invalidated.set(path, latest)
  renewResolver(cacheDir)
  if (cacheDir) keepCompiledIn(cacheDir)
}

export function generationOf(path: string): number {
  const parent = dirname(path)
  return Math.max(invalidated.get(path) ?? 0, parent === path ? 0 : generationOf(parent))
}

export function pluginUrl(file: string, suffix = ""): string {
  const url = urls.get(file) ?? `${pathToFileURL(file).href}?${MARK}=${generationOf(file)}`
  urls.set(file, url)
  return url + suffix.replace("?", "&")
}

export function isPluginUrl(url: string | undefined): url is string {
  return url !== undefined && url.startsWith("file:") && url.includes(`?${MARK}=`)
}
