// The bridge: this package as an OpenCode 2 plugin. It runs the version 1 plugins and tool files that OpenCode 2 refuses.
import type * as api from "../../../types/server.js"
import { SERVICE } from "../../diagnostics/journal.ts"
import { makePlan, placeToEnvironment, type Plan } from "../../native/plan.ts"
import type { Context } from "./api.ts"
import { readSettings, type Settings } from "./options.ts"

export default {
  id: SERVICE,
  async setup(context) {
    const opencode = context as Context
    // `discover` would load all of the host's code, which a bridge with nothing to do does not need.
    const environment = placeToEnvironment({ directory: opencode.location.directory })
    const request = { environment, install: "inspect", onlyVersion1: true, skipUnusableConfig: true } as const
    // If this fails, opening the host fails too, and reports the reason.
    const plan = await makePlan(request).catch(() => undefined)
    const settings = readSettings([...(plan?.bridgeEntries ?? []), { options: opencode.options }])
    if (plan && hasNothingToDo(plan, settings)) return undefined
    return (await import("./open.ts")).openBridge(opencode, settings)
  },
} satisfies typeof api.default

function hasNothingToDo(plan: Plan, { options, requirements, errors }: Settings): boolean {
  const { plugins, toolFiles, unusableConfig, listsVersion2 } = plan
  const work = [plugins, toolFiles, unusableConfig, errors, requirements.filter(Boolean)]
  return !listsVersion2 && !options.claudeCode && work.every((list) => list.length === 0)
}
