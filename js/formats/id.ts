// Identifiers in OpenCode's form: a prefix, twelve hex digits that sort by time, and fourteen random characters.

const randomSuffix = Array.from({ length: 14 }, () => Math.floor(Math.random() * 36).toString(36)).join("")
let lastSortKey = 0

export function createId(prefix: "ses" | "msg" | "prt" | "per" | "evt" | "call"): string {
  lastSortKey = Math.max(lastSortKey + 1, (Date.now() % 2 ** 36) * 4096)
  return `${prefix}_${lastSortKey.toString(16).padStart(12, "0")}${randomSuffix}`
}
