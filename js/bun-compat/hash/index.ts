// `Bun.hash` and its variants. Plugins store these numbers and show them to the model, so they equal Bun's exactly.
import { type Binary, isBinary, toBuffer } from "../bytes.ts"
import { library } from "../libraries.ts"
import { wrap64 } from "./words.ts"
import { rapidhash, wyhash } from "./wyhash.ts"

// Rarely used, so evaluated on first use.
const city = () => require("./city.ts") as typeof import("./city.ts")
const murmur = () => require("./murmur.ts") as typeof import("./murmur.ts")

function seedToBigInt(seed: number | bigint | undefined): bigint {
  if (typeof seed === "bigint") return seed
  return Number.isFinite(seed) ? BigInt(Math.trunc(seed!)) : 0n
}

function seeded64<Digest>(digest: (data: Buffer, seed: bigint) => Digest) {
  return (data: string | Binary = "", seed?: number | bigint): Digest => {
    return digest(toBuffer(isBinary(data) ? data : String(data)), wrap64(seedToBigInt(seed)))
  }
}

function seeded32<Digest>(digest: (data: Buffer, seed: number) => Digest) {
  return seeded64((data, seed) => digest(data, Number(BigInt.asUintN(32, seed))))
}

function adler32(data: Buffer): number {
  let a = 1
  let b = 0
  for (const byte of data) {
    a = (a + byte) % 65521
    b = (b + a) % 65521
  }
  return b * 65536 + a
}

export const hash = Object.assign(seeded64(wyhash), {
  wyhash: seeded64(wyhash),
  rapidhash: seeded64(rapidhash),
  adler32: seeded32(adler32),
  crc32: seeded32((data, seed) => process.getBuiltinModule("node:zlib").crc32(data, seed)),
  cityHash32: seeded32((data) => city().cityHash32(data)),
  cityHash64: seeded64((data, seed) => city().cityHash64(data, seed)),
  murmur32v2: seeded32((data, seed) => murmur().murmur32v2(data, seed)),
  murmur32v3: seeded32((data, seed) => murmur().murmur32v3(data, seed)),
  murmur64v2: seeded64((data, seed) => murmur().murmur64v2(data, seed)),
  xxHash32: seeded32((data, seed) => library("@node-rs/xxhash").xxh32(data, seed)),
  xxHash64: seeded64((data, seed) => library("@node-rs/xxhash").xxh64(data, seed)),
  // Bun keeps only 32 bits of this seed.
  xxHash3: seeded32((data, seed) => library("@node-rs/xxhash").xxh3.xxh64(data, BigInt(seed))),
})
