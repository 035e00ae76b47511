// Runs one command to its end, or until it is stopped.
import { call } from "./commands/call.ts"
import { check } from "./commands/check.ts"
import { doctor } from "./commands/doctor.ts"
import { emit } from "./commands/emit.ts"
import { install } from "./commands/install.ts"
import { list } from "./commands/list.ts"
import { mcp } from "./commands/mcp.ts"
import { sessions } from "./commands/sessions.ts"
import { trigger } from "./commands/trigger.ts"
import { watch } from "./commands/watch.ts"
import { why } from "./commands/why.ts"
import { Context } from "./context.ts"
import { exitCodes, type Invocation } from "./invocation.ts"

/** Takes the operands that program.ts declares, and returns whether it succeeded. */
type Command = (context: Context, ...operands: never[]) => Promise<boolean>

const commands: Record<Invocation["command"], Command> = {
  doctor,
  check,
  list,
  why,
  call,
  trigger,
  emit,
  install,
  watch,
  mcp,
  sessions,
}

export async function execute(invocation: Invocation): Promise<never> {
  const { stdout, stderr } = process
  const stopping = new AbortController()
  const stop = (): void => (stopping.signal.aborted ? process.exit(exitCodes.interrupted) : stopping.abort())
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop)
  // The program reading our output has closed the pipe, as `head` does.
  stdout.on("error", () => stopping.abort())
  stderr.on("error", () => {})
  // A host does not keep the process alive, so `watch` would exit at once without this timer.
  setInterval(() => {}, 2 ** 30)

  const code = await runCommand(invocation, new Context(invocation, stopping.signal))
  await Promise.all([stdout, stderr].map((stream) => new Promise((flushed) => stream.write("", flushed))))
  // Without an explicit exit, a host that was still opening would keep running after the command was stopped.
  process.exit(code)
}

async function runCommand({ command, operands }: Invocation, context: Context): Promise<number> {
  try {
    return (await commands[command](context, ...(operands as never[]))) ? exitCodes.ok : exitCodes.failed
  } catch (error) {
    if (context.stopped.aborted) return exitCodes.interrupted
    context.fail(error)
    return exitCodes.failed
  } finally {
    await context.close()
  }
}
