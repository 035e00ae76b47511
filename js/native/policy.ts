// Asks the Rust core for the policy: the skills, agents, rules and output limits after the `config` hooks have run.
import { addon } from "./addon.ts"
import type { Policy } from "./generated/binding.ts"
import type { Edits } from "./generated/data.ts"
import { job } from "./job.ts"
import type { Plan } from "./plan.ts"

export type { Policy }

/** A skill whose file has broken since `previous` keeps its working version. */
export function loadPolicy(plan: Plan, edits?: Edits, previous?: Policy): Promise<Policy> {
  return job((report) => addon().loadPolicy(plan.native, edits, previous, report))
}
