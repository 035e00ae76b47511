// Geoff Pike and Jyrki Alakuijala's CityHash, version 1.1. The letters are the algorithm's own.
import { avalanche, c1, scramble, shiftMix, stir } from "./murmur.ts"
import { read32, read64, rotateLeft32, wrap64 } from "./words.ts"

const { imul } = Math

const absorb = (h: number, word: number) => stir(h ^ scramble(word), 13)
const swap32 = (value: number) => (rotateLeft32(value, 8) & 0x00ff00ff) | (rotateLeft32(value, 24) & 0xff00ff00)

export function cityHash32(data: Buffer): number {
  const n = data.length
  const word = (at: number) => data.readInt32LE(at)
  if (n <= 4) {
    let b = 0
    let c = 9
    for (let at = 0; at < n; at++) c ^= b = (imul(b, c1) + data.readInt8(at)) | 0
    return avalanche([n, b].reduce(absorb, c))
  }
  if (n <= 12) return avalanche([n + word(0), n * 5 + word(n - 4), 9 + word((n >> 1) & 4)].reduce(absorb, n * 5))
  if (n <= 24) return avalanche([(n >> 1) - 4, 4, n - 8, n >> 1, 0, n - 4].map(word).reduce(absorb, n))

  let h = [n - 4, n - 16].map(word).reduce(absorb, n)
  let g = [n - 8, n - 12].map(word).reduce(absorb, imul(c1, n))
  let f = stir(imul(c1, n) + scramble(word(n - 20)), 13)
  for (let at = 0; at + 20 < n; at += 20) {
    const a0 = scramble(word(at))
    const a1 = word(at + 4)
    const a4 = word(at + 16)
    h = stir(stir(h ^ a0, 14) ^ (scramble(word(at + 12)) + a1), 13)
    f = imul(rotateLeft32(f + a1, 13), c1) + a0
    g = imul(swap32(stir(g + scramble(word(at + 8)), 14) ^ a4), 5)
    ;[f, h, g] = [g, f, swap32(h + imul(a4, 5))]
  }
  const settle = (value: number) => imul(rotateLeft32(imul(rotateLeft32(value, 21), c1), 15), c1)
  return [g, f].reduce((sum, lane) => imul(rotateLeft32(stir(sum + settle(lane), 13), 15), c1), h) >>> 0
}

const k0 = 0xc3a5c85c97cb3127n
const k1 = 0xb492b66fbe98f273n
const k2 = 0x9ae16a3b2f90404fn

// Sums and products may run past 64 bits. Whatever shifts a value wraps it first.
const rotate = (value: bigint, bits: bigint) => wrap64((wrap64(value) >> bits) | (value << (64n - bits)))
const fold = (value: bigint) => shiftMix(wrap64(value))
const pair = (u: bigint, v: bigint, m = 0x9ddfea08eb382d69n) => wrap64(fold((v ^ fold((u ^ v) * m)) * m) * m)

function swap64(value: bigint): bigint {
  const bytes = Buffer.alloc(8)
  bytes.writeBigUInt64BE(wrap64(value))
  return read64(bytes, 0)
}

export function cityHash64(data: Buffer, seed: bigint): bigint {
  return pair((data.length <= 64 ? short64(data) : long64(data)) - k2, seed)
}

function short64(data: Buffer): bigint {
  const n = data.length
  const word = (at: number) => read64(data, at)
  const m = k2 + BigInt(n * 2)
  if (n === 0) return k2
  if (n < 4) return fold((BigInt(data[0]! + (data[n >> 1]! << 8)) * k2) ^ (BigInt(n + (data[n - 1]! << 2)) * k0)) * k2
  if (n < 8) return pair(BigInt(n) + (read32(data, 0) << 3n), read32(data, n - 4), m)
  if (n <= 16) {
    const a = word(0) + k2
    const b = word(n - 8)
    return pair(rotate(b, 37n) * m + a, (rotate(a, 25n) + b) * m, m)
  }
  if (n <= 32) {
    const a = word(0) * k1
    const b = word(8)
    const c = word(n - 8) * m
    const d = word(n - 16) * k2
    return pair(rotate(a + b, 43n) + rotate(c, 30n) + d, a + rotate(b + k2, 18n) + c, m)
  }
  const a = word(0) * k2
  const b = word(8)
  const c = word(n - 24)
  const d = word(n - 32)
  const e = word(16) * k2
  const f = word(24) * 9n
  const g = word(n - 8)
  const h = word(n - 16) * m
  const u = rotate(a + g, 43n) + (rotate(b, 30n) + c) * 9n
  const v = ((a + g) ^ d) + f + 1n
  const x = rotate(e + f, 42n) + c
  const y = (swap64((v + swap64((u + v) * m) + h) * m) + g) * m
  const z = e + f + c
  return fold((z + swap64((x + z) * m + y) + b) * m + d + h) * m + x
}

function long64(data: Buffer): bigint {
  const n = data.length
  const word = (at: number) => read64(data, at)
  const weak = (at: number, seedA: bigint, seedB: bigint): [bigint, bigint] => {
    const a = seedA + word(at)
    const sum = a + word(at + 8) + word(at + 16)
    return [wrap64(sum + word(at + 24)), wrap64(rotate(seedB + a + word(at + 24), 21n) + rotate(sum, 44n) + a)]
  }
  let y = word(n - 16) + word(n - 56)
  let z = pair(word(n - 48) + BigInt(n), word(n - 24))
  let v = weak(n - 64, BigInt(n), z)
  let w = weak(n - 32, y + k1, word(n - 40))
  let x = word(n - 40) * k1 + word(0)
  for (let at = 0; at + 64 < n; at += 64) {
    x = (rotate(x + y + v[0] + word(at + 8), 37n) * k1) ^ w[1]
    y = rotate(y + v[1] + word(at + 48), 42n) * k1 + v[0] + word(at + 40)
    z = rotate(z + w[0], 33n) * k1
    v = weak(at, v[1] * k1, x + w[0])
    w = weak(at + 32, z + w[1], y + word(at + 16))
    ;[x, z] = [z, x]
  }
  return pair(pair(v[0], w[0]) + fold(y) * k1 + z, pair(v[1], w[1]) + x)
}
