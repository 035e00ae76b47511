// Tracks the import graph, so that a failed import can be retried. Runtimes cache every module on the way to a failure,
// even after the cause is fixed. A retry must reload all of those, except the ones that a working plugin shares.
import type { Runtime } from "./runtime.ts"

export type Link = [importer: string, imported: string]

const imports = new Map<string, Set<string>>()
const working = new Set<string>()
const failed = new Set<string>()
let forward: ((link: Link) => void) | undefined

export function recordLink(link: Link): void {
  if (forward) return forward(link)
  const [importer, imported] = link
  imports.set(importer, (imports.get(importer) ?? new Set<string>()).add(imported))
}

/** For a thread that resolves imports on behalf of another. */
export function forwardLinks(send: (link: Link) => void): void {
  forward = send
}

/** Wraps `runtime` so that each invalidation also covers the files that only failed imports have reached. */
export function retrying(runtime: Runtime): Runtime {
  return {
    ...runtime,
    invalidate: (paths, cacheDir) => runtime.invalidate([...takeFailedFiles(), ...paths], cacheDir),
    async import(entry) {
      working.add(entry)
      try {
        return await runtime.import(entry)
      } catch (error) {
        working.delete(entry)
        failed.add(entry)
        throw error
      }
    },
  }
}

/** The files that only failed entries have reached since the last call. */
function takeFailedFiles(): string[] {
  if (failed.size === 0) return []
  const stillUsed = reachedFrom(working)
  const failedFiles = [...reachedFrom(failed)].filter((file) => !stillUsed.has(file))
  failed.clear()
  return failedFiles
}

function reachedFrom(entries: Set<string>): Set<string> {
  const reached = new Set(entries)
  for (const file of reached) for (const imported of imports.get(file) ?? []) reached.add(imported)
  return reached
}
