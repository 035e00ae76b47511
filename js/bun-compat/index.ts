// The `bun` module on Node: one export for each supported member of `Bun`.
// Importing it loads no npm package and changes no global.
import url from "node:url"
import { file } from "./file.ts"
import { createShell } from "./shell/index.ts"

export { CryptoHasher } from "./crypto-hasher.ts"
export { file } from "./file.ts"
export { Glob } from "./glob/index.ts"
export { hash } from "./hash/index.ts"
export { serve } from "./serve/server.ts"
export { sleep, sleepSync } from "./sleep.ts"
export { spawn } from "./spawn/subprocess.ts"
export { spawnSync } from "./spawn/sync.ts"
export {
  readableStreamToArray,
  readableStreamToArrayBuffer,
  readableStreamToBlob,
  readableStreamToBytes,
  readableStreamToJSON,
  readableStreamToText,
} from "./streams.ts"
export { stringWidth } from "./string-width.ts"
export { randomUUIDv7 } from "./uuid.ts"
export { which } from "./which.ts"
export { write } from "./file.ts"

export const $ = createShell()
export const { fileURLToPath, pathToFileURL } = url
export const { argv, env } = process
export const stdin = file(0)
export const stdout = file(1)
export const stderr = file(2)

export function nanoseconds(): number {
  return Math.round(performance.now() * 1e6)
}
