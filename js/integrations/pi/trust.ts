// Decides whether a project's OpenCode files may run. pi's own trust prompt covers only pi's files.
import { createHash } from "node:crypto"
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { basename, dirname, join, relative } from "node:path"
import type { TrustRequest } from "opencode-plugin-host"
import type { Context, Settings } from "./api.ts"
import type { UserInterface } from "./interface.ts"

const MAX_SOURCES_SHOWN = 12
/** pi reads these from any project, without asking. */
const CONTEXT_FILES = ["AGENTS.md", "CLAUDE.md"]
const TRUST = "Trust them, until they change"
const DISTRUST = "Do not trust them"

interface TrustDeps {
  context: Context
  ui: UserInterface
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

  /** Returns "data" for a project that has only instruction files, which may be read although no code may run. */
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
    // pi trusts any folder that has none of its own files, so only a refusal from pi is meaningful.
    if (!context.isProjectTrusted()) return false
    const savedAnswer = this.#readSavedAnswer(project.fingerprint)
    if (savedAnswer !== undefined) return savedAnswer
    const { defaultProjectTrust = "ask" } = settings
    if (defaultProjectTrust !== "ask") return defaultProjectTrust === "always"
    // An RPC client cannot answer yet: pi reads its input only once the session has started.
    return context.mode === "tui" && this.#ask(project)
  }

  async #ask({ directory, sources, fingerprint }: TrustRequest): Promise<boolean> {
    const shownSources = sources.slice(0, MAX_SOURCES_SHOWN).map((source) => relative(directory, source))
    if (sources.length > shownSources.length) shownSources.push(`and ${sources.length - shownSources.length} more`)
    const title = `Trust the OpenCode files in ${directory}?\nThey can install packages and run code as you.`
    const choice = await this.#deps.ui.select(`${title}\n\n${shownSources.join("\n")}`, [DISTRUST, TRUST])
    if (choice === undefined) return false
    mkdirSync(dirname(this.#file), { recursive: true })
    writeFileSync(this.#file, JSON.stringify({ directory, fingerprint, trusted: choice === TRUST }))
    return choice === TRUST
  }

  #readSavedAnswer(fingerprint: string): boolean | undefined {
    try {
      const saved: { fingerprint?: string; trusted?: boolean } = JSON.parse(readFileSync(this.#file, "utf8"))
      return saved.fingerprint === fingerprint ? saved.trusted === true : undefined
    } catch {
      // A missing or damaged answer is asked for again.
      return undefined
    }
  }
}
