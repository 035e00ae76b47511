// A proxy that creates its object on first access.

interface Options {
  /** Members that can be read without creating the object. */
  known?: Record<PropertyKey, unknown>
  /** Binds methods to the real object. Classes with private fields need this, since they reject a proxy as `this`. */
  bind?: boolean
}

export function lazyObject<Real extends object>(make: () => Real, { known = {}, bind = false }: Options): Real {
  let made: Real | undefined
  const real = (): Real => (made ??= make())
  const holder = (key: PropertyKey): object => (Object.hasOwn(known, key) ? known : real())

  return new Proxy({} as Real, {
    get(_, key) {
      // Resolving a promise reads `then`, which must not create the object.
      if (key === "then") return undefined
      const value: unknown = Reflect.get(holder(key), key)
      return bind && typeof value === "function" && key !== "constructor" ? value.bind(real()) : value
    },
    set: (_, key, value) => Reflect.set(holder(key), key, value),
    has: (_, key) => Reflect.has(holder(key), key),
    defineProperty: (_, key, descriptor) => Reflect.defineProperty(holder(key), key, descriptor),
    deleteProperty: (_, key) => Reflect.deleteProperty(holder(key), key),
    getOwnPropertyDescriptor(_, key) {
      const descriptor = Reflect.getOwnPropertyDescriptor(holder(key), key)
      return descriptor && { ...descriptor, configurable: true }
    },
    ownKeys: () => Reflect.ownKeys(real()),
    getPrototypeOf: () => Reflect.getPrototypeOf(real()),
  })
}
