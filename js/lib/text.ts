// Turns bytes into text strictly. A hook cannot redact a misread text, but a model may still make it out.

/** Returns `undefined` if the charset is unknown, or if the bytes are not text in it. Drops a byte order mark. */
export function decodeText(bytes: Uint8Array, charset = "utf-8"): string | undefined {
  try {
    const text = new TextDecoder(charset, { fatal: true }).decode(bytes)
    // The decoder accepts these two characters, but they come from binary data or from the wrong charset.
    return text.includes("\0") || text.startsWith("\uFFFE") ? undefined : text
  } catch {
    return undefined
  }
}
