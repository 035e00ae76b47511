// Runs a script in the system's shell and collects what it prints.
import { once } from "node:events"
import { access, mkdtemp, readFile, rm, writeFile } from "node:fs/promises"
import { constants, tmpdir } from "node:os"
import { join } from "node:path"
import type { Readable, Writable } from "node:stream"
import { findGitBash } from "../../lib/programs.ts"
import { isBinary, toBuffer } from "../bytes.ts"
import { which } from "../which.ts"
import { ShellOutput } from "./output.ts"
import type { Script } from "./script.ts"

export interface Settings {
  cwd?: string
  env?: Record<string, string | undefined>
  quiet?: boolean
}

const windows = process.platform === "win32"

/** Linux caps one argument at 128 KiB, and Git's bash re-parses its command line. Past this, a script is a file. */
const longestInlineScript = windows ? 0 : 100_000

/**
 * Brings bash closer to Bun's shell; shells that lack these features ignore them. `printf` and `test` are
 * programs in Bun, and bash's built-in ones would evaluate an argument that follows `-v`.
 */
const prelude = `shopt -s globstar 2>/dev/null
enable -n printf test [ 2>/dev/null
command_not_found_handle() { echo "bun: command not found: $1" >&2; return 1; }
${windows ? "export MSYS2_ARG_CONV_EXCL='*'\n" : ""}`

export async function run(script: Script, settings: Settings): Promise<ShellOutput> {
  if (script.redirects.length === 0) {
    const text = prelude + script.toString()
    if (Buffer.byteLength(text) <= longestInlineScript) return runShell(["-c", text], settings)
  }
  const scratch = await mkdtemp(join(tmpdir(), "opencode-shell-"))
  try {
    return await runThroughFiles(script, settings, scratch)
  } finally {
    await rm(scratch, { recursive: true, force: true })
  }
}

async function runThroughFiles(script: Script, settings: Settings, scratch: string): Promise<ShellOutput> {
  for (const redirect of script.redirects) {
    const path = join(scratch, redirect.variable)
    const content = "from" in redirect ? redirect.from : new Uint8Array()
    script.assign(redirect.variable, path)
    await writeFile(path, toBuffer(isBinary(content) ? content : await content.arrayBuffer()))
  }
  await writeFile(join(scratch, "script"), prelude + script.toString())
  const output = await runShell([join(scratch, "script")], settings)
  for (const redirect of script.redirects) {
    if ("to" in redirect) (await readFile(join(scratch, redirect.variable))).copy(toBuffer(redirect.to))
  }
  return output
}

async function runShell(args: string[], { cwd, env, quiet }: Settings): Promise<ShellOutput> {
  const { spawn } = process.getBuiltinModule("node:child_process")
  const [program, ...flags] = (shell ??= findShell())
  const child = spawn(program, [...flags, ...args], {
    cwd,
    env,
    stdio: ["inherit", "pipe", "pipe"],
    windowsHide: true,
  })
  const stdout = collect(child.stdout, quiet ? undefined : process.stdout)
  const stderr = collect(child.stderr, quiet ? undefined : process.stderr)
  try {
    const [code, signal] = (await once(child, "close")) as [number | null, NodeJS.Signals]
    return new ShellOutput(Buffer.concat(stdout), Buffer.concat(stderr), code ?? 128 + constants.signals[signal])
  } catch (error) {
    // Node blames the program when it is the directory that is missing.
    if (cwd) await access(cwd)
    throw error
  }
}

function collect(stream: Readable | undefined, echo?: Writable): Buffer[] {
  const chunks: Buffer[] = []
  // A child that could not start because file descriptors ran out has no streams.
  stream?.on("data", (chunk: Buffer) => {
    chunks.push(chunk)
    echo?.write(chunk)
  })
  return chunks
}

let shell: [program: string, ...flags: string[]] | undefined

/** Bash is preferred for what it shares with Bun's shell: braces, `&>`, `[[ ]]` and an `echo` that keeps backslashes. */
function findShell(): [string, ...string[]] {
  const bash = windows ? findGitBash(process.env) : (which("/bin/bash") ?? which("bash"))
  // The flags keep out start-up files, inherited functions and inherited options.
  if (bash) return [bash, "--norc", "-p"]
  if (!windows) return ["/bin/sh"]
  throw new Error(
    "On Windows, `$` needs Git's bash. Install Git for Windows and put it on the PATH, name a bash.exe in OPENCODE_GIT_BASH_PATH, or run on Bun.",
  )
}
