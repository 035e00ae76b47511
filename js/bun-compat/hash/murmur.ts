// Austin Appleby's MurmurHash2, MurmurHash64A and 32-bit MurmurHash3.
import { read64, readTail, rotateLeft32, wrap64 } from "./words.ts"

const { imul } = Math

export function murmur32v2(data: Buffer, seed: number): number {
  const m = 0x5bd1e995
  const tailStart = data.length & ~3
  let h = seed ^ data.length
  for (let at = 0; at < tailStart; at += 4) {
    const k = imul(data.readInt32LE(at), m)
    h = imul(h, m) ^ imul(k ^ (k >>> 24), m)
  }
  if (tailStart < data.length) h = imul(h ^ Number(readTail(data, tailStart)), m)
  h = imul(h ^ (h >>> 13), m)
  return (h ^ (h >>> 15)) >>> 0
}

export function murmur64v2(data: Buffer, seed: bigint): bigint {
  const multiply = (value: bigint) => wrap64(value * 0xc6a4a7935bd1e995n)
  const tailStart = data.length & ~7
  let h = seed ^ multiply(BigInt(data.length))
  for (let at = 0; at < tailStart; at += 8) h = multiply(h ^ multiply(shiftMix(multiply(read64(data, at)))))
  if (tailStart < data.length) h = multiply(h ^ readTail(data, tailStart))
  return shiftMix(multiply(shiftMix(h)))
}

export function murmur32v3(data: Buffer, seed: number): number {
  const tailStart = data.length & ~3
  let h = seed
  for (let at = 0; at < tailStart; at += 4) h = stir(h ^ scramble(data.readInt32LE(at)), 13)
  return avalanche(h ^ scramble(Number(readTail(data, tailStart))) ^ data.length)
}

// CityHash is built from these steps too.

export const c1 = 0xcc9e2d51
export const c2 = 0x1b873593

export const shiftMix = (value: bigint) => value ^ (value >> 47n)

export const scramble = (word: number) => imul(rotateLeft32(imul(word, c1), 15), c2)

export const stir = (h: number, bits: number) => (imul(rotateLeft32(h, bits), 5) + 0xe6546b64) | 0

export function avalanche(h: number): number {
  h = imul(h ^ (h >>> 16), 0x85ebca6b)
  h = imul(h ^ (h >>> 13), 0xc2b2ae35)
  return (h ^ (h >>> 16)) >>> 0
}
