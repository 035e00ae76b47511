// Recognises OpenCode 2's plugins. The rest of this folder is loaded by the first one that runs.
import { resolve } from "node:path"
import { toVersion1 } from "../../formats/opencode2/names.ts"
import { isRecord } from "../../lib/plain.ts"
import type { Dialect, Factory, Found, GivenPlugin, ImportedModule } from "../dialect.ts"
import type { Definition, Source } from "./index.ts"

const BRIDGE_ID = "opencode-plugin-host"

/** One promise keeps a plugin's calls in order. Bun may resolve several imports of one module in any order. */
let hostSide: Promise<typeof import("./host/answer.ts")> | undefined

export const opencode2: Dialect = {
  name: "opencode2",
  opencode: {
    version: 2,
    toConfig: (spec, options) => ({ plugins: [{ package: spec, options }] }),
    toHostCall: (tool, args) => ({ tool: toVersion1.name(tool), args: toVersion1.args(tool, args) }),
    whyNotWrittenFor: (_plugin, skippedAt) =>
      skippedAt === "import" ? "it has no default export with an `id` and a `setup` or `effect` function" : undefined,
  },
  disposesInReverse: true,
  needsCaller: true,
  redirectsCalls: true,
  detect,
  adopt,
  async answer(request, services) {
    hostSide ??= import("./host/answer.ts")
    return (await hostSide).answer(request, services)
  },
}

function hasSetup(value: unknown): value is Definition & { server?: unknown } {
  return isRecord(value) && typeof (value.setup ?? value.effect) === "function"
}

function toFactory(source: Source): Factory {
  return async (...given) => (await import("./index.ts")).start(source, ...given)
}

function detect({ exports, planned, files }: ImportedModule): Found | undefined {
  const { versions, removals, helper, entry, foundByVersion2 } = planned
  const definition = exports.default
  if (!hasSetup(definition)) {
    if (versions === "second")
      return { unsupported: "`plugins` is for OpenCode 2's plugins, so list it under `plugin`" }
    if (versions !== "only-second") return undefined
    const reason = "a folder among the plugins is loaded only for OpenCode 2, or if its path is listed under `plugin`"
    return helper ? { passedOver: reason } : { unsupported: reason }
  }
  const { id, server } = definition
  const removes = (selector: string) =>
    selector.endsWith("*") ? id.startsWith(selector.slice(0, -1)) : selector === id
  const isRemoved = typeof id === "string" && removals.some(removes)
  if (versions === "only-first" && typeof id === "string" && foundByVersion2)
    return isRemoved ? { passedOver: "`plugins` removes it" } : { passedOver: "OpenCode 2 runs it", id }
  if (versions === "only-first" || (versions === "first-or-second" && typeof server === "function")) return undefined
  if (typeof id !== "string" || id === "") throw new Error("a plugin for OpenCode 2 needs an `id`")
  if (id === BRIDGE_ID) return { passedOver: "it is the bridge, which only OpenCode 2 needs", skipCause: "bridge" }
  if (versions === "only-second" && helper) return { passedOver: "another plugin imports it" }
  if (isRemoved) return { passedOver: "`plugins` removes it" }
  return { factories: [toFactory({ definition, entry: entry!, files })], id }
}

/** A plugin for both versions runs as version 1's, as it does when it is listed under `plugin`. */
function adopt(definition: unknown): GivenPlugin | undefined {
  if (!hasSetup(definition) || typeof definition.server === "function") return undefined
  const { id, setup, effect } = definition
  if (typeof id !== "string" || id === "") return undefined
  // The Effect form runs on the copy of `effect` that the embedding program would import.
  const factory = toFactory({ definition, entry: resolve("package.json"), files: new Set() })
  return { name: id, id, factory, source: Function.prototype.toString.call(setup ?? effect) }
}
