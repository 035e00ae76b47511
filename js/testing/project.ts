// Creates a project and a home directory in a temporary folder, with an environment that points only there.
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs"
import { rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { dirname, join, resolve, sep } from "node:path"
import type { Files, TestOptions } from "../../types/testing.js"
import { variablesFor } from "./home.ts"

export const projectId = "test-project"

/** What programs need in order to start. None of these names a config. */
const inherited = ["PATH", "PATHEXT", "SystemRoot", "ComSpec", "TMPDIR", "TEMP", "TMP", "LANG"]

export class TemporaryProject {
  readonly #root = realpathSync.native(mkdtempSync(join(tmpdir(), "opencode-plugin-test-")))
  readonly directory = join(this.#root, "project")
  readonly home = join(this.#root, "home")
  readonly env = {
    ...Object.fromEntries(inherited.map((name) => [name, process.env[name]])),
    ...variablesFor(this.home),
    OPENCODE_TEST_MANAGED_CONFIG_DIR: this.#root,
  }

  start({ files = {}, config }: TestOptions): void {
    if (config && "opencode.json" in files) throw new TypeError('Give either `config` or `files["opencode.json"]`')
    mkdirSync(this.home)
    // The least that git accepts as a repository. The search for config stops at its root.
    for (const folder of ["objects", "refs"]) mkdirSync(join(this.directory, ".git", folder), { recursive: true })
    this.write({ ".git/HEAD": "ref: refs/heads/main\n", ".git/opencode": projectId })
    this.write(config ? { ...files, "opencode.json": config } : files)
  }

  /** Lists the plugin in the managed config, which leaves the project's and the user's to the test. */
  list(config: object): void {
    writeFileSync(join(this.#root, "opencode.json"), JSON.stringify(config))
  }

  write(files: Files): void {
    for (const [name, content] of Object.entries(files)) {
      const path = this.#locate(name)
      const verbatim = typeof content === "string" || ArrayBuffer.isView(content)
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(path, verbatim ? (content as string | Uint8Array) : JSON.stringify(content, null, 2))
    }
  }

  read(name: string): string {
    return readFileSync(this.#locate(name), "utf8")
  }

  /** Deletes the folder asynchronously, so that several test hosts can clean up at once. */
  remove(): Promise<void> {
    return rm(this.#root, { recursive: true, force: true, maxRetries: 3 })
  }

  #locate(name: string): string {
    const path = name.startsWith("~/") ? join(this.home, name.slice(2)) : resolve(this.directory, name)
    if ([this.directory, this.home].some((folder) => path.startsWith(folder + sep))) return path
    throw new TypeError(`"${name}" is outside the test's project. Give a path inside it, or one that starts with ~/.`)
  }
}
