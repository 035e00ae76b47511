// Defines the interface of a plugin runtime, which imports modules and starts them. A failure affects only one module.
import { basename } from "node:path"
import type { PluginInfo } from "../../index.js"
import type { Diagnostic } from "../diagnostics/error.ts"
import type { Instance, Owner } from "../hooks/instance.ts"
import type { Plugin as Planned, ToolFile } from "../native/generated/data.ts"
import type { Plan } from "../native/plan.ts"
import type { HostServices } from "../dialects/services.ts"
import type { Context } from "../dialects/context.ts"

/** What became of one plugin or tool file. */
export interface Module {
  readonly info: Omit<PluginInfo, "hooks" | "tools">
  /** A tool file's tools are the `tool` hook of its one instance. */
  readonly instances: Instance[]
  readonly diagnostics: Diagnostic[]
  /** The name of the dialect that claimed the module. */
  readonly dialect?: string
  /** Present if all or part of the module failed or registered nothing. The diagnostics say why. */
  readonly faults?: Diagnostic[]
  /** The source text of a plugin that was passed as a value, and therefore has no file. */
  readonly source?: string
}

export type ModuleInfo = Omit<Module["info"], "status">

export type ContextFor = (plugin: string) => Context

export type ServicesFor = (plugin: string) => HostServices

/** The parts of a plan that are needed to import its code. */
export type Sources = Pick<Plan, "revisions" | "approved" | "layout" | "departures">

export interface PluginRuntime {
  /** Makes the next import of each changed file evaluate it again. */
  refresh(plan: Plan): void
  /** After a failed reload, allows only the code that this earlier plan had approved. */
  restore(plan: Plan): void
  close(): void | Promise<void>
  /**
   * May start the import at once, and gives the function that runs the factories: imports overlap, factories do not.
   */
  preparePlugin(planned: Planned, contextFor: ContextFor): () => Promise<Module>
  loadToolFile(file: ToolFile): Promise<Module>
}

export function toOwner(module: Planned | ToolFile): Required<Owner> {
  const file = module.entry!
  if ("spec" in module) return { plugin: module.spec, name: module.name, file }
  return { plugin: file, name: `the tool file ${basename(file)}`, file }
}

export function pluginToInfo({ spec, origin, reason, skipCause, entry, version }: Planned): ModuleInfo {
  return {
    spec,
    origin,
    ...(reason && { reason }),
    ...(skipCause && { skipCause }),
    ...(entry && { entry }),
    ...(version && { version }),
  }
}

/** Describes a plugin that is not ready, and so is not imported. */
export function unloadedModule(planned: Planned): Module {
  if (planned.status !== "skipped") return failedModule(pluginToInfo(planned), [])
  return { info: { ...pluginToInfo(planned), status: "skipped" }, instances: [], diagnostics: [] }
}

/** Whether the bridge skipped the module because OpenCode itself runs it. */
export function isLeftToOpenCode({ info }: Module): boolean {
  return info.status === "skipped" && info.id !== undefined
}

export function failedModule(info: ModuleInfo, faults: Diagnostic[]): Module {
  const reason = faults[0]?.message ?? info.reason
  return { info: { ...info, status: "failed", reason }, instances: [], diagnostics: faults, faults }
}
