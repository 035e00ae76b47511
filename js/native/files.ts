// Locates this package's own files, which are missing if the embedding program is bundled, and which Jest loads in
// its own way.
import { existsSync } from "node:fs"
import { createRequire } from "node:module"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"

/** The global key under which `opencode-plugin-host/jest` stores Node's real `createRequire`. */
export const OUTSIDE_JEST = Symbol.for("opencode-plugin-host.createRequire")

/** This avoids `new URL(name, import.meta.url)`, which bundlers take for an asset. */
export function ownFile(name: string): string {
  // A CommonJS bundle has no `import.meta.url`.
  return join(import.meta.url ? dirname(fileURLToPath(import.meta.url)) : process.execPath, name)
}

export function isBundled(): boolean {
  return !existsSync(ownFile("node-loader.js"))
}

export function ownRequire(): NodeJS.Require {
  const create = (Reflect.get(globalThis, OUTSIDE_JEST) as typeof createRequire | undefined) ?? createRequire
  return create(ownFile("index.js"))
}
