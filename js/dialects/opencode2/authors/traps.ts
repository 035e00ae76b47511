// Finds the mistakes that OpenCode 2 accepts without a word. The code is read as text, so only evident ones are found.
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import type { Diagnostic } from "../../../diagnostics/error.ts"
import { toVersion2 } from "../../../formats/opencode2/names.ts"
import type { TrapSubject } from "../../dialect.ts"
import { readJsonFile } from "../../../lib/json.ts"
import type { Callback } from "../registry.ts"

/** A hook that has the old name and lacks the new one was written for OpenCode 1's tools. */
const RENAMED = [
  { before: "filePath", now: "path", old: /\bfilePath\b/, current: /[.{,"']\s*path\b/ },
  { before: "bash", now: "shell", old: /["'`]bash["'`]/, current: /["'`]shell["'`]/ },
  { before: "subagent_type", now: "agent", old: /\bsubagent_type\b/, current: /["'`]subagent["'`]/ },
]

const EDITS_TOOL = /\.(?:remove|update)\(\s*["'`](\w+)["'`]/g

const USES_TOOL_DOMAIN = /\.tool\.(hook|transform)\(/
/** Such as `ctx.tool?.hook`, `!ctx.tool`, `if (ctx.tool)` or `"tool" in ctx`. */
const CHECKS_TOOL_DOMAIN =
  /\.tool\s*(\?|&&)|(!|typeof |if\s*\()\w+\??\.tool\s*(\)|\|\||[!=]==?\s*["']?(undefined|null))|["']tool["'] in /

function trap(message: string, help: string, file?: string): Diagnostic {
  return { severity: "warning", code: "opencode-differs", message, help, ...(file && { file }) }
}

export function hookTraps(hook: string, callback: Callback): Diagnostic[] {
  const source = Function.prototype.toString.call(callback)
  if (hook === "tool.transform") return transformTraps(source)
  if (!hook.startsWith("tool.execute.")) return []
  return RENAMED.filter(({ old, current }) => old.test(source) && !current.test(source)).map(({ before, now }) =>
    trap(
      `the hook ${hook} looks for \`${before}\`, which OpenCode 2's own tools do not have`,
      `Use \`${now}\`. A guard that looks for the old name guards nothing.`,
    ),
  )
}

function transformTraps(source: string): Diagnostic[] {
  const edited = Array.from(source.matchAll(EDITS_TOOL), ([, name]) => name!)
  return [...new Set(edited)].flatMap((before) => {
    const now = toVersion2.name(before)
    if (now === before || edited.includes(now)) return []
    return trap(`tool.transform edits \`${before}\`, which is not one of OpenCode 2's own tools`, `Use \`${now}\`.`)
  })
}

export function packageTraps({ folder, entry, isSharedEntry }: TrapSubject): Diagnostic[] {
  return [...(folder ? folderTraps(folder) : []), ...(isSharedEntry ? sharedEntryTraps(entry) : [])]
}

function folderTraps(folder: string): Diagnostic[] {
  const manifest = join(folder, "package.json")
  const hasExports = "exports" in (readJsonFile(manifest) as object)
  if (hasExports || readdirSync(folder).some((name) => /^(index|server)\.[cm]?[jt]sx?$/.test(name))) return []
  const message = "OpenCode 2 loads the published package, but passes over its folder when that is listed by path"
  return [trap(message, "Add `exports` beside `main` in package.json.", manifest)]
}

function sharedEntryTraps(entry: string): Diagnostic[] {
  const source = readFileSync(entry, "utf8")
  if (!USES_TOOL_DOMAIN.test(source) || CHECKS_TOOL_DOMAIN.test(source)) return []
  const message = "OpenCode 1 calls `setup` too, after `server`, with a context that has no `tool`"
  return [trap(message, "Begin `setup` with `if (!ctx.tool) return`.", entry)]
}
