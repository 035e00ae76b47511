// Keeps plugin code out of the user's home directory. While a test host is open, the process uses that host's home.
import { AsyncLocalStorage } from "node:async_hooks"
import { syncBuiltinESMExports } from "node:module"
import os from "node:os"
import { join } from "node:path"

/** The variables that point into a home directory, each with its folder there. Those without a folder are unset. */
const VARIABLES = {
  HOME: ".",
  USERPROFILE: ".",
  ...(process.platform === "win32" && { APPDATA: "AppData/Roaming", LOCALAPPDATA: "AppData/Local" }),
  XDG_CONFIG_HOME: undefined,
  XDG_CACHE_HOME: undefined,
  XDG_DATA_HOME: undefined,
  XDG_STATE_HOME: undefined,
  OPENCODE_CONFIG: undefined,
  OPENCODE_CONFIG_DIR: undefined,
}

/** The home of the calling test, for concurrent tests. The environment variables can only name the newest home. */
const callerHome = new AsyncLocalStorage<string>()
const openHomes: string[] = []
let originalState: { homedir: () => string; env: NodeJS.ProcessEnv } | undefined

export function variablesFor(home: string): Record<string, string | undefined> {
  return Object.fromEntries(Object.entries(VARIABLES).map(([name, folder]) => [name, folder && join(home, folder)]))
}

/** Makes `home` the process's home directory, and returns a function that undoes this. */
export function enterHome(home: string): () => void {
  originalState ??= { homedir: os.homedir, env: { ...process.env } }
  openHomes.push(home)
  applyNewestHome()
  return () => {
    if (!openHomes.includes(home)) return
    openHomes.splice(openHomes.indexOf(home), 1)
    applyNewestHome()
  }
}

/**
 * Makes an open home the newest. Bun evaluates a module outside its importer's async context, so it sees the newest
 * home.
 */
export function makeNewestHome(home: string): void {
  openHomes.push(...openHomes.splice(openHomes.indexOf(home), 1))
  applyNewestHome()
}

export function runWithHome<Result>(home: string, work: () => Result): Result {
  return callerHome.run(home, work)
}

function applyNewestHome(): void {
  const newest = openHomes.at(-1)
  const { homedir, env } = originalState!
  const values = newest ? variablesFor(newest) : env
  for (const name of Object.keys(VARIABLES)) {
    if (values[name] === undefined) delete process.env[name]
    else process.env[name] = values[name]
  }
  // Bun, and a worker thread of Node's, do not look at `process.env` for this.
  os.homedir = newest ? () => callerHome.getStore() ?? openHomes.at(-1) ?? homedir() : homedir
  syncBuiltinESMExports()
  if (!newest) originalState = undefined
}
