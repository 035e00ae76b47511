// Fails closed: finds the plugins that may have been guards and are not in force, and says which calls to refuse.
import type { GuardedCalls } from "../../index.js"
import type { Diagnostic, HostError } from "../diagnostics/error.ts"
import type { Instance, Owner } from "../hooks/instance.ts"
import { suspendedError, suspendedInstance } from "../hooks/suspension.ts"
import { addon } from "../native/addon.ts"
import type { Plan } from "../native/plan.ts"
import { type Configured, filesThatSetRules, spoiledRules } from "../plugins/configure.ts"
import { ALL_CALLS, brokenHooks, callsGuardedBy, EDITS_TOOLS, GUARD_HOOKS, SETS_RULES } from "../hooks/guard-hooks.ts"
import type { Module } from "../plugins/runtime.ts"
import type { Choice } from "../plugins/versions.ts"

export interface Suspension {
  readonly owner: Owner
  readonly calls: GuardedCalls
  readonly error: HostError
  /** The problem that keeps the plugin from guarding these calls. */
  readonly cause: Partial<Diagnostic>
}

interface Loaded {
  readonly plan: Plan
  readonly own: Module[]
  readonly discovered: Choice[]
  readonly configured: Configured
  readonly failedTransforms?: ReadonlyMap<Owner, Diagnostic>
}

/** One reason why some calls are not guarded as the plugin's author intended. */
interface Gap {
  calls: GuardedCalls[]
  cause: Partial<Diagnostic>
}

const HOW_TO_CONTINUE = "To go on without it, name it in `disable`, or set `required` to false."

const FACTORY_ADVICE = "Every function that a plugin's file exports is called as a plugin, so do not export helpers."

export function blocksTools({ calls }: Suspension): boolean {
  return calls === "tool calls"
}

export function findSuspensions({ plan, own, discovered, configured, failedTransforms }: Loaded): Suspension[] {
  const ownPlugins = own.map((module) => ({ module, rejectedFaults: undefined }))
  const discoveredPlugins = discovered.map(({ version, rejectedFaults }) => ({
    module: version.module,
    rejectedFaults,
  }))
  return [...ownPlugins, ...discoveredPlugins].flatMap(({ module, rejectedFaults }) => {
    const gaps = [
      ...loadGaps(plan, module),
      ...module.instances.flatMap((instance) => hookGaps(plan, module, instance, configured)),
      ...module.instances.flatMap(({ owner }) => transformGaps(plan, module, failedTransforms?.get(owner))),
      ...(rejectedFaults ? editGaps(plan, module, rejectedFaults, configured) : []),
    ]
    return suspend(plan, module, gaps)
  })
}

/** For a plugin that failed where this host could not see it: in OpenCode itself, beside the bridge. */
export function suspendFailed(plan: Plan, module: Module, message: string, isRequired: boolean): Suspension[] {
  const calls = callsAtRisk(knownHooks(plan, module))
  return suspend(plan, module, [{ calls: isRequired ? ["tool calls", ...calls] : calls, cause: { message } }])
}

/** Adds to the help of each problem the calls that are refused because of it. */
export function withRefusedCalls(diagnostics: Diagnostic[], suspensions: Suspension[]): Diagnostic[] {
  return diagnostics.map((diagnostic) => {
    const calls = suspensions.filter(({ cause }) => cause.message === diagnostic.message).map((each) => each.calls)
    if (calls.length === 0) return diagnostic
    const refused = `Until then, ${[...new Set(calls)].join(" and ")} are refused.`
    return { ...diagnostic, help: `${diagnostic.help ?? "Correct the plugin."} ${refused}` }
  })
}

export function toInstance({ owner, calls, error }: Suspension): Instance {
  // Every call passes version 1's hooks, so those are enough.
  const hooks = addon()
    .hookNames()
    .filter((hook) => GUARD_HOOKS[calls].includes(hook))
  return suspendedInstance(owner, hooks, error)
}

/** Records the hooks of each healthy plugin. If it later fails to load, they show which calls it guarded. */
export function rememberGoodLoads({ plan, discovered, configured }: Loaded): void {
  const ruleSetters = filesThatSetRules(configured)
  const isHealthy = (instance: Instance) => !configured.failures.has(instance) && brokenHooks(instance).length === 0
  // A plugin that has no module declares its hooks, so it needs no record.
  const declared = new Set(plan.plugins.flatMap((planned) => (planned.declared ? planned.spec : [])))
  for (const { version } of discovered) {
    const { info, instances, faults } = version.module
    if (declared.has(info.spec)) continue
    if (instances.length > 0 && !faults && instances.every(isHealthy))
      plan.native.rememberHooks(info.spec, runningHooks(version.module, ruleSetters))
  }
}

function suspend(plan: Plan, { info }: Module, gaps: Gap[]): Suspension[] {
  return ALL_CALLS.flatMap((calls) => {
    const cause = gaps.find((gap) => gap.calls.includes(calls))?.cause
    if (!cause) return []
    const name = plan.plugins.find(({ spec }) => spec === info.spec)?.name ?? info.spec
    const owner = { plugin: info.spec, name, file: info.entry }
    // The model reads a refusal, so it gets no value from `{env:}` or `{file:}`, and no line of the source.
    const reason = plan.native.mask(String(cause.message).toWellFormed())
    const message = `${calls} are refused, because the plugin ${name} may be a guard and is not in force: ${reason}`
    const advice = cause.stage === "factory" ? ` ${FACTORY_ADVICE}` : ""
    const help = `${cause.help ?? "Correct the plugin."}${advice} ${HOW_TO_CONTINUE}`
    const { excerpt: _excerpt, ...details } = cause
    return [{ owner, calls, cause, error: suspendedError(owner, message, { ...details, help }) }]
  })
}

function loadGaps(plan: Plan, module: Module): Gap[] {
  const { spec, status, reason } = module.info
  if (status === "loaded" && !module.faults) return []
  const cause = module.faults?.[0] ?? module.diagnostics[0] ?? plan.diagnostics.find(({ plugin }) => plugin === spec)
  // A plugin that is skipped without a warning was left out on purpose.
  if (status === "skipped" && !cause) return []
  const isHelper = plan.plugins.some((planned) => planned.spec === spec && planned.helper)
  const hasFailed = status === "failed" || cause?.severity === "error"
  if (isHelper && !hasFailed) return []
  const hooks = knownHooks(plan, module)
  // Having no known hooks blocks every call only if the plugin failed, since a helper file has none either.
  const calls = hasFailed && !isHelper ? callsAtRisk(hooks) : callsGuardedBy(hooks)
  return [{ calls, cause: cause ?? { message: reason } }]
}

/** The plugin runs, but one of its hooks does not. */
function hookGaps(plan: Plan, module: Module, instance: Instance, { failures }: Configured): Gap[] {
  const failure = failures.get(instance)
  const broken = [...brokenHooks(instance), ...(failure ? [{ hook: "config", fault: failure }] : [])]
  return broken.map(({ hook, fault }) => {
    if (hook !== "config") return { calls: callsGuardedBy([hook]), cause: fault }
    const hooks = knownHooks(plan, module)
    const maySetRules = spoiledRules(fault) || hooks.includes(SETS_RULES) || !hooks.includes("config")
    return { calls: maySetRules ? ["tool calls"] : [], cause: fault }
  })
}

/** A tool transform that failed may have been there to take a tool away. */
function transformGaps(plan: Plan, module: Module, cause: Diagnostic | undefined): Gap[] {
  return cause && knownHooks(plan, module).includes(EDITS_TOOLS) ? [{ calls: ["tool calls"], cause }] : []
}

/** The working version stays after a broken edit, but it cannot stand in for a guard that the edit adds. */
function editGaps(plan: Plan, working: Module, [cause]: Diagnostic[], configured: Configured): Gap[] {
  const running = runningHooks(working, filesThatSetRules(configured))
  const covered = callsGuardedBy(running.includes("tools.transform") ? [...running, EDITS_TOOLS] : running)
  const calls = callsGuardedBy(knownHooks(plan, working)).filter((each) => !covered.includes(each))
  return [{ calls, cause: cause ?? { message: "its last edit does not load" } }]
}

export function callsAtRisk(hooks: string[]): GuardedCalls[] {
  return hooks.length === 0 ? ALL_CALLS : callsGuardedBy(hooks)
}

function runningHooks({ info, instances }: Module, ruleSetters: Set<string>): string[] {
  const names = instances.flatMap(({ hooks }) => [...hooks.keys()])
  return ruleSetters.has(info.entry ?? info.spec) ? [...names, SETS_RULES] : names
}

/** Several generations are made from one plan, and a plugin may be a large bundle. */
const scanned = new WeakMap<Plan, Map<Module, string[]>>()

function knownHooks(plan: Plan, module: Module): string[] {
  const byModule = scanned.get(plan) ?? new Map<Module, string[]>()
  scanned.set(plan, byModule)
  const hooks =
    byModule.get(module) ??
    (module.source === undefined ? plan.native.knownHooks(module.info.spec) : addon().hooksInSource(module.source))
  byModule.set(module, hooks)
  return hooks
}
