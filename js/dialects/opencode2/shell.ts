// Runs `create.before` as part of a `bash` call, before the rules, so that its edits and refusals apply whichever
// program runs the tool. The variables that it sets are held until that program fires `shell.env`.
import { resolve } from "node:path"
import type { InternalSubscribers } from "../../hooks/points.ts"
import { BoundedMap } from "../../lib/bounded-map.ts"
import { fire, type PluginHandle } from "./registry.ts"

type Variables = Record<string, string | undefined>

interface Args {
  command?: string
  workdir?: string
  timeout?: number
}

const DEFAULT_TIMEOUT_MS = 120_000
/** The embedding program may never fire `shell.env` for a call, so the held variables are limited. */
const MAX_PENDING_CALLS = 100

/** `onVariables` is called when the plugin has set a variable, which only `shell.env` can deliver. */
export function shellHooks(
  plugin: PluginHandle,
  onVariables: () => Promise<void>,
): InternalSubscribers & Record<string, unknown> {
  const pendingVariables = new BoundedMap<string | undefined, Variables>(MAX_PENDING_CALLS)

  async function runCreateHook(
    { command = "", workdir = ".", timeout = DEFAULT_TIMEOUT_MS }: Args,
    earlier: Variables,
  ) {
    const shell = process.platform === "win32" ? "powershell" : "bash"
    const original = { command, cwd: resolve(plugin.directory, String(workdir)), timeout, shell }
    const env = { ...process.env, ...earlier }
    const event = await fire(plugin, "shell.create.before", { ...original, env: { ...env } })
    const changedNames = Object.keys({ ...env, ...event.env }).filter((name) => event.env[name] !== env[name])
    const args: Args = {
      ...(event.command !== command && { command: event.command }),
      ...(event.cwd !== original.cwd && { workdir: event.cwd }),
      ...(event.timeout !== timeout && { timeout: event.timeout }),
    }
    if (event.shell !== shell)
      plugin.warn({ code: "unsupported", message: "chooses another shell, which only the agent can" })
    return { args, env: Object.fromEntries(changedNames.map((name) => [name, event.env[name]])) }
  }

  return {
    async "shell.execute.before"({ callID }, output) {
      const { args, env } = await runCreateHook(output.args, output.env)
      Object.assign(output.args, args)
      Object.assign(output.env, env)
      pendingVariables.set(callID, env)
      if (Object.keys(env).length > 0) await onVariables()
    },
    async "shell.env"({ callID, cwd }: { callID?: string; cwd?: string }, output: { env: Variables }) {
      const key = callID ?? [...pendingVariables.keys()].at(-1)
      Object.assign(output.env, pendingVariables.get(key) ?? (await runCreateHook({ workdir: cwd }, output.env)).env)
      pendingVariables.delete(key)
    },
  }
}
