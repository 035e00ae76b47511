// Runs a program for a plugin. It starts in the plugin's process, so a sandbox around that process holds for it too.
import { runInGroup } from "../../lib/process-group.ts"
import { prepareCommand } from "../../lib/programs.ts"
import type { PluginHandle } from "./registry.ts"

interface Run {
  cwd?: string
  /** The program is also stopped when its plugin is disposed of. */
  signal?: AbortSignal
  /** Gets all that the program has written to standard error so far. */
  onMessage?(message: string): void
}

const TIMEOUT_MS = 10 * 60_000
const MAX_CHARACTERS = 1 << 20

const runningPrograms = new WeakMap<PluginHandle, Set<Promise<unknown>>>()

/** Waits for the programs of a plugin that has been disposed of. One that ignores SIGTERM takes a second to end. */
export async function waitForPrograms(plugin: PluginHandle): Promise<void> {
  await Promise.allSettled(runningPrograms.get(plugin) ?? [])
}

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
  const env = await plugin.callHost("host.variables")
  const ending = runInGroup({
    ...prepareCommand(argv, env),
    cwd,
    timeoutMs: TIMEOUT_MS,
    signal: signal ? AbortSignal.any([plugin.signal, signal]) : plugin.signal,
    onOutput,
  })
  const running = runningPrograms.get(plugin) ?? new Set()
  runningPrograms.set(plugin, running.add(ending))
  const { exit } = await ending.finally(() => running.delete(ending))
  if (exit === 0) return printed.stdout
  throw new Error(printed.stderr.trim() || `${argv[0]} ${exit === null ? "was stopped" : `exited with code ${exit}`}.`)
}
