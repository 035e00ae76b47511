// `create.before` runs as part of a call of `bash`, before the rules, so that its edits and refusals hold on any agent.
// The variables that it sets wait for the agent's `shell.env`.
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
/** An agent need never ask for a call's variables. */
const MAX_WAITING = 100

/** `onVariables` is called when the plugin has set a variable, which only `shell.env` can deliver. */
export function shellHooks(
  plugin: PluginHandle,
  onVariables: () => Promise<void>,
): InternalSubscribers & Record<string, unknown> {
  const waiting = new BoundedMap<string | undefined, Variables>(MAX_WAITING)

  async function create({ command = "", workdir = ".", timeout = DEFAULT_TIMEOUT_MS }: Args, earlier: Variables) {
    const shell = process.platform === "win32" ? "powershell" : "bash"
    const given = { command, cwd: resolve(plugin.directory, String(workdir)), timeout, shell }
    const env = { ...process.env, ...earlier }
    const event = await fire(plugin, "shell.create.before", { ...given, env: { ...env } })
    const names = Object.keys({ ...env, ...event.env }).filter((name) => event.env[name] !== env[name])
    const args: Args = {
      ...(event.command !== command && { command: event.command }),
      ...(event.cwd !== given.cwd && { workdir: event.cwd }),
      ...(event.timeout !== timeout && { timeout: event.timeout }),
    }
    if (event.shell !== shell)
      plugin.warn({ code: "unsupported", message: "chooses another shell, which only the agent can" })
    return { args, env: Object.fromEntries(names.map((name) => [name, event.env[name]])) }
  }

  return {
    async "shell.execute.before"({ callID }, output) {
      const { args, env } = await create(output.args, output.env)
      Object.assign(output.args, args)
      Object.assign(output.env, env)
      waiting.set(callID, env)
      if (Object.keys(env).length > 0) await onVariables()
    },
    async "shell.env"({ callID, cwd }: { callID?: string; cwd?: string }, output: { env: Variables }) {
      const key = callID ?? [...waiting.keys()].at(-1)
      Object.assign(output.env, waiting.get(key) ?? (await create({ workdir: cwd }, output.env)).env)
      waiting.delete(key)
    },
  }
}
