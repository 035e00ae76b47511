// Chooses which version of each module to use after a load. A half-saved file must not take a guard or a tool away.
import type { Diagnostic } from "../diagnostics/error.ts"
import type { Plugin as Planned } from "../native/generated/data.ts"
import type { Plan } from "../native/plan.ts"
import type { Module, PluginRuntime } from "./runtime.ts"

export interface Version {
  readonly module: Module
  /** The same for as long as loading the module again would change nothing. */
  readonly revision: string
  /** Identifies a package, whatever its version. */
  readonly identity?: string
}

/** A version, as one load chose it. */
export interface Choice {
  readonly version: Version
  /** The working version that this version would replace. */
  readonly replaces?: Version
  /** The faults of a newer edit that was rejected in favour of this version. */
  readonly rejectedFaults?: Diagnostic[]
}

/** Falls back to the working version after a broken edit. If there is none, the edit is kept. */
export function keepWorking(choice: Choice, faults: Diagnostic[]): Choice {
  if (!choice.replaces) return choice
  const rejectedFaults = faults.map((fault) => ({
    ...fault,
    help: `${fault.help} Until then the working version stays.`,
  }))
  return { version: choice.replaces, rejectedFaults }
}

/** Starts the imports, and gives the function that runs the factories, in the plan's order until `stop` fires. */
export function preparePlugins(
  plan: Plan,
  previous: Version[],
  startImport: (planned: Planned) => () => Promise<Module>,
): (stop: AbortSignal) => Promise<Choice[]> {
  const previousBySpec = bySpec(previous)
  const loaders = plan.plugins.map((planned) => {
    const { spec, status, identity, options } = planned
    const isOtherVersion = (other: Version) => identity && identity === other.identity
    const oldVersion = previousBySpec.get(spec) ?? (status === "failed" ? previous.find(isOtherVersion) : undefined)
    const revision = JSON.stringify([status, planned.revision, options])
    return prepare({ revision, identity }, oldVersion, () => startImport(planned))
  })
  return async (stop) => {
    const choices: Choice[] = []
    for (const load of loaders) {
      stop.throwIfAborted()
      choices.push(await load())
    }
    return choices
  }
}

export function chooseToolFiles(runtime: PluginRuntime, plan: Plan, previous: Version[]): Promise<Choice[]> {
  const previousBySpec = bySpec(previous)
  const loaders = plan.toolFiles.map((file) =>
    prepare(
      { revision: file.name + plan.revisions[file.entry] },
      previousBySpec.get(file.entry),
      () => () => runtime.loadToolFile(file),
    ),
  )
  return Promise.all(loaders.map((load) => load()))
}

function prepare(
  planned: Omit<Version, "module">,
  oldVersion: Version | undefined,
  startImport: () => () => Promise<Module>,
): () => Promise<Choice> {
  if (oldVersion?.revision === planned.revision && !hasFailed(oldVersion.module))
    return async () => ({ version: oldVersion })
  const load = startImport()
  return async () => {
    const module = await load()
    const workingInstances = oldVersion?.module.instances.length ?? 0
    const choice = { version: { ...planned, module }, replaces: workingInstances > 0 ? oldVersion : undefined }
    return module.faults && module.instances.length < workingInstances ? keepWorking(choice, module.faults) : choice
  }
}

/** Whether all or part of the module failed. The cause may lie outside its code, so each reload tries it again. */
function hasFailed({ info, faults = [] }: Module): boolean {
  return info.status === "failed" || faults.some(({ code }) => code === "plugin-failed" || code === "timeout")
}

function bySpec(versions: Version[]): Map<string, Version> {
  return new Map(versions.map((version) => [version.module.info.spec, version]))
}
