// Implements `why`, which shows the file that sets a config key, or the rule that decides a permission.
import type { Decision, Host, Rule } from "../../../index.js"
import { chooseAgent } from "../../integrations/mcp-server/agent.ts"
import { hostError } from "../../diagnostics/error.ts"
import { currentGeneration } from "../../host/open.ts"
import { FILE_TOOLS } from "../../formats/file-tools.ts"
import { FORECASTER, type Forecast, type Forecaster } from "../../hooks/instance.ts"
import { addon } from "../../native/addon.ts"
import { blocksTools } from "../../host/suspensions.ts"
import type { Context } from "../context.ts"
import { indent, type Page } from "../page.ts"

interface Verdict extends Decision {
  permission: string
  pattern: string
  agent?: string
  /** Set if a guard that failed to load, or that cannot run, refuses the call. */
  cause?: string
  /** The hooks that are known to match this call without being run. */
  hooks?: Forecast[]
}

/** The argument that a pattern stands for, by tool. A file tool's is `filePath`. */
const PATTERN_ARGUMENTS: Record<string, string> = {
  bash: "command",
  glob: "pattern",
  grep: "pattern",
  skill: "name",
  task: "subagent_type",
  webfetch: "url",
  websearch: "query",
}

const SOURCE_LABELS: Record<Rule["source"], string> = {
  default: "OpenCode's defaults",
  config: "the config",
  plugin: "a plugin's config hook",
  enforce: "the embedding agent",
  session: "the session",
  approval: 'an "always" reply',
}

export async function why(context: Context, name: string, pattern?: string): Promise<boolean> {
  const host = await context.open()
  if (pattern === undefined) return whyKey(context, host, name)
  const { policy, unedited, suspensions, instances } = currentGeneration(host)
  policy.loosenedSince(unedited).forEach(context.onDiagnostic)
  const suggestedName = FILE_TOOLS.includes(name) ? undefined : addon().meantPermission(name)
  if (suggestedName) {
    const message = `"${name}" is not a built-in permission, so this answer is for a tool of that name`
    context.onDiagnostic({
      severity: "warning",
      code: "permission-name",
      message,
      help: `Did you mean "${suggestedName}"?`,
    })
  }
  const agent = chooseAgent(host, context.flags.agent)
  const blocker = suspensions.find(blocksTools)
  const args = { [PATTERN_ARGUMENTS[name] ?? "filePath"]: pattern }
  const forecasters = instances.map(({ hooks }) => hooks.get(FORECASTER) as Forecaster | undefined)
  const hooks = forecasters.flatMap((forecaster) => forecaster?.forecast(name, args) ?? [])
  const cause = blocker?.error.diagnostic.message ?? hooks.find(({ refusal }) => refusal)?.refusal
  const decision: Decision = cause ? { action: "deny" } : decide(host, name, pattern, agent)
  const guards = { ...(cause && { cause }), ...(hooks.length > 0 && { hooks }) }
  context.print({ permission: name, pattern, agent, ...decision, ...guards }, renderVerdict)
  return true
}

/** A command is taken apart and a path resolved, as in a real call. */
function decide(host: Host, name: string, subject: string, agent?: string): Decision {
  if (name === "bash") return host.check(name, { command: subject }, { agent })
  if (FILE_TOOLS.includes(name)) return host.check(name, { filePath: subject }, { agent })
  return host.permission(name, subject, { agent })
}

function whyKey(context: Context, host: Host, key: string): boolean {
  const settings = host.explain(key)
  if (settings.length === 0) {
    throw hostError(
      "key-unset",
      `no file sets "${key}"`,
      'Keys are dotted, as in `why agent.plan`. For a permission add a pattern, as in `why bash "git push"`.',
    )
  }
  context.print({ settings }, (page, shown) =>
    shown.settings
      .map(
        (setting) =>
          `${page.paint("bold", setting.key)} = ${JSON.stringify(setting.value)}\n  from ${page.position(setting)}`,
      )
      .join("\n"),
  )
  return true
}

function renderVerdict(page: Page, verdict: Verdict): string {
  const hooks = (verdict.hooks ?? []).map((hook) => {
    const effect = hook.refusal ? "refuses this call" : "sees this call first, and may refuse it"
    return `  The ${hook.hook} hook at ${page.position(hook)} ${effect}.`
  })
  return [renderDecision(page, verdict), ...hooks].join("\n")
}

function renderDecision(page: Page, { permission, pattern, agent, action, rule, cause }: Verdict): string {
  const heading = `${page.status(action)}: ${permission} ${JSON.stringify(pattern)}, for the agent ${agent}`
  if (!rule) return `${heading}\n  ${cause ?? "No rule matches."}`
  const rows = [
    [
      page.paint("dim", "rule"),
      `${JSON.stringify(rule.permission)}: { ${JSON.stringify(rule.pattern)}: "${rule.action}" }`,
    ],
    [page.paint("dim", "from"), page.position(rule) || SOURCE_LABELS[rule.source]],
  ]
  return `${heading}\n${indent(page.table(rows))}`
}
