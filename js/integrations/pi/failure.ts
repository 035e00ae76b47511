// Fails closed when the host does not start. An extension cannot stop pi from starting, so this refuses the tool calls
// and model requests that a guard plugin would have checked.
import type { GuardedCalls, HostOptions } from "opencode-plugin-host"
import type { Context, Pi } from "./api.ts"
import { type UserInterface, errorToMessage } from "./interface.ts"
import { withholdRequest } from "./requests.ts"

/** Returns the notice for the user. */
export async function failClosed(pi: Pi, context: Context, ui: UserInterface, error: unknown): Promise<string> {
  const problem = `OpenCode's plugins did not start: ${errorToMessage(error)}`
  const guarded = await guardedCalls(pi, context.cwd)
  if (guarded.length === 0) return problem
  const refusesRequests = guarded.includes("model requests")
  const refused = refusesRequests ? "Tool calls and model requests" : "Tool calls"
  const reason = `${problem}\n${refused} are refused until you fix that and run /reload.`
  pi.on("tool_call", () => ({ block: true, reason }))
  if (refusesRequests) refuseRequests(pi, ui)
  return reason
}

function refuseRequests(pi: Pi, ui: UserInterface): void {
  const cause = "a plugin that may redact or refuse prompts is not running. Type /opencode to see why."

  function cancelSummary() {
    ui.notify(`The summary was not written: ${cause}`, "error")
    return { cancel: true }
  }

  pi.on("context_with_system", (_event, context) => {
    ui.notify(`The request was not sent: ${cause}`, "error")
    return withholdRequest(context)
  })
  pi.on("session_before_compact", cancelSummary)
  pi.on("session_before_tree", ({ preparation }) => (preparation.userWantsSummary ? cancelSummary() : undefined))
}

async function guardedCalls(pi: Pi, directory: string): Promise<GuardedCalls[]> {
  try {
    const { findGuardedCalls } = await import("opencode-plugin-host")
    const settings = pi.getSettings().opencodePluginHost as HostOptions | null | undefined
    const { claudeCode, disable, required } = settings ?? {}
    const guarded = await findGuardedCalls({ directory, claudeCode, disable, required })
    // The fault may be a misspelt setting that was meant to switch guards on.
    return guarded.length === 0 && settings !== undefined ? ["tool calls"] : guarded
  } catch {
    // Files that cannot be read may contain any kind of guard.
    return ["tool calls", "model requests"]
  }
}
