// Implements CommonJS for plugin code, with its own cache, so that Node's `require` is neither patched nor shared.
import { createRequire, Module } from "node:module"
import { basename, dirname } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"
import { unsupported } from "../../bun-compat/unsupported.ts"
import { addon } from "../../native/addon.ts"
import { ownFile } from "../../native/files.ts"
import { checkContent } from "../approved.ts"
import { bundleFile, resolveImport } from "../resolve.ts"
import { assetType, readAsset } from "./assets.ts"
import { TAKE_BODY, takeBody } from "./bundles.ts"
import { compile, readContent, SCOPE } from "./compile.ts"
import { generationOf, pluginUrl } from "./generations.ts"
import { strictBun, globalWith, lazyBun } from "./globals.ts"

interface PluginModule extends Module {
  generation: number
  _compile(code: string, filename: string, format: string): (scope: object) => Function
}

// It has two functions so that a module may declare these names itself, and one line so that line numbers stay right.
export const WRAPPER =
  "return ({ Bun, Bün, globalThis, global, require, $require, $importMeta, __filename, __dirname }) => function (exports, module) {"

const load = createRequire(import.meta.url)
const Bun = lazyBun(() => requireOwn("./bun.js") as object)
const pluginGlobal = globalWith(Bun)
/** `node:module`, whose `createRequire` gives plugin code the same `require` that it has in scope. */
const nodeModule = new Proxy(Module, {
  get: (target, key) => (key === "createRequire" ? createPluginRequire : Reflect.get(target, key)),
})
const modules: Record<string, PluginModule> = Object.create(null)
/** Every file evaluated so far. Unlike `modules`, it keeps failed ones, so that their stacks can still be mapped. */
export const evaluated = new Set<string>()

export function requireFile(file: string, parent?: Module): unknown {
  if (file.endsWith(".node")) {
    checkContent(file)
    return load(file)
  }
  const generation = generationOf(file)
  if (modules[file]?.generation === generation) return modules[file].exports

  const module = Object.assign(new Module(file, parent), { filename: file, generation }) as PluginModule
  modules[file] = module
  try {
    const type = assetType(file)
    if (type) module.exports = readAsset(file, type)
    else evaluate(module)
  } catch (error) {
    delete modules[file]
    throw error
  }
  module.loaded = true
  return module.exports
}

function evaluate(module: PluginModule): void {
  const file = module.filename
  const { format, code, hasDynamicImport } = compile(file, readContent(file))
  const body = format === "module" ? toCommonJs(code) : code
  const scope = scopeOf(file, module)
  const { require } = scope
  Object.assign(module, { require, paths: require.resolve.paths("package") })
  evaluated.add(file)
  // Node gives the hooks this name as the parent of an `import()`.
  const name = hasDynamicImport ? pluginUrl(file) : file
  const bind = module._compile(`${WRAPPER}${body}\n}`, name, "commonjs")
  bind({ ...scope, $require: require }).call(module.exports, module.exports, module)
}

/** Node's own `require` of an ES module would load its imports past the hooks. Lines stay where they are. */
function toCommonJs(code: string): string {
  const { transform } = load(ownFile("sucrase.cjs")) as typeof import("sucrase")
  const options = { preserveDynamicImport: true, disableESTransforms: true, keepUnusedImports: true }
  return addon().unshadowRequires(code, transform(code, { transforms: ["imports"], ...options }).code)
}

/** The files that `requireOwnEarly` loaded. After that, no other ES module may go through Node's `require`. */
let requiredEarly: string[] | undefined

/**
 * Preloads the common modules, for a Node that cannot `require` an ES module later. Others go through `requireFile`.
 */
export function requireOwnEarly(): void {
  const names = ["oxc-transform", "./bun.js", bundleFile("plugin"), bundleFile("plugin2"), bundleFile("zod")]
  names.forEach((name) => load(name))
  requiredEarly = names.map((name) => load.resolve(name))
}

/** Requires one of the host's own ES modules. */
export function requireOwn(name: string): unknown {
  const file = load.resolve(name)
  if (evaluated.has(file) || requiredEarly?.includes(file) === false) return requireFile(file)
  try {
    return load(file)
  } catch {
    // Node refuses while an `import()` of the same code is under way. A second instance serves as well.
    return requireFile(file)
  }
}

export function requireSpecifier(specifier: string, importer: string, parent?: Module): unknown {
  if (specifier === SCOPE) return { ...scopeOf(importer), [TAKE_BODY]: takeBody }
  if (specifier === "bun") return Bun
  if (specifier === "module" || specifier === "node:module") return nodeModule
  if (specifier === "bun:ffi" || specifier === "bun:sqlite") return requireOwn(`./${specifier.replace(":", "-")}.js`)
  if (specifier.startsWith("bun:")) throw unsupported(`The module "${specifier}", which ${importer} imports,`)
  const target = resolveImport(specifier, importer, true)
  if ("file" in target) return requireFile(target.file, parent)
  if ("bundle" in target) return requireOwn(bundleFile(target.bundle))
  return load("native" in target ? target.native : target.hostFile)
}

function resolvePath(specifier: string, importer: string, byRequire: boolean): string {
  const target = resolveImport(specifier, importer, byRequire)
  if ("bundle" in target) return bundleFile(target.bundle)
  if ("file" in target) return target.file
  return "native" in target ? target.native : target.hostFile
}

function createPluginRequire(from: string | URL): NodeJS.Require {
  const path = String(from).startsWith("file:") ? fileURLToPath(from) : String(from)
  return requireFrom(/[\\/]$/.test(path) ? `${path}index.js` : path)
}

function requireFrom(file: string, parent?: Module): NodeJS.Require {
  const native = createRequire(file)
  const resolve = (specifier: string, options?: { paths?: string[] }): string =>
    options?.paths ? native.resolve(specifier, options) : resolvePath(specifier, file, true)
  return Object.assign((specifier: string) => requireSpecifier(specifier, file, parent), native, {
    resolve: Object.assign(resolve, { paths: native.resolve.paths }),
    cache: modules,
  })
}

/** What a module has in scope on Bun and lacks on Node. The core's patches use `Bün` and `$importMeta`. */
function scopeOf(file: string, parent?: Module): Record<string, unknown> & { require: NodeJS.Require } {
  const require = requireFrom(file, parent)
  const dir = dirname(file)
  const meta = {
    url: pathToFileURL(file).href,
    path: file,
    filename: file,
    file: basename(file),
    dir,
    dirname: dir,
    env: process.env,
    main: false,
    require,
    resolveSync: (specifier: string): string => resolvePath(specifier, file, false),
    resolve(specifier: string): string {
      if (/^\.{0,2}\//.test(specifier)) return new URL(specifier, meta.url).href
      const path = meta.resolveSync(specifier)
      return /^[a-z]{2,}(?::|$)/.test(path) ? path : pathToFileURL(path).href
    },
  }
  const globals = { Bun, Bün: strictBun(Bun, file), globalThis: pluginGlobal, global: pluginGlobal }
  return { ...globals, $importMeta: meta, require, module: {}, __dirname: dir, __filename: file }
}
