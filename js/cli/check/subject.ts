// The plugin under judgement, in a project and a home that have nothing else.
import { existsSync, mkdtempSync, readFileSync, realpathSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import type { HostOptions } from "../../../index.js"
import { hostError } from "../../diagnostics/error.ts"
import type { TemporaryProject } from "../../testing/project.ts"
import { pack } from "./pack.ts"

export interface Subject {
  /** Where its author has it. */
  path: string
  kind: "package" | "folder" | "file"
  /** As a config lists it. */
  spec: string
  project: TemporaryProject
  env: HostOptions["env"]
}

export async function stage(given: string, project: TemporaryProject, signal: AbortSignal): Promise<Subject> {
  if (!existsSync(given))
    throw hostError("plugin-not-found", `${given} does not exist`, "Give the folder of a package, or a plugin's file.")
  const path = realpathSync.native(given)
  const manifest = join(path, "package.json")
  const kind = statSync(path).isFile() ? "file" : existsSync(manifest) ? "package" : "folder"
  // Dependencies come from the author's own registries.
  const settings = { "~/.npmrc": join(homedir(), ".npmrc"), ".npmrc": join(path, ".npmrc") }
  const present = Object.entries(settings).filter(([, file]) => existsSync(file))
  project.start({ files: Object.fromEntries(present.map(([name, file]) => [name, readFileSync(file)])) })
  const subject = { path, kind, project, env: variables(project) } as const
  if (kind !== "package") return { ...subject, spec: pathToFileURL(path).href }
  const tarball = await pack(path, mkdtempSync(join(project.home, "packed-")), signal)
  return { ...subject, spec: `${JSON.parse(readFileSync(manifest, "utf8")).name}@file:${tarball}` }
}

/** The plugin may need the author's tokens, and the installers their caches. None of the author's config is read. */
function variables(project: TemporaryProject): HostOptions["env"] {
  const own = Object.entries(process.env).filter(([name]) => !name.startsWith("OPENCODE_"))
  const caches = {
    npm_config_cache: join(homedir(), ".npm"),
    BUN_INSTALL_CACHE_DIR: join(homedir(), ".bun/install/cache"),
  }
  return { ...caches, ...Object.fromEntries(own), ...project.env }
}
