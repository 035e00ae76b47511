// Generates facades on the main thread. A facade is an ES module that exports the properties of another value: a
// CommonJS module, an asset, one of Bun's modules or a file's scope.
import Module from "node:module"
import { fileURLToPath } from "node:url"
import { isRecord } from "../../lib/plain.ts"
import { readAsset } from "./assets.ts"
import { requireFile, requireOwn, requireSpecifier } from "./commonjs.ts"
import { MARK } from "./generations.ts"

const values = new Map<string, object>()

// A facade cannot import this file: under a loader such as tsx, it would get a second instance.
Object.defineProperty(Module, Symbol.for(MARK), { value: take, configurable: true })

function evaluateUrl(url: string): unknown {
  const file = fileURLToPath(url)
  const query = new URL(url).searchParams
  const provided = query.get("$provide")
  const type = query.get("$type")
  if (provided) return requireSpecifier(provided, file)
  if (type === "bundle") return requireOwn(file)
  return type ? readAsset(file, type) : requireFile(file)
}

/** Returns the facade's source. It evaluates the module at `url` first, since only that reveals its export names. */
export function facade(url: string): string {
  const value = evaluateUrl(url)
  const hasNamedExports = typeof value === "function" || isRecord(value)
  const holder = (hasNamedExports ? value : {}) as Record<string, unknown>
  const names = Object.keys(holder).filter((name) => !["default", "__esModule"].includes(name) && name.isWellFormed())
  const main = holder.__esModule && "default" in holder ? holder.default : value
  values.set(url, [main, ...names.map((name) => readExport(holder, name))])

  const locals = ["default", ...names].map((name, index) => ({ local: `$${index}`, name: JSON.stringify(name) }))
  return `const take = process.getBuiltinModule("node:module")[Symbol.for("${MARK}")]
const [${locals.map(({ local }) => local).join()}] = take(${JSON.stringify(url)})
export { ${locals.map(({ local, name }) => `${local} as ${name}`).join()} }`
}

/** A getter that throws, as for an absent optional dependency, must not fail importers that never read it. */
function readExport(holder: Record<string, unknown>, name: string): unknown {
  try {
    return holder[name]
  } catch {
    return undefined
  }
}

function take(url: string): object | undefined {
  const exports = values.get(url)
  values.delete(url)
  return exports
}
