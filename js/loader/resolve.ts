// Resolves an import in plugin code. The core finds files, and this adds builtins, URLs and the host's own packages.
import { isBuiltin } from "node:module"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { addon } from "../native/addon.ts"
import { ownFile } from "../native/files.ts"
import type { Resolver } from "../native/generated/binding.ts"
import type { Resolution } from "../native/generated/data.ts"
import { checkImport } from "./approved.ts"
import { recordLink } from "./graph.ts"

export type Bundle = "plugin" | "plugin2" | "zod"

export type Target =
  /** More plugin code. `suffix` is the query that the importer added to get an instance of its own. */
  | { file: string; suffix: string }
  /** Left to the runtime: a builtin, or a URL that is no file. */
  | { native: string }
  | { bundle: Bundle }
  /** A file of the host's own dependencies. */
  | { hostFile: string }

const BUNDLES = new Map<string, Bundle>([
  ["@opencode-ai/plugin", "plugin"],
  ["@opencode-ai/plugin/tool", "plugin"],
  ...["", "/effect", "/effect/plugin", "/promise/plugin"].map(
    (path) => [`@opencode/plugin${path}`, "plugin2"] as const,
  ),
  ["zod", "zod"],
  ["zod/v4", "zod"],
])
const COMPILER_HELPERS = "@oxc-project/runtime/"

let resolver: Resolver | undefined
let cache: string | undefined

export const bundleFile = (bundle: Bundle): string => ownFile(`supplied-${bundle}.js`)

/**
 * Clears the resolver's cache. `cacheDir` holds the packages installed for plugins that import them without declaring
 * them.
 */
export function renewResolver(cacheDir = cache): void {
  resolver = undefined
  cache = cacheDir
}

function resolveInCore(specifier: string, importer: string, byRequire: boolean): Resolution {
  const remembered = resolver?.resolve(specifier, importer, byRequire)
  if (remembered && !("missing" in remembered)) return remembered
  // The file may have been written since the resolver looked.
  resolver = new (addon().Resolver)(Boolean(process.versions.bun))
  return resolver.resolve(specifier, importer, byRequire)
}

/** Throws if the import cannot be resolved. */
export function resolveImport(specifier: string, importer: string, byRequire: boolean): Target {
  if (isBuiltin(specifier) || /^(?:bun$|(?!file:)[a-z][a-z\d+.-]+:)/.test(specifier)) return { native: specifier }

  const suffix = /(?<=^(?:\.|\/|file:).*)\?[^/]*$/.exec(specifier)?.[0] ?? ""
  const bare = specifier.slice(0, specifier.length - suffix.length)
  const path = bare.startsWith("file:") ? fileURLToPath(bare) : bare
  const found = path.startsWith(COMPILER_HELPERS) ? { supplied: path } : resolveInCore(path, importer, byRequire)
  if ("file" in found) {
    checkImport(found.file, importer)
    recordLink([importer, found.file])
    return { file: found.file, suffix }
  }
  if ("missing" in found) throw missingImport(specifier, importer, byRequire, found.missing)

  if (cache && /^(@opencode\/|effect)/.test(found.supplied) && !addon().usesOnlySuppliedExports(importer)) {
    const installed = resolveInCore(found.supplied, join(cache, "supplied/@opencode/plugin/package.json"), byRequire)
    if ("file" in installed) return { hostFile: installed.file }
  }
  const bundle = BUNDLES.get(found.supplied)
  if (bundle) return { bundle }
  // From within the SDK's folder, other names lead to the host's dependencies.
  const wanted = found.supplied.replace(/^@opencode-ai\/plugin\//, "./")
  for (const folder of [cache && join(cache, "supplied/effect"), ownFile("plugin-sdk")]) {
    const own = folder && resolveInCore(wanted, join(folder, "package.json"), byRequire)
    if (own && "file" in own) return { hostFile: own.file }
  }
  const error = missingImport(specifier, importer, byRequire)
  error.message +=
    "\nThe host has no copy to supply. Run `opencode-plugin-host install`, or declare it in the config directory's package.json."
  throw error
}

/**
 * Uses the runtimes' own messages and codes. Packages test both, to tell a missing optional dependency from a broken
 * one.
 */
function missingImport(specifier: string, importer: string, byRequire: boolean, cause?: string | null): Error {
  const name = /^(?:@[^/]+\/)?[^./\\#:][^/:]*(?=\/|$)/.exec(specifier)?.[0]
  const absent = name && !byRequire ? `package '${name}'` : `module '${specifier}'`
  const place = byRequire ? `\nRequire stack:\n- ${importer}` : ` imported from ${importer}`
  const code = byRequire ? "MODULE_NOT_FOUND" : "ERR_MODULE_NOT_FOUND"
  const error = Object.assign(new Error((cause ?? `Cannot find ${absent}`) + place), { code })
  // The position is computed on demand, since that parses the importer, and a probe for an optional dependency never
  // reads it.
  const get = () => ({ file: importer, ...addon().positionOfImport(importer, specifier) })
  return Object.defineProperty(error, "position", { get, enumerable: true, configurable: true })
}
