// Implements the option `version`, which chooses the implementation to test in a plugin that is written for several
// versions of OpenCode.
import type { Host } from "../../index.js"
import type { OpenCodeFacts } from "../dialects/dialect.ts"
import { opencodeVersions } from "../dialects/index.ts"
import { currentGeneration } from "../host/open.ts"

/**
 * The default is the oldest version, because a plugin in its `plugin` list runs whichever version it is written for.
 */
export function opencodeOf(version: number | undefined): OpenCodeFacts {
  const all = opencodeVersions()
  const found = version === undefined ? all[0] : all.find((each) => each.version === version)
  if (!found) throw new TypeError(`\`version\` must be ${all.map((each) => each.version).join(" or ")}`)
  return found
}

/** A test must not pass by running the implementation for another version. */
export function requireVersion(host: Host, version: number | undefined): void {
  const wanted = opencodeOf(version)
  if (version !== undefined && !runningVersions(host).includes(wanted))
    throw new TypeError(`The plugin is not written for OpenCode ${version}.`)
}

/** The versions whose implementations the host has loaded. */
export function runningVersions(host: Host): OpenCodeFacts[] {
  const dialects = currentGeneration(host).instances.map(({ dialect }) => dialect)
  return opencodeVersions().filter((each) =>
    dialects.some((dialect) => dialect && Reflect.get(dialect, "opencode") === each),
  )
}
