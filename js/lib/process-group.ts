// Runs a program in a process group of its own, because a shell or a launcher such as npx passes no signal on.
import { type ChildProcess, spawn, type SpawnOptions, spawnSync } from "node:child_process"
import { once } from "node:events"
import type { Socket } from "node:net"
import { setTimeout as delay } from "node:timers/promises"
import { onAbort } from "./abort.ts"
import { MAX_TIMER_MS } from "./timers.ts"

/** How long a program has to clean up before the next, harder way to end it. */
const GRACE_MS = 1000
const KILL_WAIT_MS = 200
const POLL_MS = 10
/** How long to wait for the pipes after the shell has gone, since a background job may hold them for good. */
const DRAIN_MS = 250

/** `read` returns when this process's end of the pipe closes, however this process has ended. */
const WATCHER_SCRIPT = 'read line; kill -s TERM -- "-$1" || exit; sleep 1; kill -s KILL -- "-$1"'

const onWindows = process.platform === "win32"

type Spawn = (program: string, args: string[], options: SpawnOptions) => ChildProcess

/** On Windows, which has no such groups, it is the tree of processes under the leader. */
export class ProcessGroup {
  readonly leader: ChildProcess
  #watcher: ChildProcess | undefined

  constructor([program = "", ...args]: string[], options: SpawnOptions, start: Spawn = spawn) {
    this.leader = start(program, args, { ...options, detached: !onWindows, windowsHide: true })
  }

  /**
   * Ctrl-C does not reach a separate group, so this starts a watcher that ends the group if the host's process dies.
   */
  watch(): void {
    if (onWindows || this.leader.pid === undefined) return
    this.#watcher = spawn("/bin/sh", ["-c", WATCHER_SCRIPT, "group-watcher", String(this.leader.pid)], {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    })
    // The program still works on a system that has no shell.
    this.#watcher.on("error", () => {})
  }

  /** Returns whether the group may still have a process. The signal 0 only asks that. */
  signal(signal: NodeJS.Signals | 0): boolean {
    const { pid } = this.leader
    if (pid === undefined) return false
    if (onWindows) {
      // Once the leader has exited, its id may belong to another process.
      if (hasExited(this.leader)) return false
      if (signal !== 0) spawnSync(taskkillPath(), ["/pid", String(pid), "/t", "/f"], { windowsHide: true })
      return true
    }
    try {
      process.kill(-pid, signal)
      return true
    } catch {
      return false
    }
  }

  /** Closes the leader's input, and then sends SIGTERM and SIGKILL to whatever is left. */
  async stop(): Promise<void> {
    if (this.leader.pid === undefined) return
    this.leader.stdin?.end()
    await waitUntil(() => hasExited(this.leader), GRACE_MS)
    const isEmpty = () => !this.signal(0)
    if (this.signal("SIGTERM")) await waitUntil(isEmpty, GRACE_MS)
    if (this.signal("SIGKILL")) await waitUntil(isEmpty, KILL_WAIT_MS)

    const watcher = this.#watcher
    if (watcher?.kill("SIGKILL")) await waitUntil(() => hasExited(watcher), KILL_WAIT_MS)
  }
}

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
const runningGroups = new Set<ProcessGroup>()

function killRunning(): void {
  for (const group of runningGroups) group.signal("SIGKILL")
}

/** Runs a program to its end. A timeout or an abort ends its whole group. */
export async function runInGroup({ argv, input, cwd, env, timeoutMs, signal, onOutput }: Program): Promise<Ending> {
  signal.throwIfAborted()
  const group = new ProcessGroup(argv, { cwd, env, stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"] })
  const child = group.leader
  const pipes = [child.stdout, child.stderr]
  child.stdout?.setEncoding("utf8").on("data", (text: string) => onOutput(text, "stdout"))
  child.stderr?.setEncoding("utf8").on("data", (text: string) => onOutput(text, "stderr"))
  // A program may exit without reading its input.
  child.stdin?.on("error", () => {}).end(input)
  const closed = new Promise((resolve) => child.once("close", resolve))

  let killTimer: NodeJS.Timeout | undefined
  let timedOut = false
  function stop(): void {
    killTimer ??= setTimeout(() => group.signal("SIGKILL"), GRACE_MS)
    group.signal("SIGTERM")
  }
  const timeoutTimer = setTimeout(
    () => {
      timedOut = true
      stop()
    },
    Math.min(timeoutMs, MAX_TIMER_MS),
  )
  const stopListening = onAbort(signal, stop)
  if (runningGroups.size === 0) process.on("exit", killRunning)
  runningGroups.add(group)

  try {
    await once(child, "exit")
    clearTimeout(timeoutTimer)
    await drain(closed)
    return { exit: killTimer ? null : child.exitCode, timedOut }
  } finally {
    // A member of the group may have outlived the shell by ignoring SIGTERM.
    if (killTimer) group.signal("SIGKILL")
    clearTimeout(killTimer)
    clearTimeout(timeoutTimer)
    stopListening()
    runningGroups.delete(group)
    if (runningGroups.size === 0) process.off("exit", killRunning)
    for (const pipe of pipes) {
      // Closing the pipe would kill a background job the next time that it prints.
      const socket = pipe?.removeAllListeners("data").resume() as Partial<Socket> | undefined
      socket?.unref?.()
    }
  }
}

function drain(closed: Promise<unknown>): Promise<unknown> {
  return new Promise((resolve) => {
    // After the event loop stalls, timers run before the pipes are read. `setImmediate` waits for that read.
    const timer = setTimeout(() => setImmediate(resolve, undefined), DRAIN_MS)
    void closed.then(() => clearTimeout(timer)).then(resolve)
  })
}

/** Windows would look for a bare name in the project's folder first. */
function taskkillPath(): string {
  return `${process.env.SystemRoot ?? "C:\\Windows"}\\System32\\taskkill.exe`
}

function hasExited(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null
}

async function waitUntil(condition: () => boolean, timeoutMs: number): Promise<void> {
  const deadline = performance.now() + timeoutMs
  while (!condition() && performance.now() < deadline) await delay(POLL_MS)
}
