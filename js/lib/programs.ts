// Finds the programs that the host starts in a project's folder, and builds their command lines. Only Windows needs it.
//
// Given a bare name, Windows looks in the working folder before the PATH. A `git.exe` in a project that nobody has
// trusted would then run in place of git.
import { existsSync } from "node:fs"
import { basename, delimiter, extname, isAbsolute, join } from "node:path"

type Variables = Record<string, string | undefined>

const EXECUTABLES = [".com", ".exe"]
/** For a caller that uses cross-spawn. Node's own `spawn` does not start a batch file, such as `npx`. */
export const EXECUTABLES_AND_BATCH_FILES = [...EXECUTABLES, ".bat", ".cmd"]

/** What to pass to `spawn` for this program. On Windows, throws if a bare name is not on the PATH. */
export function locateProgram(name: string, env: Variables, extensions = EXECUTABLES): string {
  if (process.platform !== "win32" || basename(name) !== name) return name
  const path = (name === "bash" ? findGitBash(env) : undefined) ?? findOnPath(name, env, extensions)
  if (path) return path
  throw Object.assign(new Error(`spawn ${name} ENOENT: it is not on the PATH`), { code: "ENOENT" })
}

const SCRIPT_VARIABLE = "OPENCODE_SHELL_SCRIPT"

/** The command line and the variables to start a command with, so that it runs as it is written. */
export function prepareCommand([name = "", ...args]: string[], env: Variables): { argv: string[]; env: Variables } {
  const program = locateProgram(name, env)
  const [flag, script, ...rest] = args
  const isBashScript = flag === "-c" && /^(ba)?sh(\.exe)?$/i.test(basename(program))
  if (process.platform !== "win32" || !isBashScript) return { argv: [program, ...args], env }
  // Git's bash halves doubled backslashes in its command line, and would run another script than the rules have read.
  const run = `eval "unset -v ${SCRIPT_VARIABLE}; \${${SCRIPT_VARIABLE}?}"`
  return { argv: [program, "-c", run, ...rest], env: { ...env, [SCRIPT_VARIABLE]: script } }
}

/** By the path of each `git`, the bash that came with it. */
const gitBashes = new Map<string, string | undefined>()

/** For Windows. It is found through `git`, because the `bash` on the PATH is often WSL's, which runs in another system. */
export function findGitBash(env: Variables): string | undefined {
  const named = variable("OPENCODE_GIT_BASH_PATH", env)
  if (named) return basename(named) === named ? findOnPath(named, env) : [named, `${named}.exe`].find(existsSync)
  const git = findOnPath("git", env)
  if (!git) return undefined
  if (!gitBashes.has(git)) gitBashes.set(git, bashBeside(git))
  return gitBashes.get(git)
}

function bashBeside(git: string): string | undefined {
  const { spawnSync } = process.getBuiltinModule("node:child_process")
  // The `git` of Scoop or Chocolatey only starts the real one, which knows where it is.
  const helpers = spawnSync(git, ["--exec-path"], { windowsHide: true }).stdout?.toString().trim()
  const roots = [...(helpers ? [join(helpers, "../../..")] : []), join(git, "../.."), join(git, "../../..")]
  return roots.map((root) => join(root, "bin/bash.exe")).find(existsSync)
}

function findOnPath(name: string, env: Variables, extensions = EXECUTABLES): string | undefined {
  const folders = (variable("PATH", env) ?? "").replaceAll('"', "").split(delimiter).filter(isAbsolute)
  const files = extensions.includes(extname(name).toLowerCase())
    ? [name]
    : extensions.map((extension) => name + extension)
  return folders.flatMap((folder) => files.map((file) => join(folder, file))).find(existsSync)
}

/** Windows ignores the case of a variable's name. What `env` lacks comes from this process, as the PATH does in `spawn`. */
function variable(name: string, env: Variables): string | undefined {
  return env[name] ?? Object.entries(env).find(([key]) => key.toUpperCase() === name)?.[1] ?? process.env[name]
}
