// Runs the programs that a release needs.
import { join } from "node:path"
import spawn from "cross-spawn"

export const checkout: string = join(import.meta.dirname, "../..")

/** Returns what the program printed. Its errors go straight to the terminal. */
export function run(program: string, args: string[], cwd: string = checkout): string {
  const { status, stdout, error } = spawn.sync(program, args, { cwd, stdio: ["ignore", "pipe", "inherit"] })
  if (status !== 0) throw new Error(`\`${[program, ...args].join(" ")}\` failed: ${error?.message ?? stdout}`)
  return stdout.toString().trim()
}

export function isInstalled(program: string, ...args: string[]): boolean {
  return spawn.sync(program, args).status === 0
}
