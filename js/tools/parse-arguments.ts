// Reads a call's arguments from the JSON text that OpenAI's clients give, so that hooks and rules see each of them.
import { isRecord } from "../lib/plain.ts"

/** Anything but the text of an object is returned unchanged, for the tool's schema to judge. */
export function parseArguments(given: unknown): unknown {
  if (typeof given !== "string") return given
  try {
    const parsed: unknown = JSON.parse(given.trim() || "{}")
    return isRecord(parsed) ? parsed : given
  } catch {
    return given
  }
}
