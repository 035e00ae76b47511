// Turns a file written for Bun into code that Node runs. Its syntax decides between ES module and CommonJS.
import { readFileSync } from "node:fs"
import { createRequire, SourceMap, type SourceMapping } from "node:module"
import { compileFunction } from "node:vm"
import type { TransformResult } from "oxc-transform"
import { positionAt } from "../failure.ts"
import type { Position } from "../runtime.ts"
import { cached } from "./cache.ts"

export type Format = "module" | "commonjs"

export interface Compiled {
  format: Format
  /** Absent when the source runs as it is. */
  code?: string
}

/** Compiled ES modules import Bun's globals from here; each file gets its own. */
export const SCOPE = "opencode-plugin-host:scope"

const NOT_JAVASCRIPT = /\.(?:[cm]?ts|[jt]sx)$/
const DEPENDENCY = /[\\/]node_modules[\\/]/
const COMMONJS_NAMES = /\bexports\b|\bmodule\s*[.[]|\brequire\s*\(/
const SCOPED_NAMES =
  /\b(?:Bun|globalThis|__dirname|__filename|import\.meta)\b|\bglobal\s*[.[;,):]|\brequire\s*[(.]|typeof require/
const NEWER_SYNTAX = /\busing\s+[\w$]+\s*=|^\s*@[\w$]|\bassert\s*\{\s*type\b/m
/** A member of `Bun` that is used outright, and not merely tested for. */
const DEMANDED = /\bBun\.([\w$]+)\s*[(.`[]|\bnew\s+(?:globalThis\.)?Bun\.([\w$]+)/g
const INJECTED_MEMBER = /(new )?\$inject_(?:globalThis_)?Bun_([\w$]+)(?=([(.`[])?)/g

const load = createRequire(import.meta.url)

export function readSource(file: string): string {
  return readFileSync(file, "utf8").replace(/^\uFEFF/, "")
}

export function compile(file: string, source: string): Compiled {
  // Most of a dependency's files need nothing. Local ones are always parsed, since V8 does not place a syntax error.
  if (DEPENDENCY.test(file) && !NOT_JAVASCRIPT.test(file)) {
    const format = formatOf(file, source)
    if (!needsRewriting(file, source, format)) return { format }
  }
  return cached(file, source, () => {
    const format = formatOf(file, source)
    const { code, errors } = transform(file, source, format)
    const error = errors.find(({ severity }) => severity === "Error")
    if (error) {
      const before = Buffer.from(source).toString("utf8", 0, error.labels.at(-1)?.start ?? 0)
      throw Object.assign(new SyntaxError(error.message), { position: positionAt(file, before) })
    }
    return needsRewriting(file, source, format) ? { format, code } : { format }
  })
}

/** Maps a place in compiled code back. The map is made only now, since few loads fail. */
export function originalPosition({ file, line = 1, column }: Position): Position {
  const source = readSource(file)
  const format = formatOf(file, source)
  if (!needsRewriting(file, source, format)) return { file, line, column }
  const { map } = transform(file, source, format, true)
  const mappings = new SourceMap(map as never)
  // An injected name has no mapping, so the end of its line may have to stand for it.
  const entry = [(column ?? 0) - 1, Number.MAX_SAFE_INTEGER]
    .map((offset) => mappings.findEntry(line - 1, offset))
    .find((found): found is SourceMapping => "generatedLine" in found && found.generatedLine === line - 1)
  if (!entry) return { file }
  return { file, line: entry.originalLine + 1, column: entry.originalColumn + 1 }
}

function needsRewriting(file: string, source: string, format: Format): boolean {
  if (NOT_JAVASCRIPT.test(file) || source.search(format === "module" ? SCOPED_NAMES : DEMANDED) >= 0) return true
  return NEWER_SYNTAX.test(source)
}

function formatOf(file: string, source: string): Format {
  if (/\.m[jt]s$/.test(file)) return "module"
  const fallback = /\.c[jt]s$/.test(file) ? "commonjs" : "module"
  if (fallback === "module" && !COMMONJS_NAMES.test(source) && !/\bexport\s*=/.test(source)) return "module"
  if (!NOT_JAVASCRIPT.test(file) && parsesAsScript(source)) return "commonjs"
  if (NOT_JAVASCRIPT.test(file) || /\busing\s+[\w$]+\s*=/.test(source)) {
    const { code, errors } = transform(file, source, "commonjs")
    if (errors.length === 0 && parsesAsScript(code)) return "commonjs"
  }
  return /^\s*(?:import|export)\b/m.test(source) ? "module" : fallback
}

function parsesAsScript(code: string): boolean {
  try {
    compileFunction(code.replace(/^#!/, "//"))
    return true
  } catch {
    return false
  }
}

function transform(file: string, source: string, format: Format, sourcemap = false): TransformResult {
  const inject: Record<string, [string, string]> = {}
  for (const [, called, constructed] of source.matchAll(DEMANDED)) {
    for (const route of ["Bun", "globalThis.Bun"]) inject[`${route}.${called ?? constructed}`] = [SCOPE, "Bun"]
  }
  if (format === "module") {
    for (const name of ["Bun", "globalThis", "global", "require", "__dirname", "__filename"])
      inject[name] = [SCOPE, name]
    inject["import.meta"] = [SCOPE, "meta"]
    // Only for this idiom, which Bun allows in a module: other code takes a `module` for proof of CommonJS.
    if (/\brequire\.main\s*[!=]==?\s*module\b/.test(source)) inject.module = [SCOPE, "module"]
  }
  const { transformSync } = load("oxc-transform") as typeof import("oxc-transform")
  // `inject` respects scopes and, unlike `define`, removes no code.
  const { code, map, errors, helpersUsed } = transformSync(file, source, {
    ...(!NOT_JAVASCRIPT.test(file) && { lang: "js" }),
    sourceType: format,
    target: "es2024",
    decorator: { legacy: true },
    inject,
    sourcemap,
  })
  const bound = bindMembers(code, format).replace(/^((?:import|export) .*") assert (?=\{)/gm, "$1 with   ")
  return { map, errors, helpersUsed, code: format === "module" ? bound : bound.replace(/^export \{\};\n$(?![^])/m, "") }
}

/**
 * `inject` has renamed each true `Bun.x` to `$inject_Bun_x`, which no string or local variable is called. Outright uses
 * now go through a `Bun` that refuses what it lacks. The new names are as long as the old, so source maps hold.
 */
function bindMembers(code: string, format: Format): string {
  if (!code.includes("$inject_")) return code
  let imports = format === "module" ? `import { $demand_Bun, Bun as $lookup_Bun } from "${SCOPE}";` : ""
  return code
    .replace(/^import \{ Bun as \$inject_.*$/gm, () => {
      const line = imports
      imports = ""
      return line
    })
    .replace(INJECTED_MEMBER, (whole, constructed = "", member: string, use?: string) =>
      `${constructed}${constructed || use ? "$demand_Bun" : "$lookup_Bun"}.${member}`.padEnd(whole.length),
    )
}
