// `Bun.randomUUIDv7`: ids that sort by creation time.
import { library } from "./libraries.ts"

type Encoding = "hex" | "base64" | "base64url" | "buffer"

export function randomUUIDv7(encoding: Encoding | number | Date = "hex", time?: number | Date): string | Buffer {
  if (typeof encoding !== "string") return randomUUIDv7("hex", encoding)
  const { v7, stringify } = library("uuid")
  // The library keeps ids in order within a millisecond only when it gets no options.
  const bytes = v7(time === undefined ? undefined : { msecs: Number(time) }, Buffer.alloc(16))
  if (encoding === "hex") return stringify(bytes)
  return encoding === "buffer" ? bytes : bytes.toString(encoding)
}
