// Reads a Git repository through the `git` program.
import { execFile } from "node:child_process"
import { locateProgram } from "../../../lib/programs.ts"

export interface FileChange {
  file: string
  additions: number
  deletions: number
  status: "added" | "deleted" | "modified"
  patch?: string
}

/** Without `to`, the changes are those of the working tree, with its untracked files. */
interface Range {
  from: string
  to?: string
}

const MAX_OUTPUT_BYTES = 64 << 20
const TIMEOUT_MS = 30_000
/** Reading takes no lock, and starts none of the diff and monitor programs that a repository's config may name. */
const GLOBAL_OPTIONS = ["--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"]
const DIFF = ["diff", "--no-ext-diff", "--no-textconv", "--no-renames", "--no-color", "--relative"]
const STATUSES: Record<string, FileChange["status"]> = { A: "added", D: "deleted" }

export class Git {
  readonly #directory: string
  readonly #env: Record<string, string>

  private constructor(directory: string, env: Record<string, string>) {
    this.#directory = directory
    this.#env = env
  }

  /** Gives nothing outside a repository, or where Git is not installed. */
  static async open(directory: string, env: Record<string, string>): Promise<Git | undefined> {
    const git = new Git(directory, env)
    return (await git.#line("rev-parse", "--git-dir").catch(() => undefined)) ? git : undefined
  }

  currentBranch(): Promise<string | undefined> {
    return this.#line("branch", "--show-current")
  }

  async branches(): Promise<string[]> {
    return (await this.#line("for-each-ref", "--format=%(refname:short)", "refs/heads"))?.split("\n") ?? []
  }

  async defaultBranch(): Promise<{ name: string; ref: string } | undefined> {
    const remote = await this.#line("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
    if (remote) return { name: remote.replace(/^origin\//, ""), ref: remote }
    const branches = await this.branches()
    const name = ["main", "master"].find((each) => branches.includes(each))
    return name === undefined ? undefined : { name, ref: name }
  }

  /** Before the first commit, this is the empty tree. */
  async head(): Promise<string> {
    const commit = await this.#line("rev-parse", "--quiet", "--verify", "HEAD")
    return commit ?? (await this.#run("hash-object", "-t", "tree", "--stdin")).trim()
  }

  mergeBase(ref: string): Promise<string | undefined> {
    return this.#line("merge-base", "--end-of-options", ref, "HEAD")
  }

  async worktrees(): Promise<string[]> {
    const lines = (await this.#run("worktree", "list", "--porcelain")).split("\n")
    return lines.filter((line) => line.startsWith("worktree ")).map((line) => line.slice("worktree ".length))
  }

  /** With `context`, each change has a patch with that many lines around it. */
  async changes({ from, to }: Range, context?: number): Promise<FileChange[]> {
    const range = to ? [from, to] : [from]
    const patch = async (...args: string[]) =>
      context !== undefined && { patch: await this.#run(...DIFF, `--unified=${context}`, ...args) }
    const changes: FileChange[] = []
    const lettersAndFiles = await this.#fields(...DIFF, "-z", "--name-status", ...range)
    for (const [index, line] of (await this.#fields(...DIFF, "-z", "--numstat", ...range)).entries()) {
      const [letter = "", file = ""] = lettersAndFiles.slice(index * 2, index * 2 + 2)
      const status = STATUSES[letter] ?? "modified"
      changes.push({ file, ...parseCounts(line), status, ...(await patch(...range, "--", file)) })
    }
    for (const file of to ? [] : await this.#fields("ls-files", "-z", "--others", "--exclude-standard")) {
      const whole = ["--no-index", "--", "/dev/null", file]
      const counts = parseCounts(await this.#run(...DIFF, "--numstat", ...whole))
      changes.push({ file, ...counts, status: "added", ...(await patch(...whole)) })
    }
    return changes.sort((a, b) => (a.file < b.file ? -1 : 1))
  }

  async #line(...args: string[]): Promise<string | undefined> {
    return (await this.#run(...args)).trim() || undefined
  }

  async #fields(...args: string[]): Promise<string[]> {
    return (await this.#run(...args)).split("\0").slice(0, -1)
  }

  /** Exit code 1 is an answer: there are differences, or there is no such name. */
  #run(...args: string[]): Promise<string> {
    const options = { cwd: this.#directory, env: this.#env, maxBuffer: MAX_OUTPUT_BYTES, timeout: TIMEOUT_MS }
    return new Promise((resolve, reject) => {
      const child = execFile(locateProgram("git", this.#env), [...GLOBAL_OPTIONS, ...args], options, (error, stdout) =>
        error && error.code !== 1 ? reject(error) : resolve(stdout),
      )
      child.stdin?.end()
    })
  }
}

/** A binary file has "-" for both counts. */
function parseCounts(line: string): Pick<FileChange, "additions" | "deletions"> {
  const [additions, deletions] = line.split("\t")
  return { additions: Number(additions) || 0, deletions: Number(deletions) || 0 }
}
