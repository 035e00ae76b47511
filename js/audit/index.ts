// Watches one module for what works here and not in OpenCode. It only reports: the plugin runs as it would without.
// This folder is loaded only for a host with the option `audit`.
import type { Plugin } from "../../index.js"
import type { Diagnostic, Report } from "../diagnostics/error.ts"
import type { Owner } from "../hooks/instance.ts"
import type { Departure } from "../native/generated/data.ts"
import { withMembers } from "../lib/spy.ts"
import type { Factory } from "../dialects/dialect.ts"
import { detectDialect } from "../dialects/index.ts"
import { factoryOf } from "../dialects/opencode1/index.ts"
import { watchedClient } from "./client.ts"
import { auditExports } from "./exports.ts"
import { refuses, type Tell } from "./findings.ts"
import { watchedHooks } from "./hooks.ts"

export class Audit {
  readonly #tell: Tell

  /** `known` is what the core has found by reading the code, with its line. */
  constructor({ plugin, file }: Owner, known: Departure[], report: Report) {
    this.#tell = (finding) => {
      const isKnown = known.some(({ diagnostic: each }) => each.plugin === plugin && each.message === finding.message)
      if (!isKnown) report({ ...finding, plugin, ...(file && { file }) })
    }
  }

  readonly detectDialect: typeof detectDialect = (module) => {
    const { exports, planned } = module
    const nameOf = (plugin: Plugin) => Object.keys(exports).find((key) => exports[key] === plugin) ?? "server"
    const found = detectDialect(module, (plugin) => this.factoryOf(plugin, nameOf(plugin)))
    if ("factories" in found && found.dialect?.opencode?.version === 1)
      auditExports(exports, planned).forEach(this.#tell)
    return found
  }

  readonly factoryOf = (plugin: Plugin, name = plugin.name): Factory => {
    const watched: Plugin = async (context, options) => {
      let start!: () => void
      const client = watchedClient(context.client, new Promise<void>((resolve) => (start = resolve)), this.#tell)
      try {
        const returned = await plugin(withMembers(context, { client }), options)
        if (returned === undefined || returned === null) this.#tell(returnsNothing(name))
        return returned
      } finally {
        start()
      }
    }
    return async (...given) => {
      const hooks = await factoryOf(watched)(...given)
      return hooks && this.hooks(hooks)
    }
  }

  hooks(hooks: ReadonlyMap<string, unknown>): Map<string, unknown> {
    return watchedHooks(hooks, this.#tell)
  }
}

function returnsNothing(name: string): Diagnostic {
  return refuses(
    "factory",
    `OpenCode 1 calls the export "${name}" as a plugin, and fails every prompt because it returns nothing`,
    "End it with `return {}`. If it is a helper, move it to a file outside the plugin folder, and do not export it here.",
  )
}
