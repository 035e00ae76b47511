// Limits and validates what the child process sends. The child runs third-party code, so the host trusts none of it.
import { type Diagnostic, hostError, type HostError } from "../../diagnostics/error.ts"
import { isRecord } from "../../lib/plain.ts"

/** The length of the longest message, in characters. */
export const MAX_MESSAGE = 64 * 2 ** 20
/** The most characters of RPC replies that may be queued for a child that is not reading them. */
export const MAX_UNREAD = 256 * 2 ** 20
export const MAX_DEPTH = 256
export const MAX_OPEN_CALLS = 10_000
export const MAX_SIGNALS = 200_000

const MAX_TEXT = 16 * 2 ** 10
/** The most instances, hooks or diagnostics that one module may have. */
const MAX_ITEMS = 1000
/** The size, in characters, that each value counts for in addition to its text. */
const VALUE_SIZE = 16

export function notSerializable(problem: string): HostError {
  const message = `a value cannot pass between the host and its isolated plugins: ${problem}`
  return hostError("not-crossing", message, "Pass less at once, or pass the path of a file.")
}

/**
 * Rejects a value that expands too far. Objects that each refer to the next one twice are short to send, but grow
 * exponentially when printed or copied.
 */
export function checkExpansion(value: unknown): void {
  const ancestors = new Set<object>()
  let size = 0
  function measure(item: unknown): void {
    size += VALUE_SIZE + (typeof item === "string" ? item.length : 0)
    if (size > 2 * MAX_MESSAGE) throw notSerializable("it repeats its own parts too often")
    if (typeof item !== "object" || item === null || ArrayBuffer.isView(item) || ancestors.has(item)) return
    ancestors.add(item)
    if (Array.isArray(item) || item instanceof Map || item instanceof Set) for (const part of item) measure(part)
    else for (const part of Object.entries(item)) measure(part)
    ancestors.delete(item)
  }
  measure(value)
}

export function readText(value: unknown): string | undefined {
  return typeof value === "string" ? value.slice(0, MAX_TEXT).toWellFormed() : undefined
}

export function readList<Item>(value: Item[] | undefined): Item[] {
  if (!Array.isArray(value)) return []
  if (value.length > MAX_ITEMS) throw notSerializable(`a plugin has more than ${MAX_ITEMS} exports, hooks or problems`)
  return value
}

export function readAmount(value: unknown): number {
  return Number.isFinite(value) ? Math.max(0, value as number) : 0
}

export function readPosition(value: unknown): Pick<Diagnostic, "file" | "line" | "column"> {
  const { file, line, column } = isRecord(value) ? value : {}
  return withoutUndefined({
    file: readText(file),
    line: readAmount(line) || undefined,
    column: readAmount(column) || undefined,
  })
}

export function readDiagnostic(value: unknown): Diagnostic {
  const { severity, code, message, excerpt, plugin, stage, help } = isRecord(value) ? value : {}
  return {
    severity: severity === "warning" ? severity : "error",
    code: (readText(code) ?? "failed") as Diagnostic["code"],
    message: readText(message) ?? "",
    ...readPosition(value),
    ...withoutUndefined({
      excerpt: readText(excerpt),
      plugin: readText(plugin),
      stage: readText(stage),
      help: readText(help),
    }),
  }
}

function withoutUndefined<Fields extends object>(fields: Fields): Partial<Fields> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<Fields>
}
