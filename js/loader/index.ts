// Imports plugin code on either runtime. Like modules themselves, all state here belongs to the process.
import { resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { hostError } from "../diagnostics/error.ts"
import { OUTSIDE_JEST, ownRequire } from "../native/files.ts"
import { bunRuntime } from "./bun.ts"
import { describeFailure, type Failure } from "./failure.ts"
import { resolveImport } from "./resolve.ts"
import type { Exports, Runtime } from "./runtime.ts"

type NodeLoader = typeof import("./node/index.ts")

const knownRevisions = new Map<string, string>()
let activeRuntime: Runtime | undefined

function runtime(): Runtime {
  return (activeRuntime ??= process.versions.bun ? bunRuntime() : requireNodeLoader().nodeRuntime())
}

function requireNodeLoader(): NodeLoader {
  // This is how Jest marks the globals of its sandbox.
  if (Symbol.for("jest-native-promise") in globalThis && !(OUTSIDE_JEST in globalThis)) {
    const help = `Set \`testEnvironment: "opencode-plugin-host/jest"\` in Jest's config.`
    throw hostError("bundled", "plugins cannot be loaded within Jest's sandbox", help)
  }
  // Using `require` keeps test runners and bundlers from rewriting the loader's own `import()` calls.
  return ownRequire()("./node-loader.js") as NodeLoader
}

/** Reads the loader's own code without starting it, for a caller that is waiting for the core anyway. */
export function preloadLoader(): void {
  try {
    if (!process.versions.bun) requireNodeLoader()
  } catch {
    // The first import of a plugin reports the failure.
  }
}

/**
 * Takes files and folders, each with a value that changes with its content and with what it imports. Those that
 * changed, and those whose import failed, are evaluated afresh at their next import.
 * Compiled code is kept under `cacheDir`.
 */
export function refresh(revisions: Record<string, string>, cacheDir?: string): void {
  const changed: string[] = []
  for (const [name, revision] of Object.entries(revisions)) {
    const path = resolve(name)
    if (knownRevisions.get(path) !== revision) changed.push(path)
    knownRevisions.set(path, revision)
  }
  if (activeRuntime || changed.length > 0) runtime().invalidate(changed, cacheDir)
}

/** Makes these files, and everything under these folders, be evaluated again even if they did not change. */
export function forget(paths: string[]): void {
  activeRuntime?.invalidate(paths.map((path) => resolve(path)))
}

/** For CommonJS, `default` is `module.exports` (or its `default`, under `__esModule`), beside its enumerable keys. */
export async function importModule(file: string): Promise<Exports> {
  return runtime().import(file)
}

/** Imports a package as the plugin code in `importer` would. */
export async function importFor(specifier: string, importer: string): Promise<object> {
  const target = resolveImport(specifier, importer, false)
  if ("file" in target) return importModule(target.file)
  return import(
    /* webpackIgnore: true */ /* @vite-ignore */ "hostFile" in target ? pathToFileURL(target.hostFile).href : specifier
  )
}

/** Returns an error's message and its position in the original source, or else in `entry`. Never throws. */
export function locate(error: unknown, entry?: string): Failure {
  try {
    return { ...(entry && { file: entry }), ...describeFailure(error, (frame) => activeRuntime?.trace(frame)) }
  } catch {
    return { ...(entry && { file: entry }), message: "A value was thrown that cannot be read" }
  }
}
