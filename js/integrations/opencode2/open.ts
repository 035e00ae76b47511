// Opens the host of one directory, and connects it to OpenCode.
import type { Config } from "@opencode-ai/sdk/v2"
import type { Host, HostOptions, Plugin } from "../../../index.js"
import { type Diagnostic, HostError } from "../../diagnostics/error.ts"
import { errorMessage } from "../../diagnostics/refusal.ts"
import { currentGeneration, openHost } from "../../host/open.ts"
import type { Generation } from "../../host/generation.ts"
import { SKIP_UNUSABLE_CONFIG } from "../../host/planner.ts"
import { missingRequired } from "../../host/required.ts"
import { setRuntimeModules } from "../../loader/provided.ts"
import { ALL_CALLS } from "../../hooks/guard-hooks.ts"
import { connectAgents, connectSmallModel } from "./agents.ts"
import { connectSignIn, createCredentialStore } from "./auth.ts"
import type { Bridge } from "./bridge.ts"
import { Catalogue } from "./catalogue.ts"
import { connectCommands } from "./commands.ts"
import { connectCompaction, createSummarizer } from "./compaction.ts"
import { EditedTexts } from "./edited-texts.ts"
import { connectEvents } from "./events.ts"
import { EventFeed } from "./event-feed.ts"
import { withForkNotice } from "./fork.ts"
import { Gate } from "./gate.ts"
import { Interrupts } from "./interrupts.ts"
import { startupLimits, untestedVersionWarning } from "./limits.ts"
import { connectMcp } from "./mcp.ts"
import { SessionMirror } from "./session-mirror.ts"
import { ToolNames } from "./tool-names.ts"
import { Notices } from "./notices.ts"
import type { Context } from "./api.ts"
import type { Settings } from "./options.ts"
import { Permissions } from "./permissions.ts"
import { connectPrompts } from "./prompts.ts"
import { connectProviders } from "./providers.ts"
import { connectRequests } from "./requests.ts"
import { OpenCodeSessions } from "./sessions.ts"
import { connectSkills } from "./skills.ts"
import { findSplitPackages, type SplitPackage } from "./split-packages.ts"
import { connectToolHooks, connectPluginTools } from "./tools.ts"
import { Transforms } from "./transforms.ts"
import { connectTurnEnd } from "./turn-end.ts"

/** OpenCode runs hooks in the order in which they were added, so these follow the order of version 1's hooks. */
const CONNECTORS = [
  connectEvents,
  connectPrompts,
  connectSmallModel,
  connectCompaction,
  connectRequests,
  connectTurnEnd,
  connectAgents,
  connectCommands,
  connectSkills,
  connectMcp,
  connectSignIn,
  connectProviders,
  reportLimits,
]

/** Returns the function that closes the bridge. */
export async function openBridge(opencode: Context, settings: Settings): Promise<() => Promise<void>> {
  const { directory, project } = opencode.location
  const { options, errors } = settings
  const failsClosed = options.required !== false
  setRuntimeModules(/^effect(\/|$)/)
  const notices = new Notices(opencode)
  await notices.connect()
  const gate = new Gate(opencode, notices)
  for (const error of errors) gate.refuse("tool calls", error)
  const feed = new EventFeed(opencode, notices.reportError)
  const toolNames = new ToolNames()
  const messageContext = { toolNames, directory, worktree: project.directory }
  const sessions = new OpenCodeSessions(opencode, messageContext)
  const catalogue = new Catalogue(opencode, feed)
  const permissions = new Permissions(opencode)

  let before: Config = {}
  /** Plugins passed to the host run first, so this one sees the config before any other hook changes it. */
  const configRecorder: Plugin = async () => ({
    config: async (config) => void (before = structuredClone(config) as Config),
  })
  let host: Host
  let splitPackages: SplitPackage[]
  try {
    splitPackages = await findSplitPackages(directory, options)
    const hostOptions: HostOptions = {
      ...options,
      disable: [...(options.disable ?? []), ...splitPackages.map(({ name }) => name)],
      ...SKIP_UNUSABLE_CONFIG,
      directory,
      versions: [1],
      plugins: [configRecorder],
      mcp: false,
      watch: false,
      onLog: notices.log,
      onPermission: permissions.ask,
      backend: {
        sessions,
        permissions: permissions.backend,
        credentials: createCredentialStore(opencode),
        providers: () => catalogue.providers(),
        summarize: createSummarizer(opencode, (sessionID) => host.sessions.status(sessionID).type !== "idle"),
        abort: (sessionID) => opencode.session.interrupt({ sessionID }),
      },
    }
    host = await openHost(hostOptions, (input) => withForkNotice(input, notices))
  } catch (error) {
    feed.close()
    const message = `no version 1 plugin runs: ${errorMessage(error)}`
    const cause: Diagnostic = {
      ...(error instanceof HostError && error.diagnostic),
      severity: "error",
      code: "failed",
      message,
    }
    if (failsClosed) for (const calls of ALL_CALLS) gate.refuse(calls, cause)
    else notices.report(cause)
    await gate.install()
    return async () => {}
  }

  const generation = currentGeneration(host)
  // A file that cannot be read may list a guard.
  for (const error of generation.plan.unusableConfig) {
    if (failsClosed) gate.refuse("tool calls", error)
    else notices.report(error)
  }
  for (const error of findMissingRequired(generation, settings, splitPackages)) gate.refuse("tool calls", error)
  gate.watchPlugins(generation, settings, splitPackages)
  await gate.install()
  const versionWarning = untestedVersionWarning(opencode.app.version)
  if (versionWarning) notices.report(versionWarning)

  if (await isIdle(host)) {
    feed.close()
    return () => host.close()
  }
  const mirror = new SessionMirror(host, messageContext, new EditedTexts(opencode.storage))
  sessions.completeHistory = (sessionID, messages) => mirror.completeHistory(sessionID, messages)
  const hooks = new Set(host.plugins.flatMap((plugin) => plugin.hooks))
  const bridge: Bridge = {
    opencode,
    host,
    config: { before, after: host.config as Config },
    toolNames,
    sessions,
    mirror,
    catalogue,
    feed,
    notices,
    interrupts: new Interrupts(feed),
    transforms: new Transforms(opencode, feed, notices.reportError),
    hasHook: (hook) => hooks.has(hook) || generation.isHooked(hook),
  }
  await permissions.connect(bridge)
  await connectToolHooks(bridge, permissions)
  // A plugin's mistake may make one of the following fail. That must not turn off the guards, which are connected above.
  await connectPluginTools(bridge, permissions).catch(notices.reportError)
  for (const connect of CONNECTORS) {
    try {
      await connect(bridge)
    } catch (error) {
      notices.reportError(error)
    }
  }
  host.on("tui.toast.show", ({ properties: { title = "toast", variant = "info", message } }) =>
    notices.log({ service: title, level: variant, message }),
  )

  return async () => {
    feed.close()
    await mirror.settled()
    await host.close()
  }
}

function reportLimits({ host, notices }: Bridge): void {
  for (const limit of startupLimits(host)) notices.report(limit)
}

/** Split packages are disabled in the host, but are not missing. The gate checks that OpenCode runs them. */
function findMissingRequired(generation: Generation, settings: Settings, splitPackages: SplitPackage[]): Diagnostic[] {
  const splitSpecs = new Set(splitPackages.map(({ planned }) => planned.spec))
  function needsHost(name: string): boolean {
    const specs = generation.plan.native.named(name)
    return specs.length === 0 || !specs.every((spec) => splitSpecs.has(spec))
  }
  const requirements = settings.requirements.map((required) =>
    Array.isArray(required) ? required.filter(needsHost) : required,
  )
  const disabled = [...(settings.options.disable ?? []), ...splitPackages.map(({ name }) => name)]
  return missingRequired(requirements, disabled, generation)
}

/** Whether there is nothing to run, as when every module that was found is a version 2 plugin. */
async function isIdle(host: Host): Promise<boolean> {
  const [_configRecorder, ...found] = host.plugins
  return (
    found.every(({ status }) => status !== "loaded") && (await host.tools()).every(({ source }) => source === "builtin")
  )
}
