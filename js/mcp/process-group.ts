// Runs a local server in a process group of its own, because a launcher such as npx or sh passes no signal on.
import { type ChildProcess, execFile } from "node:child_process"
import { setTimeout as delay } from "node:timers/promises"
import spawn from "cross-spawn"
import { taskkillPath } from "../lib/process-group.ts"

const IS_WINDOWS = process.platform === "win32"
const GRACE_MS = 1000
const KILL_WAIT_MS = 200
const POLL_MS = 10

/** `read` returns when the agent's end of the pipe closes, however the agent has ended. */
const WATCHER_SCRIPT = 'read line; kill -s TERM -- "-$1" || exit; sleep 1; kill -s KILL -- "-$1"'

export class ProcessGroup {
  readonly leader: ChildProcess
  /** Ctrl-C does not reach a separate group, so this process ends the group if the agent dies without closing it. */
  readonly #watcher: ChildProcess | undefined

  constructor([program = "", ...args]: string[], options: { cwd: string; env: Record<string, string> }) {
    this.leader = spawn(program, args, { ...options, stdio: "pipe", detached: !IS_WINDOWS, windowsHide: true })
    if (IS_WINDOWS || this.leader.pid === undefined) return
    this.#watcher = spawn("/bin/sh", ["-c", WATCHER_SCRIPT, "mcp-watcher", String(this.leader.pid)], {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    })
    // The server still works on a system that has no shell.
    this.#watcher.on("error", () => {})
  }

  /** Closes the server's input, as the protocol asks, and then sends SIGTERM and SIGKILL to whatever is left. */
  async stop(): Promise<void> {
    const { pid } = this.leader
    if (pid === undefined) return
    this.leader.stdin?.end()
    await waitUntil(() => hasExited(this.leader), GRACE_MS)
    if (!IS_WINDOWS) await killGroup(pid)
    else if (!hasExited(this.leader)) await killWindowsTree(pid)

    const watcher = this.#watcher
    if (watcher?.kill("SIGKILL")) await waitUntil(() => hasExited(watcher), KILL_WAIT_MS)
  }
}

function hasExited(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null
}

async function killGroup(id: number): Promise<void> {
  const isEmpty = () => !signalGroup(id, 0)
  if (signalGroup(id, "SIGTERM")) await waitUntil(isEmpty, GRACE_MS)
  if (signalGroup(id, "SIGKILL")) await waitUntil(isEmpty, KILL_WAIT_MS)
}

/** Returns whether the group still has a process. */
function signalGroup(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    process.kill(-id, signal)
    return true
  } catch {
    return false
  }
}

function killWindowsTree(pid: number): Promise<void> {
  return new Promise((resolve) => {
    execFile(taskkillPath(), ["/pid", String(pid), "/t", "/f"], { windowsHide: true }, () => resolve())
  })
}

async function waitUntil(condition: () => boolean, timeoutMs: number): Promise<void> {
  const deadline = performance.now() + timeoutMs
  while (!condition() && performance.now() < deadline) await delay(POLL_MS)
}
