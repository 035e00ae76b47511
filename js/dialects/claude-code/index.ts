// Starts one of Claude Code's plugins or settings files, and gives its subscribers under the host's hook names.
import type { HostServices } from "../services.ts"
import { configHook } from "./contributions.ts"
import type { Definition } from "./definition.ts"
import { findMistakes } from "./mistakes.ts"

export async function start(definition: Definition, services: HostServices): Promise<Map<string, unknown>> {
  for (const mistake of findMistakes(definition, services)) services.report({ ...mistake, plugin: services.plugin })
  const hooks = definition.hooks?.length ? (await import("./plugin.ts")).subscribe(definition, services) : {}
  return new Map(Object.entries({ config: configHook(definition, services), ...hooks }).filter(([, hook]) => hook))
}
