// What the mock's APIs have in common.
import { createHash } from "node:crypto"

/** The base64 of a picture that no provider can decode. */
export const BROKEN_IMAGE = "QlJPS0VOIElNQUdF"

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"]

/** Thrown by an API's `check`. `isExpected` marks what a client cannot know before it asks. */
export class Refusal extends Error {
  constructor(message, { status = 400, code, isExpected = false } = {}) {
    super(message)
    Object.assign(this, { status, code, isExpected })
  }
}

export function demand(condition, message, options) {
  if (!condition) throw new Refusal(message, options)
}

/** Cache marks move from request to request, and no signature covers them. */
export function sign(...values) {
  const text = JSON.stringify(values, (key, value) => (key === "cache_control" ? undefined : value))
  return createHash("sha256").update(text).digest("base64")
}

export const isBlank = (text) => !/\S/.test(text)
export const hasDuplicates = (items) => new Set(items).size < items.length
export const sameItems = (a, b) => a.toSorted().join() === b.toSorted().join()
export const dataEvent = (data) => `data: ${JSON.stringify(data)}\n\n`
export const namedEvent = (type, data) => `event: ${type}\n${dataEvent({ type, ...data })}`
