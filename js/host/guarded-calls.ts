// Finds which calls a project's plugins and rules may guard. It only reads files, for use when a host did not start.
import { readFileSync, statSync } from "node:fs"
import type * as api from "../../index.js"
import type { Diagnostic } from "../diagnostics/error.ts"
import { dialectOptions } from "../dialects/index.ts"
import { ALL_CALLS, callsGuardedBy } from "../hooks/guard-hooks.ts"
import type { Plugin as Planned } from "../native/generated/data.ts"
import { makePlan, placeToEnvironment, type Plan } from "../native/plan.ts"
import { checkOptions } from "./options.ts"
import { callsAtRisk } from "./suspensions.ts"

const RULE_KEYS = /^(permissions?|tools|agents?|mode|experimental)$/

/** The key `plugin` or `plugins`, unless its list is empty. The file may not parse, so only its text is evidence. */
const LISTS_PLUGINS = /\bplugins?\b(?!["']?\s*:\s*\[\s*\])/i

export const findGuardedCalls: typeof api.findGuardedCalls = async (options = {}) => {
  checkOptions(options)
  const { disable, required } = options
  const environment = { ...placeToEnvironment(options), dialects: dialectOptions(options) }
  const plan = await makePlan({ environment, disable, install: "inspect", skipUnusableConfig: true })
  // A required plugin that no usable file lists could be any kind of guard.
  if (Array.isArray(required) && required.some((name) => plan.native.named(name).length === 0)) return [...ALL_CALLS]
  const guarded = new Set([
    ...plan.plugins.flatMap((plugin) => guardedByPlugin(plan, plugin)),
    ...plan.unusableConfig.flatMap(guardedByUnusableFile),
  ])
  const hasRules = Object.entries(plan.config).some(
    ([key, value]) => RULE_KEYS.test(key) && Object.keys(value ?? {}).length > 0,
  )
  if (hasRules) guarded.add("tool calls")
  return ALL_CALLS.filter((calls) => guarded.has(calls))
}

/** Any plugin counts for tool calls, since its `config` hook may set rules in ways that its code does not show. */
function guardedByPlugin(plan: Plan, { spec, status, helper, declared }: Planned): api.GuardedCalls[] {
  const isLeftOutOnPurpose = status === "skipped" && !plan.diagnostics.some(({ plugin }) => plugin === spec)
  if (isLeftOutOnPurpose) return []
  const hooks = plan.native.knownHooks(spec)
  const mayHaveNoHooks = helper || (declared !== undefined && status !== "failed")
  return ["tool calls", ...(mayHaveNoHooks ? callsGuardedBy(hooks) : callsAtRisk(hooks))]
}

function guardedByUnusableFile({ file }: Diagnostic): api.GuardedCalls[] {
  try {
    // Reading a pipe or a device may never end.
    if (!statSync(file!).isFile()) return ALL_CALLS
    // Without its zero bytes, a UTF-16 file shows its keys too.
    const text = readFileSync(file!, "latin1").replaceAll("\0", "")
    return LISTS_PLUGINS.test(text) ? ALL_CALLS : ["tool calls"]
  } catch {
    // A file that cannot be read may list anything.
    return ALL_CALLS
  }
}
