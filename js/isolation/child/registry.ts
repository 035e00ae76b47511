// Stores the functions that the child's plugins have registered, each under its address.
import type { Instance } from "../../hooks/instance.ts"
import { addon } from "../../native/addon.ts"
import { type Callable, isPlain } from "../rpc/kinds.ts"
import type { Address, Registration } from "../rpc/protocol.ts"

export interface Registered {
  module: number
  instance: Instance
  hook: string
  callable: Callable
}

export class Registry {
  readonly #functions = new Map<string, Registered>()
  readonly #hookNames = addon().hookNames()

  /**
   * Returns the hooks with an address in place of each function. A function that a plugin has since removed stays
   * registered, because a call to it may be on its way.
   */
  add(module: number, index: number, instance: Instance, hooks: Instance["hooks"]): Registration {
    const describeHook = (hook: string, hookValue: unknown): unknown => {
      const ancestors = new Set<object>()
      const describe = (value: unknown, holder: object | undefined, path: string): unknown => {
        if (typeof value === "function") {
          const callable: Callable = (...args) => Reflect.apply(value, holder, args)
          this.#functions.set(path, { module, instance, hook, callable })
          return { $address: path } satisfies Address
        }
        if (typeof value !== "object" || value === null) return value
        if (ancestors.has(value)) return undefined
        // A key that is not a hook may hold anything, such as a whole database client.
        if (!this.#hookNames.includes(hook) && !Array.isArray(value) && !isPlain(value)) return {}
        ancestors.add(value)
        const describeMember = (key: string | number) =>
          describe(Reflect.get(value, key), value, `${path} ${JSON.stringify(key)}`)
        const description = Array.isArray(value)
          ? value.map((_, itemIndex) => describeMember(itemIndex))
          : Object.fromEntries(keysOf(value).map((key) => [key, describeMember(key)]))
        ancestors.delete(value)
        return description
      }
      return describe(hookValue, undefined, `${module} ${index} ${JSON.stringify(hook)}`)
    }
    return new Map(Array.from(hooks, ([hook, value]) => [hook, describeHook(hook, value)]))
  }

  find(address: string): Registered | undefined {
    return this.#functions.get(address)
  }

  remove(module: number): void {
    for (const [address, registered] of this.#functions)
      if (registered.module === module) this.#functions.delete(address)
  }
}

/** Lists an object's own keys, and the methods and getters of its class. */
function keysOf(object: object): string[] {
  const keys = Object.keys(object)
  for (let current = object; !isPlain(current); current = Object.getPrototypeOf(current))
    keys.push(...Object.getOwnPropertyNames(Object.getPrototypeOf(current)).filter((key) => key !== "constructor"))
  return keys
}
