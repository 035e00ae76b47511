// Gives plugin code `Bun`, and a `globalThis` that has it, without changing the real global object.
import { unsupported } from "../../bun-compat/unsupported.ts"

/** Loads the implementation at first use: many modules only mention `Bun`. */
export function lazyBun(load: () => object): object {
  let members: object | undefined
  const api = (): object => (members ??= { ...load() })
  const traps: ProxyHandler<object> = {
    get: (_, key) => Reflect.get(api(), key),
    set: (_, key, value) => Reflect.set(api(), key, value),
    has: (_, key) => Reflect.has(api(), key),
    ownKeys: () => Reflect.ownKeys(api()),
    getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(api(), key),
  }
  return new Proxy({}, traps)
}

/**
 * Wraps `Bun` so that reading an unsupported member throws a clear error. It is used where the code does not test for
 * the member first.
 */
export function strictBun(Bun: object, file: string): object {
  return new Proxy(Bun, {
    get(target, key) {
      if (key in target) return Reflect.get(target, key)
      throw unsupported(`Bun.${String(key)}, which ${file} uses,`)
    },
  })
}

export function globalWith(Bun: object): object {
  const shadowed: Record<PropertyKey, unknown> = Object.assign(Object.create(null), { Bun })
  const holderOf = (key: PropertyKey): object => (key in shadowed ? shadowed : globalThis)
  const forwarding = new Proxy(globalThis, {
    // No receiver is passed on: Node's accessors, such as `crypto`, accept only the real object.
    get: (_, key) => Reflect.get(holderOf(key), key),
    set: (_, key, value) => Reflect.set(holderOf(key), key, value),
    has: (_, key) => Reflect.has(holderOf(key), key),
    getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(holderOf(key), key),
    defineProperty: (_, key, descriptor) => Reflect.defineProperty(holderOf(key), key, descriptor),
  })
  shadowed.global = forwarding
  shadowed.globalThis = forwarding
  return forwarding
}
