// Sets up the plugin that `check` examines, in a temporary project and home that hold nothing else.
import { existsSync, mkdtempSync, readFileSync, realpathSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import type { HostOptions } from "../../../index.js"
import { hostError } from "../../diagnostics/error.ts"
import type { TemporaryProject } from "../../testing/project.ts"
import { readJsonFile } from "../../lib/json.ts"
import { pack } from "./pack.ts"

export interface Subject {
  /** The plugin's real path, outside the temporary project. */
  path: string
  kind: "package" | "folder" | "file"
  /** The entry that lists the plugin in a config. */
  spec: string
  project: TemporaryProject
  env: HostOptions["env"]
}

export async function stage(requestedPath: string, project: TemporaryProject, signal: AbortSignal): Promise<Subject> {
  if (!existsSync(requestedPath))
    throw hostError(
      "plugin-not-found",
      `${requestedPath} does not exist`,
      "Give the folder of a package, or a plugin's file.",
    )
  const path = realpathSync.native(requestedPath)
  const manifest = join(path, "package.json")
  const folderKind = existsSync(manifest) ? "package" : "folder"
  const kind = statSync(path).isFile() ? "file" : folderKind
  // Dependencies come from the author's own registries.
  const npmrcFiles = { "~/.npmrc": join(homedir(), ".npmrc"), ".npmrc": join(path, ".npmrc") }
  const existingNpmrcFiles = Object.entries(npmrcFiles).filter(([, file]) => existsSync(file))
  project.start({ files: Object.fromEntries(existingNpmrcFiles.map(([name, file]) => [name, readFileSync(file)])) })
  const subject = { path, kind, project, env: subjectEnvironment(project) } as const
  if (kind !== "package") return { ...subject, spec: pathToFileURL(path).href }
  const tarball = await pack(path, mkdtempSync(join(project.home, "packed-")), signal)
  const { name } = readJsonFile(manifest) as { name: string }
  return { ...subject, spec: `${name}@file:${tarball}` }
}

/** The plugin may need the author's tokens, and the installers their caches. None of the author's config is read. */
function subjectEnvironment(project: TemporaryProject): HostOptions["env"] {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("OPENCODE_"))
  const caches = {
    npm_config_cache: join(homedir(), ".npm"),
    BUN_INSTALL_CACHE_DIR: join(homedir(), ".bun/install/cache"),
  }
  return { ...caches, ...Object.fromEntries(inherited), ...project.env }
}
