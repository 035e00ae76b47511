// `doctor`: what became of each plugin, and every problem with its remedy.
import { readFileSync } from "node:fs"
import type { Diagnostic, DiscoveredPlugin, Host, PluginInfo } from "../../../index.js"
import { inspectionOf } from "../../dialects/inspection.ts"
import { findBridgeLimits, listsBridge } from "../../integrations/opencode2/limits.ts"
import { readSettings } from "../../integrations/opencode2/options.ts"
import { discover } from "../../host/index.ts"
import { currentGeneration } from "../../host/open.ts"
import { missingRequired } from "../../host/required.ts"
import { addon } from "../../native/addon.ts"
import { makePlan, placeToEnvironment } from "../../native/plan.ts"
import type { Context } from "../context.ts"
import { examine } from "../examine.ts"
import { count, type Page } from "../page.ts"
import { thrownToDiagnostic } from "../thrown.ts"

type Plugin = Omit<DiscoveredPlugin, "status" | "options"> & Partial<Omit<PluginInfo, "status">> & { status: string }

interface Report {
  plugins: Plugin[]
  diagnostics: Diagnostic[]
}

export async function doctor(context: Context): Promise<boolean> {
  const report = await (context.flags.run ? load(context) : inspect(context))
  context.print(report, render)
  return (
    report.plugins.every(({ status, blocks }) => status !== "failed" && !blocks) &&
    report.diagnostics.every(({ severity }) => severity !== "error")
  )
}

async function load(context: Context): Promise<Report> {
  context.onDiagnostic = () => {}
  const host = await context.open({ timings: "exact", audit: true })
  const configuring = host.timings().filter(({ hook }) => hook === "config")
  const described = context.flags.json ? host.plugins : await context.unlessStopped(withOwnHookNames(host))
  const plugins = described.map((plugin) => {
    const hook = configuring.find((timing) => timing.plugin === plugin.spec)
    return hook ? { ...plugin, loadTime: plugin.loadTime! + hook.milliseconds } : plugin
  })
  const { options, requirements, errors } = readSettings(currentGeneration(host).plan.bridgeEntries)
  const needsBridgeHost = requirements.some(Boolean) || (listsBridge(host) && findBridgeLimits(host).length > 0)
  const diagnostics = await context.unlessStopped(examine(host))
  diagnostics.push(...errors)
  if (needsBridgeHost) {
    // Only a host like the bridge's own knows which plugins are left to the bridge.
    const { disable = [] } = options
    const bridged = await context.open({ versions: [1], disable })
    diagnostics.push(
      ...missingRequired(requirements, disable, currentGeneration(bridged)),
      ...findBridgeLimits(bridged),
    )
  }
  return { plugins, diagnostics }
}

/** The host has its own names for a dialect's hooks, which a reader would not find in the plugin's code. */
function withOwnHookNames(host: Host): Promise<PluginInfo[]> {
  const { instances } = currentGeneration(host)
  return Promise.all(
    host.plugins.map(async (plugin) => {
      const own = await inspectionOf(instances.filter(({ owner }) => owner.plugin === plugin.spec))?.describe()
      return own ? { ...plugin, hooks: own.hooks } : plugin
    }),
  )
}

async function inspect(context: Context): Promise<Report> {
  const { directory } = context
  const { plugins, diagnostics } = await discover({ directory, claudeCode: await context.claudeCodeOption() })
  const { bridgeEntries } = await makePlan({ environment: placeToEnvironment({ directory }), install: "inspect" })
  diagnostics.push(...readSettings(bridgeEntries).errors)
  // Options often hold tokens.
  const shown = plugins.map(({ options: _options, ...plugin }): Plugin => {
    const fault = plugin.status === "ready" && plugin.entry ? syntaxErrorIn(plugin.entry) : undefined
    if (!fault) return plugin
    diagnostics.push({ ...fault, plugin: plugin.spec })
    return { ...plugin, status: "failed", reason: fault.message }
  })
  return { plugins: shown, diagnostics }
}

/** Parses the file, and runs none of it. */
function syntaxErrorIn(file: string): Diagnostic | undefined {
  let source: string
  try {
    source = readFileSync(file, "utf8")
  } catch (error) {
    return { ...thrownToDiagnostic(error), file }
  }
  const adapted = addon().adapt(file, source)
  return adapted.kind === "refused" ? adapted.diagnostic : undefined
}

function render(page: Page, { plugins, diagnostics }: Report): string {
  const statuses = [...new Set(plugins.map(({ status }) => status))]
  const tally = statuses.map((status) => `${plugins.filter((plugin) => plugin.status === status).length} ${status}`)
  const errors = diagnostics.filter(({ severity }) => severity === "error").length
  const summary =
    `${count(plugins.length, "plugin")}${tally.length > 0 ? `: ${tally.join(", ")}` : ""}. ` +
    `${count(errors, "error")}, ${count(diagnostics.length - errors, "warning")}.`
  return [
    ...plugins.map((plugin) => renderPlugin(page, plugin)),
    ...diagnostics.map((diagnostic) => page.diagnostic(diagnostic)),
    page.paint("bold", summary),
  ].join("\n\n")
}

function renderPlugin(page: Page, plugin: Plugin): string {
  const { spec, status, version, loadTime, origin, hooks, tools, reason, blocks } = plugin
  const time = loadTime !== undefined && page.paint("dim", `${Math.round(loadTime)} ms`)
  const heading = [page.paint("bold", page.path(spec)), version, page.status(status), time].filter(Boolean).join("  ")
  const facts = {
    from: origin && page.position(origin),
    hooks: hooks?.join(", "),
    tools: tools?.join(", "),
    reason: reason?.split("\n")[0],
    blocks: blocks?.join(", "),
  }
  return page.facts(heading, facts)
}
