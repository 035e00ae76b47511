// Opens a host for a session of pi, and connects the two.
import { mkdirSync } from "node:fs"
import { join } from "node:path"
import type { HostOptions } from "opencode-plugin-host"
import type { CommandContext, Context, Pi, Sdk } from "./api.ts"
import { connectCompaction } from "./compaction.ts"
import { describeHost } from "./doctor.ts"
import { failClosed } from "./failure.ts"
import { connectGuards } from "./guards.ts"
import { UserInterface } from "./interface.ts"
import type { ExtensionState } from "./state.ts"
import { connectPrompts } from "./prompts.ts"
import { connectRequests } from "./requests.ts"
import { connectSession } from "./session.ts"
import { connectShell } from "./shell.ts"
import { Tools } from "./tools.ts"
import { Trust } from "./trust.ts"

const SETTINGS = ["claudeCode", "disable", "isolate", "offline", "required", "timeouts"]

/** The hooks that pi has no event for. The host warns about plugins that register them. */
const UNFIRED_HOOKS = [
  "auth",
  "provider",
  "experimental.compaction.autocontinue",
  "experimental.provider.small_model",
  "http.request",
  "http.response",
  "request.retry",
  "session.title",
]

type CommandHandler = (typedArguments: string, context: CommandContext) => Promise<void>

/** Returns the handler of `/opencode`. */
export async function start(pi: Pi, sdk: Sdk, context: Context): Promise<CommandHandler> {
  const ui = new UserInterface(context)
  const folder = join(sdk.getAgentDir(), "opencode-plugin-host")
  const flags = sdk.parseArgs(process.argv.slice(2))
  const trust = new Trust({ context, ui, folder, flag: flags.projectTrustOverride, settings: pi.getSettings() })
  let describeStatus: () => string
  try {
    const { createHost } = await import("opencode-plugin-host")
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    const host = await createHost({
      directory: context.cwd,
      instructions: !flags.noContextFiles,
      offline: flags.offline || /^(1|true|yes)$/i.test(process.env.PI_OFFLINE ?? ""),
      // Only a child process can keep all that plugins print off the terminal interface.
      isolate: context.mode === "tui",
      ...readSettings(pi),
      database: context.sessionManager.getSessionFile() && join(folder, "sessions.db"),
      trust: (project) => trust.decide(project),
      onPermission: (request, { signal }) => ui.askPermission(request, signal),
      onLog: (entry) => ui.log(entry),
      // A plugin may show a toast while it loads, before there is a host to listen to.
      plugins: [ui.piInterface],
    })
    pi.on("session_shutdown", () => host.close().finally(() => ui.close()))
    await connect({ pi, sdk, context, host, ui, sessionID: context.sessionManager.getSessionId() })
    describeStatus = () => describeHost(host, ui.recentLog)
  } catch (error) {
    const problem = await failClosed(pi, context, ui, error)
    ui.notify(problem, "error")
    describeStatus = () => problem
  }

  return async (typedArguments, commandContext) => {
    if (typedArguments.trim() === "") return ui.notify([trust.notice, describeStatus()].filter(Boolean).join("\n\n"))
    if (typedArguments.trim() !== "trust") return ui.notify("Use /opencode, or /opencode trust.", "error")
    trust.forget()
    await commandContext.reload()
  }
}

async function connect(state: ExtensionState): Promise<void> {
  const tools = new Tools(state)
  connectGuards(state, tools)
  connectRequests(state, tools)
  connectCompaction(state, tools)
  await connectSession(state)
  await tools.register()
  const unfired = connectShell(state) ? UNFIRED_HOOKS : [...UNFIRED_HOOKS, "shell.env"]
  connectPrompts(state)
  state.host.reportUnfired(unfired, "pi", { complete: true })
}

/** Checks only the names of the settings, because `createHost` checks their values. */
function readSettings(pi: Pi): HostOptions {
  const { opencodePluginHost: settings = {} } = pi.getSettings()
  if (typeof settings !== "object" || settings === null || Array.isArray(settings))
    throw new Error(`"opencodePluginHost" in pi's settings must be an object.`)
  const unknownKey = Object.keys(settings).find((key) => !SETTINGS.includes(key))
  if (unknownKey) throw new Error(`"opencodePluginHost" has no setting "${unknownKey}". It has ${SETTINGS.join(", ")}.`)
  return settings
}
