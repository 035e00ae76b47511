// Turns bytes into text strictly. A hook cannot redact a misread text, but a model may still make it out.
import { addon } from "../native/addon.ts"

/** Returns `undefined` if the charset is unknown, or if the bytes are not text in it. A byte order mark overrides it. */
export function decodeText(bytes: Uint8Array, charset = "utf-8"): string | undefined {
  const encoding = addon().encodingOfMark(bytes) ?? charset
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes)
    // The decoder accepts a zero, but it comes from binary data or from the wrong charset.
    return text.includes("\0") ? undefined : text
  } catch {
    return undefined
  }
}
