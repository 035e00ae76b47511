// Runs the `config` hooks, and records which plugin changed what.
import type { Config, Diagnostic } from "../../index.js"
import type { Subscriber } from "../dispatch/chains.ts"
import type { ConfigEdit } from "../policy.ts"
import { blame } from "./blame.ts"
import type { Instance } from "./instance.ts"

export interface Configured {
  config: Config
  edits: ConfigEdit[]
  failures: Map<Instance, Diagnostic>
}

export function unconfigured(config: Config): Configured {
  return { config, edits: [], failures: new Map() }
}

/** Fills `result` in as it goes, since a hook may ask the host for the config. `written` is that config as JSON. */
export async function runConfigHooks(hooks: Subscriber[], written: string, result: Configured): Promise<void> {
  let last = written
  for (const { instance, call } of hooks) {
    await call(result.config, (problem) => result.failures.set(instance, problem))
    try {
      const config = asJson(result.config)
      if (config !== last) result.edits.push({ file: instance.owner.file ?? instance.owner.plugin, config })
      last = config
    } catch (error) {
      // It left something that throws when read, which would hide the later hooks' changes too.
      result.failures.set(instance, blame(instance.owner, "config", error))
      result.config = JSON.parse(last)
    }
  }
}

/** A hook may put anything into the config. What JSON cannot hold is nothing that the core reads. */
function asJson(config: Config): string {
  const ancestors: unknown[] = []
  return JSON.stringify(config, function (this: unknown, _, value: unknown) {
    if (typeof value === "string") return value.toWellFormed()
    if (typeof value !== "object") return typeof value === "bigint" ? undefined : value
    ancestors.length = ancestors.indexOf(this) + 1
    if (ancestors.includes(value) || ancestors.length > 64) return undefined
    ancestors.push(value)
    return value
  })
}
