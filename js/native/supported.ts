// Refuses a runtime that the host cannot run on. The build has this evaluated before any use of a built-in module.
import { engines, name } from "../../package.json"
import { hostError } from "../diagnostics/error.ts"

const { bun, deno, node } = process.versions

/** Whether the running Bun, or else Node, is at least this release. */
export function runsOnAtLeast(major: number, minor: number, patch = 0): boolean {
  const [ownMajor, ownMinor, ownPatch] = (bun ?? node).split(".").map((part) => parseInt(part))
  return (ownMajor! - major || ownMinor! - minor || ownPatch! - patch) >= 0
}

/**
 * Whether Node has a feature that was added in these releases, one for each major version. All later major versions
 * have it.
 */
export function nodeHasReached(...releases: [major: number, minor: number, patch?: number][]): boolean {
  return releases.some(
    (release, index) =>
      runsOnAtLeast(...release) && (index === releases.length - 1 || !runsOnAtLeast(release[0] + 1, 0)),
  )
}

// Before these releases, a `require` of an ES module warns, and ends the process if the module throws.
const isSupported = bun ? runsOnAtLeast(1, 4) : nodeHasReached([20, 19], [22, 13], [23, 5])

if (deno || !isSupported) {
  let runtime = `Node ${node}`
  if (deno) runtime = `Deno ${deno}`
  else if (bun) runtime = `Bun ${bun}`
  const help = `Use Node ${engines.node}, or Bun ${engines.bun}.`
  throw hostError("runtime-unsupported", `${name} does not run on ${runtime}`, help)
}
