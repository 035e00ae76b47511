// Serialises values to JSON and back. An array on the wire starts with the name of the type that it encodes.
//
// Both sides number a message's objects in the order they meet them, and its reply continues the numbering. So a reply
// can refer to the caller's own objects, which structured cloning cannot do.
import { type Any, codecName, CODECS, type RemoteReferences } from "./kinds.ts"
import { MAX_DEPTH, notSerializable } from "./limits.ts"

const MAX_DIGITS = 10_000

export class Writer {
  readonly objects: unknown[]
  readonly #numbers = new Map<unknown, number>()
  readonly #references: RemoteReferences

  /** `knownObjects` are the objects of the message that this one answers. */
  constructor(references: RemoteReferences, knownObjects: unknown[] = []) {
    this.#references = references
    this.objects = [...knownObjects]
    for (let number = knownObjects.length - 1; number >= 0; number--) this.#numbers.set(knownObjects[number], number)
  }

  write(value: unknown, holder?: object, depth = 0): unknown {
    if (typeof value === "string" || typeof value === "boolean" || value === null) return value
    if (typeof value === "number") return Number.isFinite(value) ? value : ["number", String(value)]
    if (typeof value === "bigint") return ["bigint", String(value)]
    if (typeof value !== "object" && typeof value !== "function") return ["undefined"]
    const number = this.#numbers.get(value)
    if (number !== undefined) return ["object", number]
    if (depth > MAX_DEPTH) throw notSerializable(`it is nested more than ${MAX_DEPTH} deep`)
    this.#numbers.set(value, this.objects.push(value) - 1)

    if (Array.isArray(value)) return this.#writeTagged("array", value, depth)
    const kind = codecName(value)
    if (kind) return this.#writeTagged(kind, CODECS.get(kind)!.encode(value, this.#references, holder), depth)
    const record = {}
    for (const key of Object.keys(value)) setProperty(record, key, this.write((value as Any)[key], value, depth + 1))
    return record
  }

  #writeTagged(name: string, items: unknown[], depth: number): unknown[] {
    const list: unknown[] = [name]
    for (const item of items) list.push(this.write(item, undefined, depth + 1))
    return list
  }
}

export class Reader {
  readonly objects: unknown[]
  /** Whether any object was referred to more than once. */
  hasRepeats = false
  readonly #references: RemoteReferences

  /** `knownObjects` are the objects of the message that this one answers. */
  constructor(references: RemoteReferences, knownObjects: unknown[] = []) {
    this.#references = references
    this.objects = knownObjects
  }

  /** Modifies `wire`, whose objects and arrays are reused in the result. */
  read(wire: Any, depth = 0): Any {
    if (typeof wire !== "object" || wire === null) return wire
    const name: unknown = Array.isArray(wire) ? wire.shift() : undefined
    if (name === "undefined") return undefined
    if (name === "number") return Number(wire[0])
    if (name === "bigint" && wire[0].length <= MAX_DIGITS) return BigInt(wire[0])
    if (name === "object") {
      this.hasRepeats = true
      return this.objects[Number(wire[0])]
    }
    if (depth > MAX_DEPTH) throw notSerializable(`it is nested more than ${MAX_DEPTH} deep`)

    if (!Array.isArray(wire)) {
      this.objects.push(wire)
      for (const key of Object.keys(wire)) wire[key] = this.read(wire[key], depth + 1)
      return wire
    }
    // The writer numbered this object before its contents, so its number is reserved before they are read.
    const number = this.objects.push(name === "array" ? wire : undefined) - 1
    for (let index = 0; index < wire.length; index++) wire[index] = this.read(wire[index], depth + 1)
    if (name === "array") return wire
    const codec = CODECS.get(name as string)
    if (!codec) throw notSerializable("it is of no known kind")
    const value = codec.decode(wire, this.#references)
    this.objects[number] = value
    return value
  }
}

/** Assigns, except that `__proto__` is a key like any other. */
export function setProperty(record: object, key: string, value: unknown): void {
  if (key !== "__proto__") (record as Any)[key] = value
  else Object.defineProperty(record, key, { value, enumerable: true, writable: true, configurable: true })
}
