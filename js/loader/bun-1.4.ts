// Routes all of a plugin's imports to our resolver on Bun 1.4, which the bridge runs on. Before 1.5, Bun asks a
// resolver only about imports that have a scheme or an extension.
import { readFileSync } from "node:fs"
import Module from "node:module"
import { extname } from "node:path"
import { addon } from "../native/addon.ts"
import type { Builder, Resolve } from "./bun-plugin.ts"

const SCHEME = "opencode-plugin-host-import"
const LOADERS: Record<string, string> = {
  ".ts": "ts",
  ".mts": "ts",
  ".tsx": "tsx",
  ".mjs": "js",
  ".js": "jsx",
  ".jsx": "jsx",
}

type ResolveFilename = (specifier: string, parent?: Module, ...rest: unknown[]) => string

/** Returns a function to call with each file of plugin code, before Bun loads it. */
export function widenResolver(builder: Builder, resolve: Resolve): (file: string) => void {
  builder.onResolve({ filter: /.*/, namespace: SCHEME }, resolve)

  const internals = Module as typeof Module & { _resolveFilename: ResolveFilename }
  const next = internals._resolveFilename
  internals._resolveFilename = function (path, parent, ...rest) {
    const found = resolve({ path, importer: parent?.filename ?? "", kind: "require-call" })
    if (!found) return next.call(this, path, parent, ...rest)
    return found.namespace ? `${found.namespace}:${found.path}` : found.path
  }

  // A loader cannot decline a file, or give CommonJS, so each module that needs one gets its own.
  const unprefixed = ["bun", ...Module.builtinModules]
  const rewritten = new Set<string>()
  return (file) => {
    const loader = LOADERS[extname(file)]
    if (!loader || rewritten.has(file)) return
    const prefixed = () => addon().prefixImports(file, readFileSync(file, "utf8"), `${SCHEME}:`, unprefixed)
    if (!prefixed()?.includes(SCHEME)) return
    rewritten.add(file)
    const filter = new RegExp(`^${file.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")}(?:\\?|$)`)
    builder.onLoad({ filter }, () => {
      const contents = prefixed()
      if (contents === null) throw new Error(`${file} has become CommonJS, which needs a restart before Bun 1.5`)
      return { loader, contents }
    })
  }
}
