// Validates a log entry that comes through `client.app.log` or `POST /log`.
import type { LogEntry } from "../../index.js"

export const LEVELS = ["debug", "info", "warn", "error"]

/** Returns `undefined` if the fields are not a valid entry. */
export function logEntry(fields: unknown, plugin = "plugin"): LogEntry | undefined {
  const { service = plugin, level = "info", message, extra } = (fields ?? {}) as Partial<LogEntry>
  if (typeof service !== "string" || typeof message !== "string" || !LEVELS.includes(level)) return undefined
  return { service, level, message, ...(extra !== undefined && { extra }) }
}
