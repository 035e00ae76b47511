// The package's entry. Its types are the hand-written ones in index.d.ts.
import type * as api from "../../index.js"
import { HostError as InternalHostError } from "../diagnostics/error.ts"
import { safeLogger, standardErrorLogger } from "../diagnostics/journal.ts"
import { dialectOptions } from "../dialects/index.ts"
import type { Plugin as Planned } from "../native/generated/data.ts"
import { makePlan, placeToEnvironment } from "../native/plan.ts"
import { loadPolicy } from "../native/policy.ts"
import { openHost } from "./open.ts"
import { checkOptions } from "./options.ts"
import { describeProject } from "./components.ts"

export { findGuardedCalls } from "./guarded-calls.ts"

export const HostError: typeof api.HostError = InternalHostError

export const createHost: typeof api.createHost = (options = {}) => openHost(options)

export const discover: typeof api.discover = async (options = {}) => {
  checkOptions(options)
  const onlyVersion1 = options.versions?.length === 1
  const environment = { ...placeToEnvironment(options), dialects: dialectOptions(options) }
  const plan = await makePlan({ environment, install: "inspect", onlyVersion1 })
  const { layout, config, plugins, toolFiles, diagnostics } = plan
  const policy = await loadPolicy(plan)
  return {
    directory: layout.directory,
    worktree: layout.worktree,
    project: describeProject(layout),
    config,
    plugins: plugins.map(toDiscoveredPlugin),
    toolFiles: toolFiles.map(({ entry }) => entry),
    skills: policy.skills(),
    diagnostics: [...diagnostics, ...policy.diagnostics()],
  }
}

function toDiscoveredPlugin({ spec, origin, status, reason, entry, version, options }: Planned): api.DiscoveredPlugin {
  return {
    spec,
    origin,
    status,
    ...(reason && { reason }),
    ...(entry && { entry }),
    ...(version && { version }),
    ...(options && { options }),
  }
}

export const install: typeof api.install = async (options = {}) => {
  checkOptions(options)
  const request = { environment: placeToEnvironment(options), installTimeout: options.timeouts?.install }
  const plan = await makePlan(
    { ...request, install: options.update ? "update" : "missing" },
    safeLogger(options.onLog ?? standardErrorLogger()),
  )
  return { packages: plan.installs, diagnostics: plan.diagnostics }
}

export const compactionPrompt: typeof api.compactionPrompt = (defaultPrompt, { context, prompt }) =>
  prompt ?? [defaultPrompt, ...context].join("\n\n")
