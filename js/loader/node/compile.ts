// Turns a file written for Bun into code that Node runs. The core parses and patches it, and says what needs compiling.
import { readFileSync } from "node:fs"
import { createRequire, SourceMap, type SourceMapPayload, type SourceMapping } from "node:module"
import type { TransformResult } from "oxc-transform"
import { addon } from "../../native/addon.ts"
import type { Adaptation, Format } from "../../native/generated/data.ts"
import { checkContent } from "../approved.ts"
import type { Position } from "../runtime.ts"
import { readEntry, writeEntry } from "./cache.ts"

type Ready = Extract<Adaptation, { kind: "ready" }>

export type Compiled = Ready & { code: string }

/** Compiled ES modules import Bun's globals from here; each file gets its own. */
export const SCOPE = "opencode-plugin-host:scope"

const NOT_JAVASCRIPT = /\.(?:[cm]?ts|[jt]sx)$/

const load = createRequire(import.meta.url)

export function readContent(file: string): Buffer {
  const content = readFileSync(file)
  checkContent(file, content)
  return content
}

export function readSource(file: string): string {
  return toText(readContent(file))
}

function toText(content: Buffer): string {
  return content.toString().replace(/^\uFEFF/, "")
}

/** Even a small file that needs no change is cached, because the core starts a thread for each one that it parses. */
export function compile(file: string, content: Buffer): Compiled {
  let compiled = readEntry(file, content, (stored) => JSON.parse(stored.toString()) as Ready)
  if (!compiled) {
    const source = toText(content)
    compiled = finish(file, source, addon().adapt(file, source))
    writeEntry(file, content, Buffer.from(JSON.stringify(compiled)))
  }
  return { ...compiled, code: compiled.code ?? toText(content) }
}

/** Returns the import that is prepended to an ES module's first line. */
export function prelude(scope: string[]): string {
  return scope.length > 0 ? `import { ${scope.join(", ")} } from "${SCOPE}";` : ""
}

/**
 * Returns a function that maps compiled positions to the source. The map is built on demand, since few files appear in
 * a stack.
 */
export function originsIn(file: string, before?: string): (line: number, column?: number) => Omit<Position, "file"> {
  const content = readContent(file)
  const source = toText(content)
  const shift = (before ?? prelude(compile(file, content).scope)).length
  const adapted = addon().adapt(file, source)
  const payload = adapted.kind === "uncompiled" && transform(file, source, adapted.format, true).map
  const map = payload && new SourceMap(payload as SourceMapPayload)
  return (line, column) => {
    if (line === 1 && column !== undefined && column > shift) column -= shift
    if (!map) return { line, column }
    // Generated code has no mapping, so the end of its line may have to stand for it.
    const entry = [(column ?? 0) - 1, Number.MAX_SAFE_INTEGER]
      .map((offset) => map.findEntry(line - 1, offset))
      .find((found): found is SourceMapping => "generatedLine" in found && found.generatedLine === line - 1)
    return entry ? { line: entry.originalLine + 1, column: entry.originalColumn + 1 } : {}
  }
}

function finish(file: string, source: string, adapted: Adaptation): Ready {
  if (adapted.kind === "ready") return adapted
  if (adapted.kind === "refused") throw syntaxError(adapted.diagnostic.message, { ...adapted.diagnostic, file })
  const { code, errors } = transform(file, source, adapted.format)
  const error = errors.find(({ severity }) => severity === "Error")
  if (error) {
    const lines = Buffer.from(source)
      .toString("utf8", 0, error.labels.at(-1)?.start ?? 0)
      .split("\n")
    throw syntaxError(error.message, { file, line: lines.length, column: lines.at(-1)!.length + 1 })
  }
  const patched = finish(file, code, addon().adapt(file, code, adapted.format))
  return { ...patched, code: patched.code ?? code }
}

function syntaxError(message: string, { file, line, column }: Position): Error {
  return Object.assign(new SyntaxError(message), { position: { file, line, column } })
}

function transform(file: string, source: string, format: Format, sourcemap = false): TransformResult {
  const { transformSync } = load("oxc-transform") as typeof import("oxc-transform")
  return transformSync(file, source, {
    ...(!NOT_JAVASCRIPT.test(file) && { lang: "js" }),
    sourceType: format,
    target: "es2024",
    decorator: { legacy: true },
    sourcemap,
  })
}
