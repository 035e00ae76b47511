// Conversions between the shapes in which Bun accepts and returns bytes.
import { types } from "node:util"

export type Binary = ArrayBufferView | ArrayBufferLike

export function isBinary(value: unknown): value is Binary {
  return ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value)
}

/** Text is encoded as UTF-8. Binary data is not copied, so writing to the result changes it. */
export function toBuffer(data: string | Binary): Buffer {
  if (typeof data === "string") return Buffer.from(data)
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength)
  if (types.isAnyArrayBuffer(data)) return Buffer.from(data)
  throw new TypeError("Expected a string, an ArrayBuffer or a typed array")
}

/** Copies, because a Buffer may be a view of a pool that Node shares between buffers. */
export function toBytes(buffer: Uint8Array): Uint8Array<ArrayBuffer> {
  return new Uint8Array(buffer)
}
