// Finds a plugin's `Inspection`, through which the testing kit and `check` use the dialect's own hook names.
import type { Instance } from "../hooks/instance.ts"
import { INSPECTION, type Inspection } from "./dialect.ts"

/** Returns nothing for a version 1 plugin, whose names are the host's, and for a host without the option `audit`. */
export function inspectionOf(instances: Iterable<Instance>): Inspection | undefined {
  for (const { hooks } of instances) if (hooks.has(INSPECTION)) return hooks.get(INSPECTION) as Inspection
  return undefined
}
