// Maps stack frames in plugin code back to the original source, when a stack is formatted. Node's own source map
// support would parse the maps at every start, and for the embedding program's code too.
import { fileURLToPath } from "node:url"
import { FRAME } from "../failure.ts"
import type { Position } from "../runtime.ts"
import { columnInModule } from "./bundles.ts"
import { evaluated, WRAPPER } from "./commonjs.ts"
import { originsIn } from "./compile.ts"
import { generationOf, isPluginUrl } from "./generations.ts"

const maps = new Map<string, { generation: number; origin: ReturnType<typeof originsIn> }>()
/** The files that stacks name by their path, with a position that is already the source's. */
const restored = new Set<string>()

export function restoreStacks(): void {
  const format = Error.prepareStackTrace ?? ((error, sites) => [error, ...sites].join("\n    at "))
  Reflect.set(Error, "prepareStackTrace", (error: Error, sites: NodeJS.CallSite[]): unknown => {
    const stack: unknown = format(error, sites)
    const hasPluginFrame = typeof stack === "string" && sites.some((site) => isPluginCode(site.getFileName() ?? ""))
    return hasPluginFrame ? stack.replace(FRAME, restore) : stack
  })
}

/** Maps a frame to its source, unless that is already done. Another stack formatter may have replaced ours. */
export function trace(frame: Position): Position | undefined {
  if (restored.has(frame.file)) return frame
  return isPluginCode(frame.file) ? toSourcePosition(frame) : undefined
}

function restore(frame: string, name: string, line: string, column?: string): string {
  const original =
    column && isPluginCode(name) && toSourcePosition({ file: name, line: Number(line), column: Number(column) })
  if (!original || !original.line) return frame
  restored.add(original.file)
  return frame.replace(`${name}:${line}:${column}`, () => `${original.file}:${original.line}:${original.column}`)
}

function isPluginCode(name: string): boolean {
  return evaluated.has(name) || isPluginUrl(name)
}

function toSourcePosition({ file: name, line = 1, column }: Position): Position {
  const file = name.startsWith("file:") ? fileURLToPath(name) : name
  const generation = generationOf(file)
  const inBundle = column && !evaluated.has(file) ? columnInModule(file, line, column) : undefined
  let prefix: string | undefined
  if (evaluated.has(file)) prefix = WRAPPER
  else if (inBundle) prefix = ""
  try {
    if (maps.get(file)?.generation !== generation) maps.set(file, { generation, origin: originsIn(file, prefix) })
    return { file, ...maps.get(file)!.origin(line, inBundle ?? column) }
  } catch {
    return { file }
  }
}
