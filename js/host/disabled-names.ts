// Finds the names in the `disable` option that are misspelt, and so leave a plugin running.
import { parse } from "node:path"
import type { Diagnostic } from "../diagnostics/error.ts"
import { addon } from "../native/addon.ts"
import { makePlan, type Plan, type PlanRequest } from "../native/plan.ts"

/** A name that resembles nothing is no mistake, because one list may serve many projects. */
export async function findMisspeltNames(plan: Plan, request: PlanRequest): Promise<Diagnostic[]> {
  const doubtful = unmatchedIn(plan, request.disable ?? [])
  if (doubtful.length === 0) return []
  // A plan forgets a disabled tool file, and the name in a disabled package's manifest.
  const whole = await makePlan({ ...request, disable: [], install: "inspect" })
  const known = [...whole.plugins, ...whole.toolFiles]
    .flatMap(({ name }) => [name, parse(name).name])
    .filter((name) => whole.native.named(name).length > 0)
  return unmatchedIn(whole, doubtful).flatMap((name): Diagnostic[] => {
    const meant = addon().closestName(name.toWellFormed(), known)
    if (!meant) return []
    const message = `"${name}" cannot be disabled, because no plugin or tool file has that name`
    return [{ severity: "warning", code: "option-invalid", message, help: `Did you mean "${meant}"?` }]
  })
}

function unmatchedIn({ native }: Plan, names: string[]): string[] {
  return names.filter((name) => native.named(name).length === 0)
}
