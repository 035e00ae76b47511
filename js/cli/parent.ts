// Runs a command in a child process, lends it stdin and stdout on request, and sees that it ends.
import { fork } from "node:child_process"
import type { Diagnostic } from "../../index.js"
import { Page } from "./page.ts"
import {
  childFlag,
  exitCodes,
  type Flags,
  type Invocation,
  type Position,
  type ToChild,
  type ToParent,
} from "./protocol.ts"
import { mapText, printable, wantsColor } from "./style.ts"

/** Longer than a host takes to close, unless a plugin has blocked its thread. */
const grace = 15_000

/** Gives the exit code. */
export function supervise(command: Invocation["command"], operands: unknown[], flags: Flags): Promise<number> {
  const { stdin, stdout, stderr } = process
  const child = fork(process.argv[1]!, [childFlag], { stdio: ["ignore", 2, 2, "ipc"] })
  // Sending fails only once the child has gone, which "exit" tells.
  const send = (message: ToChild) => child.connected && child.send(message, () => {})
  const kill = () => child.kill("SIGKILL")
  let deadline: NodeJS.Timeout | undefined
  let exitedAt: Position | undefined
  let outcome: number | undefined

  function stop(): void {
    send({ kind: "stop" })
    deadline ??= setTimeout(kill, grace)
  }

  function lendStdin(): void {
    const end = () => send({ kind: "stdin", text: null })
    stdin.setEncoding("utf8").on("data", (text: string) => send({ kind: "stdin", text }))
    stdin.on("end", end).on("error", end)
  }

  child.on("message", (message: ToParent | null) => {
    if (message?.kind === "stdout") stdout.write(message.text)
    if (message?.kind === "read") lendStdin()
    if (message?.kind === "exiting") exitedAt = message.position
    if (message?.kind !== "done") return
    outcome = message.code
    child.disconnect()
    deadline ??= setTimeout(kill, grace)
  })
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => (deadline ? kill() : stop()))
  // The reader has gone, as `head` does.
  stdout.on("error", stop)

  const interactive = Boolean(stdin.isTTY && stderr.isTTY)
  const terminal = { color: wantsColor(stdout), columns: stdout.columns, interactive }
  send({ kind: "start", invocation: { command, operands, flags, terminal } })

  return new Promise((resolve, reject) => {
    child.on("error", reject).on("exit", (code, signal) => {
      clearTimeout(deadline)
      stdin.destroy()
      if (outcome !== undefined || deadline) return resolve(outcome ?? exitCodes.interrupted)
      const diagnostic = { ...endedEarly(signal ?? `exit code ${code}`), ...exitedAt }
      if (flags.json && command !== "mcp") stdout.write(`${JSON.stringify({ diagnostics: [diagnostic] })}\n`)
      else stderr.write(`${new Page(wantsColor(stderr)).diagnostic(mapText(diagnostic, printable))}\n`)
      resolve(exitCodes.failed)
    })
  })
}

function endedEarly(how: string): Diagnostic {
  return {
    severity: "error",
    code: "ended-early",
    message: `the process that runs the plugins ended early, with ${how}`,
    help: "A plugin must not call process.exit. `doctor --no-run` lists the plugins and runs none.",
  }
}
