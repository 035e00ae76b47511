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
const caller = new AsyncLocalStorage<string>()
const open: string[] = []
let real: { homedir: () => string; env: NodeJS.ProcessEnv } | undefined

export function variablesFor(home: string): Record<string, string | undefined> {
  return Object.fromEntries(Object.entries(VARIABLES).map(([name, folder]) => [name, folder && join(home, folder)]))
}

/** Makes `home` the process's home directory, and returns a function that undoes this. */
export function enterHome(home: string): () => void {
  real ??= { homedir: os.homedir, env: { ...process.env } }
  open.push(home)
  apply()
  return () => {
    if (!open.includes(home)) return
    open.splice(open.indexOf(home), 1)
    apply()
  }
}

/**
 * Makes an open home the newest. Bun evaluates a module outside its importer's async context, so it sees the newest
 * home.
 */
export function makeNewestHome(home: string): void {
  open.push(...open.splice(open.indexOf(home), 1))
  apply()
}

export function runWithHome<Result>(home: string, work: () => Result): Result {
  return caller.run(home, work)
}

function apply(): void {
  const newest = open.at(-1)
  const { homedir, env } = real!
  const values = newest ? variablesFor(newest) : env
  for (const name of Object.keys(VARIABLES)) {
    if (values[name] === undefined) delete process.env[name]
    else process.env[name] = values[name]
  }
  // Bun, and a worker thread of Node's, do not look at `process.env` for this.
  os.homedir = newest ? () => caller.getStore() ?? open.at(-1) ?? homedir() : homedir
  syncBuiltinESMExports()
  if (!newest) real = undefined
}
