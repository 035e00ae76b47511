// A proxy that creates its object on first access.

interface Options {
  /** Members that can be read without creating the object. */
  known?: Record<PropertyKey, unknown>
  /** Binds methods to the real object. Classes with private fields need this, since they reject a proxy as `this`. */
  bind?: boolean
}

export function lazyObject<Real extends object>(create: () => Real, { known = {}, bind = false }: Options): Real {
  let instance: Real | undefined
  const getInstance = (): Real => (instance ??= create())
  const targetFor = (key: PropertyKey): object => (Object.hasOwn(known, key) ? known : getInstance())

  return new Proxy({} as Real, {
    get(_, key) {
      // Resolving a promise reads `then`, which must not create the object.
      if (key === "then") return undefined
      const value: unknown = Reflect.get(targetFor(key), key)
      return bind && typeof value === "function" && key !== "constructor" ? value.bind(getInstance()) : value
    },
    set: (_, key, value) => Reflect.set(targetFor(key), key, value),
    has: (_, key) => Reflect.has(targetFor(key), key),
    defineProperty: (_, key, descriptor) => Reflect.defineProperty(targetFor(key), key, descriptor),
    deleteProperty: (_, key) => Reflect.deleteProperty(targetFor(key), key),
    getOwnPropertyDescriptor(_, key) {
      const descriptor = Reflect.getOwnPropertyDescriptor(targetFor(key), key)
      return descriptor && { ...descriptor, configurable: true }
    },
    ownKeys: () => Reflect.ownKeys(getInstance()),
    getPrototypeOf: () => Reflect.getPrototypeOf(getInstance()),
  })
}
