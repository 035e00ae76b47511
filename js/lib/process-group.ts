// Runs one program in a process group of its own, which a timeout or an abort ends as a whole.
import { type ChildProcess, spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import type { Socket } from "node:net"
import { onAbort } from "./abort.ts"

/** How long a command has to clean up between SIGTERM and SIGKILL. */
const KILL_DELAY_MS = 1000
/** How long to wait for the pipes after the shell has gone, since a background job may hold them for good. */
const DRAIN_MS = 250
/** A timer that is set for longer fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1

const onWindows = process.platform === "win32"

export interface Program {
  argv: string[]
  /** For standard input. */
  input?: string
  cwd: string
  env: NodeJS.ProcessEnv
  timeoutMs: number
  signal: AbortSignal
  onOutput(text: string, stream: "stdout" | "stderr"): void
}

export interface Ending {
  /** Null if the command was stopped, or died of a signal. */
  exit: number | null
  timedOut: boolean
}

/** A group of its own does not end with this process, so those that still run are ended at its exit. */
const running = new Set<ChildProcess>()

function killRunning(): void {
  for (const child of running) signalGroup(child, "SIGKILL")
}

export async function runInGroup({ argv, input, cwd, env, timeoutMs, signal, onOutput }: Program): Promise<Ending> {
  signal.throwIfAborted()
  const [program = "", ...args] = argv
  const child = spawn(program, args, {
    cwd,
    env,
    stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
    detached: !onWindows,
    windowsHide: true,
  })
  const pipes = [child.stdout, child.stderr]
  child.stdout?.setEncoding("utf8").on("data", (text: string) => onOutput(text, "stdout"))
  child.stderr?.setEncoding("utf8").on("data", (text: string) => onOutput(text, "stderr"))
  // A program may exit without reading its input.
  child.stdin?.on("error", () => {}).end(input)
  const closed = new Promise((resolve) => child.once("close", resolve))

  let killTimer: NodeJS.Timeout | undefined
  let timedOut = false
  function stop(): void {
    killTimer ??= setTimeout(signalGroup, KILL_DELAY_MS, child, "SIGKILL")
    signalGroup(child, "SIGTERM")
  }
  const timeoutTimer = setTimeout(
    () => {
      timedOut = true
      stop()
    },
    Math.min(timeoutMs, MAX_TIMER_MS),
  )
  const stopListening = onAbort(signal, stop)
  if (running.size === 0) process.on("exit", killRunning)
  running.add(child)

  try {
    await once(child, "exit")
    clearTimeout(timeoutTimer)
    await drain(closed)
    return { exit: killTimer ? null : child.exitCode, timedOut }
  } finally {
    // A member of the group may have outlived the shell by ignoring SIGTERM.
    if (killTimer) signalGroup(child, "SIGKILL")
    clearTimeout(killTimer)
    clearTimeout(timeoutTimer)
    stopListening()
    running.delete(child)
    if (running.size === 0) process.off("exit", killRunning)
    for (const pipe of pipes) {
      // Closing the pipe would kill a background job the next time that it prints.
      const socket = pipe?.removeAllListeners("data").resume() as Partial<Socket> | undefined
      socket?.unref?.()
    }
  }
}

function drain(closed: Promise<unknown>): Promise<unknown> {
  return new Promise((resolve) => {
    // After a stall, timers run before the pipes are read. The immediate runs after.
    const timer = setTimeout(() => setImmediate(resolve, undefined), DRAIN_MS)
    void closed.then(() => clearTimeout(timer)).then(resolve)
  })
}

/** Windows would look for a bare name in the project's folder first. */
export function taskkillPath(): string {
  return `${process.env.SystemRoot ?? "C:\\Windows"}\\System32\\taskkill.exe`
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  if (pid === undefined) return
  try {
    if (onWindows) spawnSync(taskkillPath(), ["/pid", String(pid), "/t", "/f"], { windowsHide: true })
    else process.kill(-pid, signal)
  } catch {
    // The group has ended already.
  }
}
