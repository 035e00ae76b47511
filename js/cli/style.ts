// Decides whether to use colour, and escapes third-party text so that it cannot control the terminal.
import { lenientJson } from "../lib/json.ts"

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

/** Copies data through JSON, passing each string through `change`. */
export function mapText<Data>(data: Data, change: (text: string, key: string) => string): Data {
  return JSON.parse(lenientJson(data, change))
}
