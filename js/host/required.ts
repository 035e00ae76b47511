// Checks that the plugins named by the `required` option have loaded.
import type { HostOptions } from "../../index.js"
import { type Diagnostic, HostError } from "../diagnostics/error.ts"
import { brokenHooks } from "../hooks/guard-hooks.ts"
import { isLeftToOpenCode, type Module } from "../plugins/runtime.ts"
import type { Generation } from "./generation.ts"

const HELP = "Correct or install the plugin. The host does not run without it."

/** Throws for the first required plugin that is absent or has a fault. */
export function checkRequired(required: HostOptions["required"], disabled: string[], generation: Generation): void {
  const { plan, own, enforcing, discovered, toolFiles, configured } = generation
  const found = [...discovered, ...toolFiles].map(({ version }) => version.module)
  const modulesNamed = (name: string): Module[] => {
    const specs = plan.native.named(name)
    return [...own, ...enforcing, ...found].filter(({ info }) => info.spec === name || specs.includes(info.spec))
  }
  const check = (name: string, module: Module): void => {
    // The bridge asks OpenCode whether this plugin loaded.
    if (isLeftToOpenCode(module)) return
    const broken = module.instances.flatMap((instance) => {
      const isItsFault = ({ code, plugin }: { code: string; plugin?: string }) =>
        code === "hook-invalid" && plugin === instance.owner.plugin
      const failed = configured.failures.get(instance) ?? generation.executor.registry.faults.get(instance.owner)
      return (
        failed ?? [
          ...generation.chains.diagnostics.filter(isItsFault),
          ...brokenHooks(instance).map(({ fault }) => fault),
        ]
      )
    })
    const [fault] = [...(module.faults ?? []), ...broken]
    if (fault || module.info.status !== "loaded") throw requiredError(name, fault?.message ?? module.info.reason, fault)
  }

  for (const module of enforcing) check(module.info.spec, module)
  if (required === true) {
    // Disabled plugins, the bridge, and helper files that are not plugins do not count as missing.
    const disabledModules = disabled.flatMap(modulesNamed)
    const isHelper = ({ faults, info }: Module) => faults?.[0]?.code === "plugin-empty" || info.skipCause === "bridge"
    const plugins = [...own, ...discovered.map(({ version }) => version.module)]
    for (const module of plugins)
      if (!disabledModules.includes(module) && !isHelper(module)) check(module.info.spec, module)
    return
  }
  for (const name of required || []) {
    const modules = modulesNamed(name)
    if (modules.length === 0) throw requiredError(name, "no config lists it, and no trusted folder holds it")
    for (const module of modules) check(name, module)
  }
}

/** For the bridge and `doctor`, which go on without a required plugin. */
export function missingRequired(
  requirements: HostOptions["required"][],
  disabled: string[],
  generation: Generation,
): Diagnostic[] {
  return requirements.flatMap((required) => {
    try {
      checkRequired(required, disabled, generation)
      return []
    } catch (error) {
      if (error instanceof HostError) return [error.diagnostic]
      throw error
    }
  })
}

function requiredError(name: string, cause?: string, fault?: object): HostError {
  const message = `the required plugin "${name}" is not in force: ${cause}`
  return new HostError({ plugin: name, ...fault, severity: "error", code: "plugin-required", message, help: HELP })
}
