// Fires the `shell.env` hook for pi's bash tool. That tool takes variables only when it is created, so the extension
// replaces it with a wrapper.
import type { ExtensionState } from "./state.ts"

/** Returns false if the hook cannot be fired, because something else has replaced the tool. */
export function connectShell({ pi, sdk, host, context, sessionID }: ExtensionState): boolean {
  if (!host.plugins.some(({ hooks }) => hooks.includes("shell.env"))) return true
  const bashTool = pi.getAllTools().find(({ name }) => name === "bash")
  if (!bashTool) return true
  if (bashTool.sourceInfo.source !== "builtin") return false

  function createBash(env: Record<string, string>) {
    const { shellPath, shellCommandPrefix: commandPrefix } = pi.getSettings()
    return sdk.createBashToolDefinition(context.cwd, {
      shellPath,
      commandPrefix,
      spawnHook: (spawn) => ({ ...spawn, env: { ...spawn.env, ...env } }),
    })
  }

  const wrapper = {
    ...createBash({}),
    // The tool stays off if the user has turned it off.
    defaultActive: false,
  }
  wrapper.execute = async (callID, ...rest) => {
    const { env } = await host.trigger("shell.env", { cwd: context.cwd, sessionID, callID }, { env: {} })
    return createBash(env).execute(callID, ...rest)
  }
  pi.registerTool(wrapper)
  return true
}
