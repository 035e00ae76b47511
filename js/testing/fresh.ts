// Resets the module state of a plugin that is given by path, so that each test starts clean.
import { existsSync, readdirSync, realpathSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { forget } from "../loader/index.ts"

const rootMarkers = ["package.json", ".git", ".opencode"]

let queue: Promise<unknown> = Promise.resolve()

/**
 * Opens one host at a time. Otherwise concurrent tests would both reset the module and then share its next evaluation.
 */
export function withFreshModules<Opened>(plugin: string, open: () => Promise<Opened>): Promise<Opened> {
  const opening = queue.then(() => {
    if (existsSync(plugin)) forget(ownCode(realpathSync.native(plugin)))
    return open()
  })
  queue = opening.catch(() => {})
  return opening
}

/** Everything in the plugin's package but its dependencies, which would take far longer to evaluate than a test. */
function ownCode(plugin: string): string[] {
  const root = packageRoot(plugin) ?? dirname(plugin)
  return readdirSync(root).flatMap((name) => (name === "node_modules" ? [] : join(root, name)))
}

/** A `package.json` in `.opencode` only lists dependencies: the code may lie beside that folder. */
function packageRoot(path: string): string | undefined {
  if (basename(path) !== ".opencode" && rootMarkers.some((name) => existsSync(join(path, name)))) return path
  return dirname(path) === path ? undefined : packageRoot(dirname(path))
}
