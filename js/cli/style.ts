// Text for a terminal: when it has colour, and how others' text is kept from acting on it.

export function wantsColor(stream: { isTTY?: boolean }): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env
  if (NO_COLOR) return false
  if (FORCE_COLOR) return !["0", "false"].includes(FORCE_COLOR)
  return Boolean(stream.isTTY) && TERM !== "dumb"
}

/** Spells out control characters, with which a description could redraw the screen. */
export function printable(text: string): string {
  const spell = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`
  return text.replaceAll("\r\n", "\n").replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, spell)
}

/** A copy as JSON would have it, with each string changed. Plugins' data may hold cycles and big integers. */
export function mapText<Data>(data: Data, change: (text: string, key: string) => string): Data {
  const ancestors: unknown[] = []
  const json = JSON.stringify(data, function (this: unknown, key, value: unknown) {
    if (typeof value === "string" || typeof value === "bigint") return change(String(value), key)
    if (typeof value !== "object" || !value) return value
    ancestors.length = ancestors.indexOf(this) + 1
    if (ancestors.includes(value)) return "[circular]"
    ancestors.push(value)
    return value
  })
  return JSON.parse(json)
}
