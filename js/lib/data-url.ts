// Converts `data:` URLs, in which attachments are stored, to the base64 that models and MCP expect.

/** Returns the media type that a `data:` URL names, if it names one. */
export function dataUrlType(url: string): string | undefined {
  return /^data:([^;,]+)/.exec(url)?.[1]
}

/** Returns the start of a `data:` URL, up to and including its comma, or `undefined` for any other URL. */
export function dataUrlHeader(url: string): string | undefined {
  return /^data:[^,]*,/.exec(url)?.[0]
}

/** Returns the URL's content as base64, or `undefined` if it is not a `data:` URL. */
export function dataUrlToBase64(url: string): string | undefined {
  const header = dataUrlHeader(url)
  if (header === undefined) return undefined
  const body = url.slice(header.length)
  if (header.endsWith(";base64,")) return body
  // An escape stands for a byte, which need not be part of any character.
  // `split` puts the hex digits of the escapes at the odd indexes.
  const pieces = body.split(/%([\da-f]{2})/i).map((piece, index) => Buffer.from(piece, index % 2 ? "hex" : "utf8"))
  return Buffer.concat(pieces).toString("base64")
}
