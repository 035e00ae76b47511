// Escapes ids and keys for a database. PostgreSQL does not accept NUL, and UTF-8 has no lone surrogates.
import { hostError } from "../diagnostics/error.ts"

/** Two names must fit into one entry of a PostgreSQL index. */
const MAX_BYTES = 1024

/** Each escape begins with the neighbour of what it stands for, so that names keep their order and their prefixes. */
export function escapeName(text: string): string {
  // oxlint-disable-next-line no-control-regex -- they are what is escaped
  return text.replace(/[\0\x01\ud7ff\p{Cs}]/gu, (unit) => {
    const code = unit.charCodeAt(0)
    return (code < 2 ? "\x01" : "\ud7ff") + code.toString(16).padStart(4, "0")
  })
}

export function unescapeName(name: string): string {
  // oxlint-disable-next-line no-control-regex -- as above
  return name.replace(/[\x01\ud7ff](.{4})/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)))
}

/** Rejects a bad name early, since a write that can never succeed would block those queued behind it. */
export function checkName(text: string): string {
  if (typeof text !== "string") throw hostError("database-value", `an id or key must be a string, not ${typeof text}`)
  // No character takes more than seven bytes.
  if (text.length * 7 <= MAX_BYTES || Buffer.byteLength(escapeName(text)) <= MAX_BYTES) return text
  const message = `the id or key that starts with ${JSON.stringify(text.slice(0, 40))} has over ${MAX_BYTES} bytes`
  throw hostError("database-value", message, "Use a shorter one, such as its hash.")
}
