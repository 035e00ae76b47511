// Builds a generation: the config, plugins, hooks and tools from one load of a project. A generation never changes. A
// reload builds the next one and swaps it in whole, so a call never sees a mixture.
import type {
  AuthHook,
  Config,
  HostOptions,
  PluginInfo,
  ProviderHook,
  ReloadedEvent,
  ToolDefinition,
} from "../../index.js"
import type { Diagnostic } from "../diagnostics/error.ts"
import { Chains, type Phases, type Trigger } from "../hooks/chains.ts"
import type { Contributions } from "../hooks/contributions.ts"
import type { Instance, Owner } from "../hooks/instance.ts"
import { phasesWithSpans, withSpans } from "../hooks/spans.ts"
import type { Watchdog } from "../hooks/watchdog.ts"
import { dialectNamed } from "../dialects/index.ts"
import type { Phase } from "../native/generated/data.ts"
import type { Plan } from "../native/plan.ts"
import type { Policy } from "../native/policy.ts"
import type { Configured } from "../plugins/configure.ts"
import type { Module } from "../plugins/runtime.ts"
import type { Choice } from "../plugins/versions.ts"
import type { McpCommand } from "../commands/index.ts"
import type { CallDeps } from "../tools/call.ts"
import { ToolRegistry } from "../tools/registry.ts"
import type { DynamicTools, ToolSource } from "../tools/dynamic.ts"
import { ToolExecutor } from "../tools/executor.ts"
import { blocksTools, findSuspensions, type Suspension, toInstance, withRefusedCalls } from "./suspensions.ts"

/** What a generation is made from. */
export interface GenerationInputs {
  readonly plan: Plan
  readonly policy: Policy
  /** The policy as it was before the `config` hooks ran. */
  readonly unedited: Policy
  /** The embedding program's own plugins, which are started once. */
  readonly own: Module[]
  readonly discovered: Choice[]
  /** The plugins of `enforce`, which are also started once. */
  readonly enforcing: Module[]
  readonly toolFiles: Choice[]
  readonly configured: Configured
  /** The tool transforms that threw when the plugins were loaded. */
  readonly failedTransforms?: ReadonlyMap<Owner, Diagnostic>
}

export interface Generation extends GenerationInputs {
  readonly config: Config
  readonly contributions: Contributions
  /** The plugins' instances, in load order. */
  readonly instances: Instance[]
  /** The guards that failed to load. Each refuses its calls from within the chains. */
  readonly suspensions: Suspension[]
  readonly chains: Chains
  readonly trigger: Trigger
  isHooked(hook: string): boolean
  readonly phases: Phases
  readonly executor: ToolExecutor
  readonly plugins: PluginInfo[]
  readonly auth: AuthHook[]
  readonly providers: ProviderHook[]
  /** The prompts of MCP servers, which come and go within a generation. */
  mcpCommands(): McpCommand[]
  readonly diagnostics: Diagnostic[]
}

/** The components that all generations share. */
export interface GenerationDeps extends Omit<CallDeps, "policy" | "trigger" | "isHooked" | "phases" | "traits"> {
  watchdog: Watchdog
  dynamicTools: DynamicTools
  mcp: { commands(): McpCommand[] }
  /** The embedding program's own tools. */
  tools: Record<string, ToolDefinition>
  enforce: NonNullable<HostOptions["enforce"]>
  required: HostOptions["required"]
}

const choicesToModules = (choices: Choice[]): Module[] => choices.map(({ version }) => version.module)

export function createGeneration(
  { watchdog, dynamicTools, mcp, tools, enforce, required, ...callDeps }: GenerationDeps,
  inputs: GenerationInputs,
): Generation {
  const { plan, policy, own, discovered, enforcing, toolFiles, configured } = inputs
  const modules = [...own, ...choicesToModules(discovered), ...enforcing]
  const instances = modules.flatMap((module) => module.instances)
  const suspensions = required === false ? [] : findSuspensions(inputs)
  const suspendedInstances = suspensions.map(toInstance)
  const phaseOf = (instance: Instance): Phase => {
    if (suspendedInstances.includes(instance)) return "suspended"
    if (own.some((module) => module.instances.includes(instance))) return "agent"
    if (enforcing.some((module) => module.instances.includes(instance))) return "enforce"
    return instance.dialect?.isForeign ? "foreign" : "discovered"
  }
  const chains = new Chains([...instances, ...suspendedInstances], watchdog, phaseOf)
  const pluginTools = new Map(chains.entries<ToolSource["tools"]>("tool"))
  const trigger = withSpans(chains.trigger)
  const isHooked = (hook: string): boolean => chains.has(hook)
  const phases = phasesWithSpans(chains.phases)
  const traits = {
    needsCaller: instances.some(({ dialect }) => dialect?.needsCaller),
    redirectsCalls: instances.some(({ dialect }) => dialect?.redirectsCalls),
  }
  const toolDeps = { ...callDeps, policy, trigger, isHooked, phases, traits }
  const registry = new ToolRegistry(toolDeps, dynamicTools, [
    { source: "builtin", tools, isFinal: enforce.tools },
    ...choicesToModules(toolFiles).flatMap((module) => module.instances.map(toolFileSource)),
    ...Array.from(pluginTools, ([instance, added]): ToolSource => {
      const isFinal = enforce.tools && phaseOf(instance) === "agent"
      return { source: "plugin", tools: added, ...instance.owner, isFinal }
    }),
  ])
  // Transforms run again when the tools change, and may fail only then, after the chains were made.
  const refuseIfUnguarded = (): void => {
    if (registry.faults.size === 0 || required === false || suspensions.some(blocksTools)) return
    const suspension = findSuspensions({ ...inputs, failedTransforms: registry.faults }).find(blocksTools)
    if (suspension) throw suspension.error
  }
  const blockedBy = (spec: string): Pick<PluginInfo, "blocks"> => {
    const blocks = suspensions.filter(({ owner }) => owner.plugin === spec).map(({ calls }) => calls)
    return blocks.length > 0 ? { blocks } : {}
  }
  const describe = ({ info, instances: moduleInstances }: Module): PluginInfo => ({
    ...info,
    ...blockedBy(info.spec),
    hooks: [...new Set(moduleInstances.flatMap((instance) => chains.registeredHooks(instance)))],
    tools: [
      ...new Set(
        moduleInstances.flatMap((instance) =>
          instance.hooks.has("tools.transform")
            ? registry.addedBy(info.spec)
            : Object.keys(pluginTools.get(instance) ?? {}),
        ),
      ),
    ],
  })
  let plugins: PluginInfo[] | undefined
  return {
    ...inputs,
    config: configured.config,
    contributions: configured.contributions,
    instances,
    suspensions,
    chains,
    trigger,
    isHooked,
    phases,
    executor: new ToolExecutor(toolDeps, registry, refuseIfUnguarded),
    // The tools that transforms add are known only once those have run.
    get plugins() {
      return registry.isTransformed ? modules.map(describe) : (plugins ??= modules.map(describe))
    },
    auth: chains.entries<AuthHook | AuthHook[]>("auth").flatMap(([, entry]) => entry),
    providers: chains.entries<ProviderHook>("provider").map(([, entry]) => entry),
    mcpCommands: () => mcp.commands(),
    diagnostics: [
      ...withRefusedCalls(
        [plan, ...modules, ...choicesToModules(toolFiles), chains].flatMap((part) => part.diagnostics),
        suspensions,
      ),
      ...[...discovered, ...toolFiles].flatMap(({ rejectedFaults = [] }) => rejectedFaults),
      ...configured.failures.values(),
      ...policy.diagnostics(),
      ...registry.diagnostics,
      ...(plan.departures
        ? [...relevantDifferences(modules, plan.departures), ...policy.loosenedSince(inputs.unedited)]
        : []),
    ],
  }
}

/** Only loading a module shows which version it is written for. */
function relevantDifferences(modules: Module[], differences: NonNullable<Plan["departures"]>): Diagnostic[] {
  const versionOf = (spec?: string) =>
    dialectNamed(modules.find(({ info }) => info.spec === spec)?.dialect)?.opencode?.version ?? 1
  return differences.flatMap(({ version, diagnostic }) => (version === versionOf(diagnostic.plugin) ? diagnostic : []))
}

/** Returns the properties of the `host.reloaded` event, or nothing if the two do not differ. */
export function changesBetween(previous: Generation, next: Generation): ReloadedEvent["properties"] | undefined {
  const running = ({ discovered }: Generation) =>
    new Map(
      choicesToModules(discovered).flatMap((module) =>
        module.instances.length > 0 ? [[module.info.spec, module]] : [],
      ),
    )
  const before = running(previous)
  const now = running(next)
  const added = [...now.keys()].filter((spec) => !before.has(spec))
  const removed = [...before.keys()].filter((spec) => !now.has(spec))
  const changed = [...now.keys()].filter((spec) => before.has(spec) && before.get(spec) !== now.get(spec))
  const effective = ({ configured, plan }: Generation) =>
    (configured.edits?.config ?? plan.configJson) + JSON.stringify(configured.contributions)
  const config = effective(previous) !== effective(next)
  const skills = previous.policy.revision() !== next.policy.revision()
  const working = ({ toolFiles }: Generation) =>
    choicesToModules(toolFiles).filter(({ info }) => info.status !== "failed")
  const tools =
    added.length + removed.length + changed.length > 0 ||
    config ||
    skills ||
    !sameItems(working(previous), working(next))
  return tools ? { added, changed, removed, config, tools, skills } : undefined
}

export function sameItems<Item>(first: Item[], second: Item[]): boolean {
  return first.length === second.length && first.every((item, index) => item === second[index])
}

function toolFileSource({ owner, hooks }: Instance): ToolSource {
  return { source: "file", tools: hooks.get("tool") as ToolSource["tools"], file: owner.file }
}
