// Runs a program for a plugin. It starts in the plugin's process, so a sandbox around that process holds for it too.
import { runInGroup } from "../../lib/process-group.ts"
import type { PluginHandle } from "./registry.ts"

interface Run {
  cwd?: string
  signal: AbortSignal
  /** Gets all that the program has written to standard error so far. */
  onMessage?(message: string): void
}

const TIMEOUT_MS = 10 * 60_000
const MAX_CHARACTERS = 1 << 20

/** Returns the program's standard output. A failure has its standard error as the message. */
export async function runProgram(
  plugin: PluginHandle,
  argv: string[],
  { cwd = plugin.directory, signal, onMessage }: Run,
): Promise<string> {
  const printed = { stdout: "", stderr: "" }
  function onOutput(text: string, stream: keyof typeof printed): void {
    printed[stream] = (printed[stream] + text).slice(-MAX_CHARACTERS)
    if (stream === "stderr") onMessage?.(printed.stderr)
  }
  const env: NodeJS.ProcessEnv = await plugin.callHost("host.variables")
  const { exit } = await runInGroup({ argv, cwd, env, timeoutMs: TIMEOUT_MS, signal, onOutput })
  if (exit === 0) return printed.stdout
  throw new Error(printed.stderr.trim() || `${argv[0]} ${exit === null ? "was stopped" : `exited with code ${exit}`}.`)
}
