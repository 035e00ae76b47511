// Loads a generation from a plan: the plugins, then the tool files, then the `config` hooks and the resulting policy.
import type { Diagnostic } from "../diagnostics/error.ts"
import { noContributions } from "../hooks/contributions.ts"
import { loadPolicy } from "../native/policy.ts"
import { type Configured, runConfigHooks } from "../plugins/configure.ts"
import { brokenHooks } from "../hooks/guard-hooks.ts"
import type { InProcessRuntime } from "../plugins/in-process.ts"
import type { ContextFor, Module, PluginRuntime, ServicesFor } from "../plugins/runtime.ts"
import { type Choice, chooseToolFiles, keepWorking, preparePlugins, type Version } from "../plugins/versions.ts"
import {
  createGeneration,
  type Generation,
  type GenerationDeps,
  type GenerationInputs,
  sameItems,
} from "./generation.ts"
import { checkRequired } from "./required.ts"
import { rememberGoodLoads } from "./suspensions.ts"

export interface LoadDeps extends GenerationDeps {
  /** Where the embedding program's own plugins run, and where the discovered ones do. */
  inProcess: InProcessRuntime
  runtime: PluginRuntime
  plugins: unknown[]
  disable: string[]
}

export interface Load {
  /** The generation being replaced. Its modules are kept if they are unchanged, or if their new version is broken. */
  previous?: Generation
  contextFor: ContextFor
  servicesFor: ServicesFor
  /** Publishes a partly loaded generation, so that plugins' clients can answer from it. */
  publish(draft: Generation): void
  stop: AbortSignal
}

/** The files' config and policy, with no plugins yet. It can answer their factories' questions. */
export function emptyGeneration(
  deps: GenerationDeps,
  { plan, policy }: Pick<GenerationInputs, "plan" | "policy">,
): Generation {
  const configured = { config: plan.config, contributions: noContributions(), failures: new Map() }
  return createGeneration(deps, {
    plan,
    policy,
    unedited: policy,
    own: [],
    discovered: [],
    enforcing: [],
    toolFiles: [],
    configured,
  })
}

export async function loadGeneration(deps: LoadDeps, start: Generation, load: Load): Promise<Generation> {
  const { previous, contextFor, stop } = load
  const { plan } = start
  const versions = (choices: Choice[] = []): Version[] => choices.map(({ version }) => version)
  deps.runtime.refresh(plan)
  const finishPlugins = preparePlugins(plan, versions(previous?.discovered), (planned) =>
    planned.declared && planned.status === "ready"
      ? () => deps.inProcess.startDeclared(planned, contextFor, load.servicesFor)
      : deps.runtime.preparePlugin(planned, contextFor),
  )
  const own = previous?.own ?? (await startAgentPlugins(deps.inProcess, deps.plugins, "plugins", contextFor))
  const discovered = await finishPlugins(stop)
  const enforcing =
    previous?.enforcing ??
    (await startAgentPlugins(deps.inProcess, deps.enforce.plugins, "enforce.plugins", contextFor))
  const toolFiles = await chooseToolFiles(deps.runtime, plan, versions(previous?.toolFiles))
  stop.throwIfAborted()
  return complete(deps, await configure(deps, { ...start, own, discovered, enforcing, toolFiles }, load), previous)
}

/** The same plugins and files, with the `config` hooks run again. */
export async function reconfigure(deps: LoadDeps, previous: Generation): Promise<Generation> {
  const { configJson } = previous.plan
  const configured = await runConfigHooks(previous.chains.subscribers("config"), JSON.parse(configJson), configJson)
  return complete(deps, { ...previous, configured }, previous)
}

async function complete(deps: LoadDeps, inputs: GenerationInputs, previous?: Generation): Promise<Generation> {
  const { plan, unedited, configured } = inputs
  const policy = configured.edits ? await loadPolicy(plan, configured.edits, previous?.policy) : unedited
  const generation = createGeneration(deps, { ...inputs, policy, failedTransforms: undefined })
  const { registry } = generation.executor
  // A failure can be ignored here, because the first tool call raises it again.
  if (registry.isTransformed) await registry.transformed().catch(() => {})
  checkRequired(deps.required, deps.disable, generation)
  rememberGoodLoads(generation)
  if (registry.faults.size === 0) return generation
  // Only running the transforms shows that one fails, and the chains have to know.
  const guarded = createGeneration(deps, { ...inputs, policy, failedTransforms: registry.faults })
  return guarded.suspensions.length > generation.suspensions.length ? guarded : generation
}

async function startAgentPlugins(
  inProcess: InProcessRuntime,
  plugins: unknown[] | undefined,
  option: string,
  contextFor: ContextFor,
): Promise<Module[]> {
  const modules: Module[] = []
  for (const plugin of plugins ?? [])
    modules.push(await inProcess.start(plugin, `${option}[${modules.length}]`, contextFor))
  return modules
}

/** The hooks work on config that is fresh from the files, so their changes never pile up. */
async function configure(deps: LoadDeps, inputs: GenerationInputs, load: Load): Promise<GenerationInputs> {
  const { previous } = load
  const { configJson } = inputs.plan
  const draft = createGeneration(deps, {
    ...inputs,
    configured: { config: JSON.parse(configJson), contributions: noContributions(), failures: new Map() },
  })
  const isUnchanged = previous?.plan.configJson === configJson && sameItems(previous.instances, draft.instances)
  // A hook that failed runs again, since the cause may have gone.
  if (isUnchanged && previous.configured.failures.size === 0) return { ...inputs, configured: previous.configured }
  load.publish(draft)
  const configured = await runConfigHooks(draft.chains.subscribers("config"), draft.config, configJson)
  // A `config` hook may set rules, so an edit that breaks one is a broken edit. So is one that misspells a guard hook.
  const discovered = inputs.discovered.map((choice) => {
    const faults = failuresOf(choice.version, configured)
    const isNew = faults.length > 0 && failuresOf(choice.replaces, previous?.configured).length === 0
    return isNew ? keepWorking(choice, faults) : choice
  })
  if (sameItems(discovered, inputs.discovered)) return { ...inputs, configured }
  return configure(deps, { ...inputs, discovered }, load)
}

function failuresOf(version: Version | undefined, configured: Configured | undefined): Diagnostic[] {
  return (version?.module.instances ?? []).flatMap(
    (instance) => configured?.failures.get(instance) ?? brokenHooks(instance).map(({ fault }) => fault),
  )
}
