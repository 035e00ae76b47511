// Adds what plugin authors need to the dialect: the testing kit and `check` see a plugin under its own names.
// Every host loads this file, and only a host with the option `audit` loads the rest of the folder.
import { resolve } from "node:path"
import { isRecord } from "../../../lib/plain.ts"
import type { Dialect, Factory } from "../../dialect.ts"
import type { Definition } from "../index.ts"

export function withAuthorSupport(dialect: Dialect): Dialect {
  return {
    ...dialect,
    opencode: {
      ...dialect.opencode!,
      halfOf: (plugin) => (isRecord(plugin) ? withMember(plugin, "server", undefined) : plugin),
      findTraps: async (subject) => (await import("./traps.ts")).packageTraps(subject),
    },
    detect(module, toFactory) {
      const found = dialect.detect!(module)
      if (!toFactory || !found || !("factories" in found)) return found
      const factory = inspectingFactory(module.exports.default, module.planned.entry!, (watched) => {
        const redetected = dialect.detect!({ ...module, exports: { default: watched } })
        return redetected && "factories" in redetected ? redetected.factories[0] : undefined
      })
      return { ...found, factories: [factory] }
    },
    adopt(plugin, toFactory) {
      const adopted = dialect.adopt!(plugin)
      if (!toFactory || !adopted) return adopted
      const factory = inspectingFactory(plugin, resolve("package.json"), (watched) => dialect.adopt!(watched)?.factory)
      return { ...adopted, factory }
    },
  }
}

/** Keeps the members that a class instance has on its prototype, and works on a frozen object. */
export function withMember<Plugin extends object>(plugin: Plugin, name: string, value: unknown): Plugin {
  return Object.create(plugin, { [name]: { value, enumerable: true } })
}

function inspectingFactory(
  plugin: unknown,
  entry: string,
  factoryFor: (watched: Definition) => Factory | undefined,
): Factory {
  return async (...args) => {
    const { inspect } = await import("./inspect.ts")
    return inspect(plugin as Definition, entry, (watched) => factoryFor(watched)!, args)
  }
}
