// Bun runs plugin code natively. One resolver, which acts only for that code, supplies the SDK and refuses a missing
// import, which Bun would otherwise fetch from the registry.
import { sep } from "node:path"
import { isBundled, ownRequire } from "../native/files.ts"
import { runsOnAtLeast } from "../native/supported.ts"
import { checkContent } from "./approved.ts"
import { widenResolver } from "./bun-1.4.ts"
import type { Builder, Resolve } from "./bun-plugin.ts"
import { retrying } from "./graph.ts"
import { isProvidedByRuntime } from "./provided.ts"
import { type Bundle, bundleFile, renewResolver, resolveImport } from "./resolve.ts"
import type { Exports, Runtime } from "./runtime.ts"

declare const Bun: { main: string; plugin(plugin: { name: string; setup(builder: Builder): void }): void }

const NAMESPACE = "opencode-plugin-host"
const PROVIDED_NAMESPACE = `${NAMESPACE}-lent`

/** Imports the supplied modules by literal name, so that an embedding program's bundler includes them. */
async function importBundles(): Promise<Record<Bundle, object>> {
  return {
    plugin: await import("./supplied/plugin.ts"),
    plugin2: await import("./supplied/plugin2.ts"),
    zod: await import("./supplied/zod.ts"),
  }
}

/** Bun uses the first resolver that answers, so all copies of this package in a process share this state. */
interface Shared {
  /** The files of plugin code. */
  owned: Set<string>
  /** The resolver of the copy that imported most recently. */
  resolveImport: typeof resolveImport
}

export function bunRuntime(): Runtime {
  const registry = Bun as typeof Bun & Record<symbol, Shared | undefined>
  registry[Symbol.for(NAMESPACE)] ??= { owned: new Set(), resolveImport }
  const shared = registry[Symbol.for(NAMESPACE)]!
  const { owned } = shared
  const bundlesOnDisk = !isBundled()
  let embedded: Record<Bundle, object> | undefined
  const { cache } = ownRequire()
  // Built from text, so that a test runner which rewrites our `import()` leaves this one to Bun.
  const importNatively = new Function("file", "return import(file)") as (file: string) => Promise<Exports>

  let prepare: ((file: string) => void) | undefined
  const own = (file: string, suffix = ""): string => {
    if (!(file + suffix in cache)) {
      checkContent(file)
      // Bun caches another importer's failure without listing it, as when the surrounding program lacked the SDK.
      if (!owned.has(file + suffix)) delete cache[file + suffix]
    }
    prepare?.(file)
    owned.add(file + suffix)
    return file + suffix
  }
  const resolve: Resolve = ({ path, importer, kind }) => {
    if (!owned.has(importer)) return undefined
    const byRequire = kind?.startsWith("require") ?? false
    if (isProvidedByRuntime(path)) return byRequire ? undefined : { path, namespace: PROVIDED_NAMESPACE }
    const target = shared.resolveImport(path, withoutQuery(importer), byRequire)
    if ("native" in target) return undefined
    if ("bundle" in target) {
      return bundlesOnDisk ? { path: bundleFile(target.bundle) } : { path: target.bundle, namespace: NAMESPACE }
    }
    return { path: "hostFile" in target ? target.hostFile : own(target.file, target.suffix) }
  }

  Bun.plugin({
    name: NAMESPACE,
    setup(builder) {
      builder.onResolve({ filter: /.*/ }, resolve)
      if (!runsOnAtLeast(1, 5)) prepare = widenResolver(builder, resolve)
      builder.onLoad({ filter: /.*/, namespace: NAMESPACE }, ({ path }) => ({
        loader: "object",
        exports: { ...embedded?.[path as Bundle] },
      }))
      builder.onLoad({ filter: /.*/, namespace: PROVIDED_NAMESPACE }, async ({ path }) => ({
        loader: "object",
        exports: { ...(await importNatively(path)) },
      }))
    },
  })

  return retrying({
    invalidate(paths, cacheDir) {
      renewResolver(cacheDir)
      for (const file of owned) {
        // A native addon cannot be loaded twice.
        if (file.endsWith(".node")) continue
        if (paths.some((path) => withoutQuery(file) === path || file.startsWith(path + sep))) delete cache[file]
      }
    },
    async import(file) {
      // Import these in advance, since a `require` cannot wait for them.
      if (!bundlesOnDisk) embedded ??= await importBundles()
      own(file)
      shared.resolveImport = resolveImport
      try {
        return withoutFunctionKeys(await importNatively(file))
      } catch (error) {
        throw explainCompiled(error)
      }
    },
    trace: (frame) => (owned.has(frame.file) ? frame : undefined),
  })
}

function withoutQuery(file: string): string {
  return file.replace(/\?[^/]*$/, "")
}

/** Bun lists `length` and `name` among the exports of `module.exports = function`. */
function withoutFunctionKeys(exports: Exports): Exports {
  const main = exports.default
  const isHidden = (key: string): boolean =>
    typeof main === "function" &&
    Object.getOwnPropertyDescriptor(main, key)?.enumerable === false &&
    Reflect.get(main, key) === exports[key]
  return Object.fromEntries(Object.entries(exports).filter(([key]) => key !== "__esModule" && !isHidden(key)))
}

function explainCompiled(error: unknown): unknown {
  const isCompiled = /^\/\$bunfs\/|~BUN/.test(Bun.main)
  const { name, message } = (error ?? {}) as Partial<Error>
  if (!isCompiled || name !== "ResolveMessage") return error
  const remedy = "A compiled agent finds a plugin's dependencies only if built with --compile-autoload-package-json."
  return new Error(`${message}. ${remedy}`, { cause: error })
}
