// Runs one handler. The event goes to standard input or into a request's body, and never into a command line.
import { runInGroup } from "../../lib/process-group.ts"
import { prepareCommand } from "../../lib/programs.ts"
import type { HookOutput } from "./answer.ts"
import type { Handler } from "./definition.ts"
import { fillInKnown, type Variables } from "./variables.ts"

export interface Launch {
  cwd: string
  env: Variables
  input: string
  timeoutMs: number
  signal: AbortSignal
  wrap?(command: string[]): string[]
}

/** Enough for an answer that carries a whole tool result. */
const MAX_OUTPUT = 8 * 2 ** 20
const TOO_MUCH = `it printed more than ${MAX_OUTPUT / 2 ** 20} MiB`

export function commandLine({ command = "", args, shell }: Handler, folders: Variables, options: Variables): string[] {
  if (args) return [command, ...args].map((word) => fillInKnown(word, { ...folders, ...options }))
  // Any other path would be read as shell syntax, so the shell takes it from the environment.
  const plain = Object.entries(folders).filter(([, path]) => /^[\w/.@+-]+$/.test(path))
  const script = fillInKnown(command, Object.fromEntries(plain))
  if (shell === "powershell") {
    // To PowerShell, `${NAME}` is a variable of the script, and `${env:NAME}` one of the environment.
    const references = Object.keys(folders).map((name) => [name, `\${env:${name}}`])
    return ["pwsh", "-NoProfile", "-NonInteractive", "-Command", fillInKnown(script, Object.fromEntries(references))]
  }
  return [shell === "bash" || process.platform === "win32" ? "bash" : "/bin/sh", "-c", script]
}

/** Rejects with the reason if the process gives no exit code of its own. */
export async function runProcess(command: string[], { wrap, signal, ...launch }: Launch): Promise<HookOutput> {
  const output = { stdout: "", stderr: "" }
  const overflow = new AbortController()
  const { exit, timedOut } = await runInGroup({
    ...launch,
    ...prepareCommand(wrap?.(command) ?? command, launch.env),
    signal: AbortSignal.any([signal, overflow.signal]),
    onOutput(text, stream) {
      if (output[stream].length + text.length > MAX_OUTPUT) overflow.abort()
      else output[stream] += text
    },
  })
  if (overflow.signal.aborted) throw new Error(TOO_MUCH)
  if (timedOut) throw timeoutError(launch.timeoutMs)
  if (exit === null) throw new Error("it was ended by a signal")
  return { ...output, exit }
}

export async function post(handler: Handler, { env, input, timeoutMs, signal }: Launch): Promise<HookOutput> {
  const allowed = [handler.allowedEnvVars ?? []].flat()
  const headers = new Headers({ "content-type": "application/json" })
  for (const [name, value] of Object.entries(handler.headers ?? {})) {
    const valueOf = (_whole: string, braced?: string, bare = "") =>
      allowed.includes(braced ?? bare) ? (env[braced ?? bare] ?? "") : ""
    headers.set(name, String(value).replace(/\$\{(\w+)\}|\$(\w+)/g, valueOf))
  }
  const timeout = AbortSignal.timeout(timeoutMs)
  try {
    // A redirect would take the event, and perhaps a token, to an address that nobody has configured.
    const options = { method: "POST", headers, body: input, redirect: "error" } as const
    const response = await fetch(handler.url!, { ...options, signal: AbortSignal.any([signal, timeout]) })
    const stdout = await readBody(response)
    if (!response.ok) throw new Error(`its server answered with status ${response.status}`)
    return { exit: 0, stdout, stderr: "" }
  } catch (error) {
    throw timeout.aborted ? timeoutError(timeoutMs) : error
  }
}

async function readBody({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of body ?? []) {
    size += chunk.length
    if (size > MAX_OUTPUT) throw new Error(TOO_MUCH)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks).toString()
}

/** The variables that a script sets. A shell reads it, since it may refer to others, as in `PATH="$PATH:bin"`. */
export async function readExports(file: string, launch: Launch): Promise<Variables> {
  const script = 'env -0; printf "\\0"; . "$1" >/dev/null; env -0'
  const { stdout } = await runProcess(["bash", "-c", script, "bash", file], launch)
  const [before = [], after = []] = stdout.split("\0\0").map((listing) => listing.split("\0"))
  const changed = after.filter((entry) => entry.includes("=") && !before.includes(entry))
  return Object.fromEntries(changed.map((entry) => entry.split(/=(.*)/s, 2)))
}

function timeoutError(timeoutMs: number): Error {
  return new Error(`it took longer than ${timeoutMs / 1000} s`)
}
