// `Bun.which`: finds a program on the PATH.
import { accessSync, constants, statSync } from "node:fs"
import { basename, delimiter, extname, resolve } from "node:path"

export function which(command: string, options?: { PATH?: string; cwd?: string }): string | null {
  const cwd = options?.cwd ?? "."
  const searchPath = options?.PATH ?? process.env.PATH ?? ""
  const directories = basename(command) === command ? searchPath.split(delimiter).filter(Boolean) : ["."]
  const names = candidates(command)
  return directories.flatMap((directory) => names.map((name) => resolve(cwd, directory, name))).find(isProgram) ?? null
}

function candidates(command: string): string[] {
  if (process.platform !== "win32") return [command]
  const extensions = [".exe", ".cmd", ".bat"]
  return extensions.includes(extname(command).toLowerCase()) ? [command] : extensions.map((ending) => command + ending)
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}
