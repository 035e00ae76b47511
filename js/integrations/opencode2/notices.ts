// Tells the user about errors and unsupported features. OpenCode shows its server's output only with `--print-logs`,
// and a plugin cannot show a toast. So each message is also added to the next session, as a notice.
import type { Diagnostic, LogEntry } from "../../../index.js"
import { describeThrown, formatDiagnostic, HostError } from "../../diagnostics/error.ts"
import { SERVICE } from "../../diagnostics/journal.ts"
import type { Context, Message, ModelRequest } from "./api.ts"

/** The user sees only a notice's description. Its text marks it, so that it can be hidden from the model and plugins. */
const NOTICE_TEXT = `[${SERVICE} showed the user a notice here.]`

export function isNotice(message: Message): boolean {
  return "text" in message && message.text === NOTICE_TEXT
}

export class Notices {
  readonly #opencode: Context
  readonly #seenMessages = new Set<string>()
  #pending: Diagnostic[] = []

  constructor(opencode: Context) {
    this.#opencode = opencode
  }

  /** The host's `onLog`. Warnings go only to the log, because most are about config that OpenCode reads itself. */
  readonly log = ({ service, level, message, extra }: LogEntry): void => {
    if (service === SERVICE && level === "error" && extra) return this.report(extra as Diagnostic)
    if (level !== "debug") process.stderr.write(`${service}: ${level}: ${message}\n`)
  }

  readonly reportError = (error: unknown): void => {
    const message = `the bridge to OpenCode 2 met an error: ${describeThrown(error)}`
    this.report(error instanceof HostError ? error.diagnostic : { severity: "error", code: "failed", message })
  }

  report(diagnostic: Diagnostic): void {
    if (this.#seenMessages.has(diagnostic.message)) return
    this.#seenMessages.add(diagnostic.message)
    this.#pending.push(diagnostic)
    writeToLog(diagnostic)
  }

  /** For a failure that the user is waiting on. It is shown each time, and before the next prompt if that fails. */
  async reportNow(sessionID: string, diagnostic: Diagnostic): Promise<void> {
    writeToLog(diagnostic)
    await this.#addNotice(sessionID, [diagnostic]).catch(() => this.#pending.push(diagnostic))
  }

  async connect(): Promise<void> {
    const { session } = this.#opencode
    await session.hook("prompt", ({ sessionID }) => this.#showPending(sessionID).catch(this.reportError))
    for (const kind of ["context", "compaction", "generate"] as const) await session.hook(kind, removeNotices)
  }

  /** An error is shown after every start, and a warning once in each directory. */
  async #showPending(sessionID: string): Promise<void> {
    const { session, storage, location } = this.#opencode
    if (this.#pending.length === 0 || (await session.get({ sessionID })).parentID) return
    const pending = this.#pending.splice(0)
    const key = `warned:${location.directory}`
    const shownWarnings = ((await storage.get(key)) ?? []) as string[]
    const unseen = pending.filter(({ message }) => !shownWarnings.includes(message))
    if (unseen.length === 0) return
    await this.#addNotice(sessionID, unseen)
    const warnings = unseen.filter(({ severity }) => severity === "warning").map(({ message }) => message)
    await storage.set(key, [...shownWarnings, ...warnings])
  }

  async #addNotice(sessionID: string, diagnostics: Diagnostic[]): Promise<void> {
    const description = [`${SERVICE}:`, ...diagnostics.map(({ message }) => `- ${message}`)].join("\n")
    await this.#opencode.session.synthetic({ sessionID, text: NOTICE_TEXT, description, resume: false })
  }
}

function writeToLog(diagnostic: Diagnostic): void {
  process.stderr.write(`${SERVICE}: ${diagnostic.severity}: ${formatDiagnostic(diagnostic)}\n`)
}

function removeNotices(request: ModelRequest): void {
  request.messages = request.messages.filter(
    ({ content: [part] }) => part?.type !== "text" || part.text !== NOTICE_TEXT,
  )
}
