// Runs one shell command.
import { existsSync } from "node:fs"
import { delimiter, isAbsolute, join } from "node:path"
import { type Ending, type Program, runInGroup } from "../lib/process-group.ts"
import { prepareCommand } from "../lib/programs.ts"

export interface Command extends Omit<Program, "argv" | "input"> {
  command: string
  shell: string | undefined
}

export async function runCommand({ command, shell, ...rest }: Command): Promise<Ending> {
  const program = shell ?? defaultShell()
  const isPowerShell = /(powershell|pwsh)(\.exe)?$/i.test(program)
  const flags = isPowerShell ? ["-NoProfile", "-NonInteractive", "-Command"] : ["-c"]
  return runInGroup({ ...rest, ...prepareCommand([program, ...flags, command], rest.env) })
}

/** The permission rules read a command as bash does, so the user's login shell is not used. */
function defaultShell(): string {
  if (process.platform === "win32") return "powershell.exe"
  const folders = [...(process.env.PATH?.split(delimiter).filter(isAbsolute) ?? []), "/bin"]
  return folders.map((folder) => join(folder, "bash")).find((path) => existsSync(path)) ?? "/bin/sh"
}
