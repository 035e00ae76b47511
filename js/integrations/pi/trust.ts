// Decides whether a project's OpenCode files may run. pi's own question covers only pi's files.
import { createHash } from "node:crypto"
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { basename, dirname, join, relative } from "node:path"
import type { TrustRequest } from "opencode-plugin-host"
import type { Context, Settings } from "./api.ts"
import type { Interface } from "./interface.ts"

const MAX_SOURCES_SHOWN = 12
/** pi reads these from any project, without asking. */
const CONTEXT_FILES = ["AGENTS.md", "CLAUDE.md"]
const TRUST = "Trust them, until they change"
const DISTRUST = "Do not trust them"

interface TrustDeps {
  context: Context
  ui: Interface
  /** Where the extension keeps its files. */
  folder: string
  /** `--approve` or `--no-approve`. */
  flag: boolean | undefined
  settings: Settings
}

export class Trust {
  /** Set if the project's files were left out. */
  notice: string | undefined
  readonly #deps: TrustDeps
  readonly #file: string

  constructor(deps: TrustDeps) {
    this.#deps = deps
    this.#file = join(deps.folder, "trust", `${createHash("sha256").update(deps.context.cwd).digest("hex")}.json`)
  }

  async decide(project: TrustRequest): Promise<boolean | "data"> {
    const { flag, ui } = this.#deps
    if (!flag && project.sources.every((source) => CONTEXT_FILES.includes(basename(source))))
      return flag === undefined && "data"
    if (flag ?? (await this.#isTrusted(project))) return true
    this.notice =
      "This project's OpenCode plugins and rules are not loaded, because it is not trusted. " +
      "Run /opencode trust, or start pi with --approve."
    if (flag === undefined) ui.warnOnce(this.notice)
    return false
  }

  forget(): void {
    rmSync(this.#file, { force: true })
  }

  async #isTrusted(project: TrustRequest): Promise<boolean> {
    const { context, settings } = this.#deps
    // pi says yes for a folder that has none of its own files, so only its no means anything.
    if (!context.isProjectTrusted()) return false
    const remembered = this.#recall(project.fingerprint)
    if (remembered !== undefined) return remembered
    const { defaultProjectTrust = "ask" } = settings
    if (defaultProjectTrust !== "ask") return defaultProjectTrust === "always"
    // An RPC client cannot answer yet: pi reads its input only once the session has started.
    return context.mode === "tui" && this.#ask(project)
  }

  async #ask({ directory, sources, fingerprint }: TrustRequest): Promise<boolean> {
    const shown = sources.slice(0, MAX_SOURCES_SHOWN).map((source) => relative(directory, source))
    if (sources.length > shown.length) shown.push(`and ${sources.length - shown.length} more`)
    const title = `Trust the OpenCode files in ${directory}?\nThey can install packages and run code as you.`
    const choice = await this.#deps.ui.select(`${title}\n\n${shown.join("\n")}`, [DISTRUST, TRUST])
    if (choice === undefined) return false
    mkdirSync(dirname(this.#file), { recursive: true })
    writeFileSync(this.#file, JSON.stringify({ directory, fingerprint, trusted: choice === TRUST }))
    return choice === TRUST
  }

  #recall(fingerprint: string): boolean | undefined {
    try {
      const saved: { fingerprint?: string; trusted?: boolean } = JSON.parse(readFileSync(this.#file, "utf8"))
      return saved.fingerprint === fingerprint ? saved.trusted === true : undefined
    } catch {
      // A missing or damaged answer is asked for again.
      return undefined
    }
  }
}
