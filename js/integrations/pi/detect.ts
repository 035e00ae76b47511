// A quick look for OpenCode's files, without loading the host. It may say yes too often, but must never miss one.
import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join } from "node:path"

const PROJECT_FILES = [".opencode", "opencode.json", "opencode.jsonc"]
const CONFIG_VARIABLE = /^OPENCODE_(CONFIG|PERMISSION)/

export function hasOpenCodeFiles(directory: string): boolean {
  const { env } = process
  if (Object.keys(env).some((name) => CONFIG_VARIABLE.test(name))) return true
  const places = [
    join(env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode"),
    join(homedir(), ".opencode"),
    env.OPENCODE_TEST_MANAGED_CONFIG_DIR ?? managedDirectory(),
  ]
  return places.some((place) => existsSync(place)) || isInProject(directory)
}

function managedDirectory(): string {
  if (process.platform === "darwin") return "/Library/Application Support/opencode"
  if (process.platform === "win32") return join(process.env.ProgramData ?? "C:\\ProgramData", "opencode")
  return "/etc/opencode"
}

function isInProject(folder: string): boolean {
  if (PROJECT_FILES.some((name) => existsSync(join(folder, name)))) return true
  return dirname(folder) !== folder && isInProject(dirname(folder))
}
