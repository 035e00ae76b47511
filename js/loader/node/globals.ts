// `Bun`, and a `globalThis` that has it, as plugin code sees them. The real global object is never changed for it.
import { createRequire } from "node:module"
import { unsupported } from "../../bun/unsupported.ts"

const load = createRequire(import.meta.url)
const MODULES = new Map([
  ["bun:ffi", "./bun-ffi.js"],
  ["bun:sqlite", "./bun-sqlite.js"],
])

let members: object | undefined
const api = (): object => (members ??= { ...(load("./bun.js") as object) })

/** Loads the implementation at first use: many modules only mention `Bun`. */
export const Bun: object = new Proxy(
  {},
  {
    get: (_, key) => Reflect.get(api(), key),
    set: (_, key, value) => Reflect.set(api(), key, value),
    has: (_, key) => Reflect.has(api(), key),
    ownKeys: () => Reflect.ownKeys(api()),
    getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(api(), key),
  },
)

/** The `Bun` behind outright uses, where `undefined` would only fail a step later and say less. */
export function demandingBun(file: string): object {
  return new Proxy(Bun, {
    get(target, key) {
      if (key in target) return Reflect.get(target, key)
      throw unsupported(`Bun.${String(key)}, which ${file} uses,`)
    },
  })
}

export function bunModule(specifier: string, importer: string): unknown {
  if (specifier === "bun") return Bun
  const file = MODULES.get(specifier)
  if (!file) throw unsupported(`The module "${specifier}", which ${importer} imports,`)
  return load(file)
}

const shadowed: Record<PropertyKey, unknown> = Object.assign(Object.create(null), { Bun })
const holderOf = (key: PropertyKey): object => (key in shadowed ? shadowed : globalThis)

export const pluginGlobal: object = new Proxy(globalThis, {
  // No receiver is passed on: Node's accessors, such as `crypto`, accept only the real object.
  get: (_, key) => Reflect.get(holderOf(key), key),
  set: (_, key, value) => Reflect.set(holderOf(key), key, value),
  has: (_, key) => Reflect.has(holderOf(key), key),
  getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(holderOf(key), key),
  defineProperty: (_, key, descriptor) => Reflect.defineProperty(holderOf(key), key, descriptor),
})

shadowed.globalThis = shadowed.global = pluginGlobal
