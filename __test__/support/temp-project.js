// Temporary folders and projects for tests, benchmarks and scripts. Nothing here depends on a test runner.
import { execFileSync } from "node:child_process"
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"

export const checkout = fileURLToPath(new URL("../..", import.meta.url)).replace(/[\\/]$/, "")
export const underWine = "WINEHOMEDIR" in process.env
export const onWindows = process.platform === "win32"

/** All that git needs to accept a repository. Writing it saves a process, and works where there is no git. */
export const EMPTY_REPOSITORY = {
  ".git/HEAD": "ref: refs/heads/main\n",
  ".git/config": "[core]\n\trepositoryformatversion = 0\n",
  ".git/objects/.keep": "",
  ".git/refs/.keep": "",
}

const remaining = new Set()
process.once("exit", () => remaining.forEach(removeFolder))

/** Makes an empty folder, which is removed when the process ends at the latest. */
export function tempFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "plugin-host-")))
  remaining.add(folder)
  return folder
}

/** @param {string} folder */
export function removeFolder(folder) {
  remaining.delete(folder)
  // Under Wine, Bun cannot remove a tree. scripts/foreign/windows.sh removes them all at its end.
  if (!underWine) rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
}

/**
 * Makes a project with a home of its own. Paths are relative to the project, or to its home after `~/`. An object is
 * written as JSON.
 *
 * @param {Record<string, unknown>} files
 * @param {{ git?: boolean, env?: Record<string, string | undefined> }} options
 */
export function tempProject(files = {}, { git = true, env: variables } = {}) {
  const root = tempFolder()
  const directory = join(root, "project")
  const home = join(root, "home")
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    OPENCODE_TEST_MANAGED_CONFIG_DIR: join(root, "managed"),
    ...(onWindows && { USERPROFILE: home, SystemRoot: process.env.SystemRoot, TEMP: tmpdir() }),
    ...variables,
  }

  /** @param {string} name */
  const path = (name) => (name.startsWith("~/") ? join(home, name.slice(2)) : join(directory, name))

  /** @param {Record<string, unknown>} more */
  function write(more) {
    for (const [name, content] of Object.entries(more)) {
      const isRaw = typeof content === "string" || ArrayBuffer.isView(content)
      mkdirSync(dirname(path(name)), { recursive: true })
      writeFileSync(path(name), isRaw ? content : JSON.stringify(content, null, 2))
    }
  }

  mkdirSync(directory)
  mkdirSync(home)
  write({ ...(git && EMPTY_REPOSITORY), ...files })

  return {
    root,
    directory,
    home,
    env,
    path,
    write,
    /** @param {string} name */
    read: (name) => readFileSync(path(name), "utf8"),
    /** @param {string[]} args */
    git(...args) {
      const author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
      return execFileSync("git", [...author, ...args], { cwd: directory, env, stdio: "pipe", encoding: "utf8" }).trim()
    },
    /** OpenCode 1 installs its SDK into each config folder, unless a lock file there names it. */
    supplySdk() {
      const lock = { packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } }
      for (const folder of ["~/.config/opencode", ".opencode"])
        write({ [`${folder}/package-lock.json`]: lock, [`${folder}/node_modules/.keep`]: "" })
      symlinkSync(join(checkout, "node_modules"), join(root, "node_modules"))
    },
    remove: () => removeFolder(root),
  }
}
