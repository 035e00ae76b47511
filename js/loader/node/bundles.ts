// Caches V8's bytecode for a plugin that is one large ES module. Node's own compile cache cannot be limited to plugin
// code, and `node:vm` caches only scripts. So the core turns the module into a function, which a small module calls.
import type { Script } from "node:vm"
import { addon } from "../../native/addon.ts"
import type { FunctionForm } from "../../native/generated/binding.ts"
import { readEntry, writeEntry } from "./cache.ts"
import { compile, prelude } from "./compile.ts"

/** A smaller module compiles in a few milliseconds. */
const MIN_BYTES = 500_000

/** The name by which the small module imports `takeBody`. The core leaves every name that starts with `$mport` free. */
export const TAKE_BODY = "$mportBody"

type Insertions = FunctionForm["insertions"]

interface Bundle {
  /** The source of the small module. */
  caller: string
  /** The source of a script whose value is the function. Its first line precedes the module's. */
  script: string
  insertions: Insertions
  bytecode?: Buffer
}

/** The bundles that are loaded and have yet to run, by URL. */
const waiting = new Map<string, { file: string; content: Buffer; bundle: Bundle }>()
/** For each file that runs as a function, the text that was added to its lines. */
const insertionsByFile = new Map<string, Insertions>()

/** Returns the source that Node should load, or nothing if the file has to load as it is. */
export function loadBundle(url: string, file: string, content: Buffer): string | undefined {
  insertionsByFile.delete(file)
  if (content.length < MIN_BYTES) return undefined
  let bundle = readEntry(keyOf(file), content, decode)
  if (bundle === undefined) bundle = convert(file, content)
  if (!bundle) return undefined
  waiting.set(url, { file, content, bundle })
  insertionsByFile.set(file, bundle.insertions)
  return bundle.caller
}

/** Returns the function that runs the module's body, and gives the values of its exports. */
export function takeBody(url: string): (...bindings: unknown[]) => unknown {
  const { file, content, bundle } = waiting.get(url)!
  waiting.delete(url)
  const script = compileScript(url, bundle)
  const body = script.runInThisContext({ displayErrors: false }) as (...bindings: unknown[]) => unknown
  return (...bindings) => {
    const exports = body(...bindings)
    // V8 compiles a function at its first call, so the bytecode is worth more once the body has run.
    if (!bundle.bytecode || script.cachedDataRejected)
      writeEntry(keyOf(file), content, encode({ ...bundle, bytecode: script.createCachedData() }))
    return exports
  }
}

/** Returns the column that a position had in the module, or nothing if the file does not run as a function. */
export function columnInModule(file: string, line: number, column: number): number | undefined {
  const insertions = insertionsByFile.get(file)?.filter(([onLine, start]) => onLine === line && start < column)
  return insertions?.reduce((moved, [, start, length]) => moved - Math.min(length, column - start), column)
}

function keyOf(file: string): string {
  return `bundle ${file}`
}

function convert(file: string, content: Buffer): Bundle | null {
  const { format, code, scope } = compile(file, content)
  const form = format === "module" && addon().toFunctionForm(code)
  if (!form) {
    writeEntry(keyOf(file), content, Buffer.alloc(0))
    return null
  }
  const { declarations, imports, exports, body, insertions } = form
  const bindings = [
    ...scope.map((name) => [name, name]),
    ...imports.map((name) => [name, `() => ${name}`]),
    ["$mport", "(specifier, options) => import(specifier, options)"],
    ["$mportFn", "function (...texts) { return Function(...texts) }"],
  ]
  const locals = exports.map((_, index) => `$mport${index}`)
  const caller = `${declarations}${prelude([...scope, TAKE_BODY])}
const [${locals.join()}] = ${TAKE_BODY}(import.meta.url)(${bindings.map(([, value]) => value).join()})
export { ${exports.map(([, name], index) => `${locals[index]} as ${JSON.stringify(name)}`).join()} }`
  const script = `(function (${bindings.map(([name]) => name).join()}) { "use strict";
${body}
;return [${exports.map(([local]) => local).join()}] })`
  return { caller, script, insertions }
}

function compileScript(url: string, { script, bytecode }: Bundle): Script {
  const vm = process.getBuiltinModule("node:vm")
  return new vm.Script(script, {
    filename: url,
    lineOffset: -1,
    cachedData: bytecode,
    // Node warns of this loader, so it serves only an `import()` that the core cannot see, as in an indirect `eval`.
    importModuleDynamically: vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER,
  })
}

/** V8 does not notice damage to its bytecode, and may crash on it. */
function checksum(bytes: Buffer): number {
  return process.getBuiltinModule("node:zlib").crc32(bytes)
}

interface Header extends Pick<Bundle, "caller" | "insertions"> {
  /** V8's own two forms of a string, which it reads with a plain copy. */
  encoding: "latin1" | "utf16le"
  scriptBytes: number
}

/** The layout is a checksum of the rest, a line of JSON, the script and the bytecode. */
function encode({ caller, insertions, script, bytecode }: Required<Bundle>): Buffer {
  const encoding = /[\u0100-\uffff]/.test(script) ? "utf16le" : "latin1"
  const text = Buffer.from(script, encoding)
  const header: Header = { caller, insertions, encoding, scriptBytes: text.length }
  const stored = Buffer.concat([Buffer.alloc(4), Buffer.from(`${JSON.stringify(header)}\n`), text, bytecode])
  stored.writeUInt32LE(checksum(stored.subarray(4)))
  return stored
}

/** An empty entry says that the file cannot run as a function. */
function decode(stored: Buffer): Bundle | null {
  if (stored.length === 0) return null
  const rest = stored.subarray(4)
  if (stored.readUInt32LE() !== checksum(rest)) throw new Error("the cache entry is damaged")
  const start = rest.indexOf("\n") + 1
  const { caller, insertions, encoding, scriptBytes } = JSON.parse(rest.toString("utf8", 0, start)) as Header
  const end = start + scriptBytes
  return { caller, insertions, script: rest.toString(encoding, start, end), bytecode: rest.subarray(end) }
}
