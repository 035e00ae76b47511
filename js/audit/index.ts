// Reports what one module does that works here but not in OpenCode. The audit never changes how the plugin runs. This
// folder is loaded only for a host with the option `audit`.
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
import { refusalWarning } from "./findings.ts"
import { watchedHooks } from "./hooks.ts"

export class Audit {
  readonly #report: Report

  /** `staticFindings` are the core's, from reading the code. They have line numbers, so they are not repeated. */
  constructor({ plugin, file }: Owner, staticFindings: Departure[], report: Report) {
    this.#report = (finding) => {
      const isKnown = staticFindings.some(
        ({ diagnostic: each }) => each.plugin === plugin && each.message === finding.message,
      )
      if (!isKnown) report({ ...finding, plugin, ...(file && { file }) })
    }
  }

  readonly detectDialect: typeof detectDialect = (module) => {
    const { exports, planned } = module
    const nameOf = (plugin: Plugin) => Object.keys(exports).find((key) => exports[key] === plugin) ?? "server"
    const found = detectDialect(module, (plugin) => this.factoryOf(plugin, nameOf(plugin)))
    if ("factories" in found && found.dialect?.opencode?.version === 1)
      auditExports(exports, planned).forEach(this.#report)
    return found
  }

  readonly factoryOf = (plugin: Plugin, name = plugin.name): Factory => {
    const watchedPlugin: Plugin = async (context, options) => {
      let markStarted!: () => void
      const client = watchedClient(
        context.client,
        new Promise<void>((resolve) => (markStarted = resolve)),
        this.#report,
      )
      try {
        const returned = await plugin(withMembers(context, { client }), options)
        if (returned === undefined || returned === null) this.#report(returnsNothing(name))
        return returned
      } finally {
        markStarted()
      }
    }
    return async (...args) => {
      const hooks = await factoryOf(watchedPlugin)(...args)
      return hooks && this.hooks(hooks)
    }
  }

  hooks(hooks: ReadonlyMap<string, unknown>): Map<string, unknown> {
    return watchedHooks(hooks, this.#report)
  }
}

function returnsNothing(name: string): Diagnostic {
  return refusalWarning(
    "factory",
    `OpenCode 1 calls the export "${name}" as a plugin, and fails every prompt because it returns nothing`,
    "End it with `return {}`. If it is a helper, move it to a file outside the plugin folder, and do not export it here.",
  )
}
