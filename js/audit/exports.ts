// Reports the exports of a version 1 module that OpenCode 1 would refuse or misread.
import { readFileSync } from "node:fs"
import type { Diagnostic } from "../diagnostics/error.ts"
import { addon } from "../native/addon.ts"
import type { Plugin as Planned } from "../native/generated/data.ts"
import { isRecord } from "../lib/plain.ts"
import { isPlugin } from "../dialects/opencode1/index.ts"
import { differenceWarning, refusalWarning } from "./findings.ts"

type Exports = Record<string, unknown>

const MOVE_EXPORT_HELP =
  "Move it to another file, or make the plugin the default export: `export default { id, server }`."

export function auditExports(exports: Exports, planned: Planned): Diagnostic[] {
  const refusal = (cause: string, help: string) =>
    refusalWarning("import", `OpenCode 1 does not load ${planned.name}: ${cause}`, help)
  const defaultExport = exports.default
  if (isRecord(defaultExport) && ["id", "server", "tui"].some((key) => key in defaultExport)) {
    const fault = findDefaultExportFault(defaultExport, planned)
    return fault ? [refusal(...fault)] : []
  }
  if ("default" in exports && isCommonJs(planned.entry!, defaultExport))
    return [refusal("it does not take CommonJS of this shape", "Write `module.exports = { id, server }`.")]

  const names = Object.keys(exports).sort()
  const factory = (name: string): unknown => (isRecord(exports[name]) ? exports[name].server : exports[name])
  return names.flatMap((name, index) => {
    if (isPlugin(factory(name))) return []
    if (typeof factory(name) !== "function") return refusal(`its export "${name}" is not a function`, MOVE_EXPORT_HELP)
    const cause = `it calls the class "${name}" as a plugin, which throws`
    return names.slice(index).some((later) => isPlugin(factory(later)))
      ? refusal(`${cause}, and skips the exports after it`, MOVE_EXPORT_HELP)
      : differenceWarning("import", `OpenCode 1 reports an error for ${planned.name}: ${cause}`, MOVE_EXPORT_HELP)
  })
}

function findDefaultExportFault(
  { id, server, tui }: Exports,
  { identity }: Planned,
): [cause: string, help: string] | undefined {
  if (typeof server !== "function")
    return ["its default export has no `server` function", "Put the plugin there as `server`, or remove that export."]
  if (tui !== undefined)
    return ["its default export has both `server` and `tui`", "Move `tui` to a file of its own, exported as `./tui`."]
  const needsId = id !== undefined || !identity
  if (needsId && (typeof id !== "string" || id.trim() === ""))
    return ["its default export needs an `id` that is text", 'Write `export default { id: "a-name", server }`.']
  return undefined
}

/** Bun treats compiled CommonJS as an ES module if it sets `__esModule` and has a default export. */
function isCommonJs(file: string, defaultExport: unknown): boolean {
  const source = readFileSync(file, "utf8")
  if (typeof defaultExport === "function" && source.includes("__esModule")) return false
  const adapted = addon().adapt(file, source)
  return adapted.kind !== "refused" && adapted.format === "commonjs"
}
