// Joins one plugin's hooks to those of the host's other Claude Code plugins, and gives its subscribers.
import type { HostServices } from "../services.ts"
import type { Definition } from "./definition.ts"
import { HookGroup } from "./group.ts"
import { HookRunner } from "./runner.ts"
import { sessionHooks } from "./session-hooks.ts"
import { toolHooks } from "./tool-hooks.ts"

/** By the host's session service, which outlasts reloads. */
const groups = new WeakMap<object, HookGroup>()

export function subscribe(definition: Definition, services: HostServices): Record<string, unknown> {
  const group = groups.get(services.sessions) ?? new HookGroup(services)
  groups.set(services.sessions, group)
  const runner = new HookRunner(definition, services, group.sessions)
  group.add(runner)
  return { ...toolHooks(runner, group), ...sessionHooks(runner, group), dispose: () => group.remove(runner) }
}
