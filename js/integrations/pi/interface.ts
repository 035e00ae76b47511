// Shows permission requests, toasts and diagnostics through pi's dialogs and notifications.
import { stripVTControlCharacters } from "node:util"
import type { Diagnostic, LogEntry, PermissionAnswer, PermissionRequest, Plugin } from "opencode-plugin-host"
import type { Context, Level } from "./api.ts"
import { describeDiagnostic } from "./doctor.ts"

const MAX_LOG_LINES = 20
const REPLIES = { "Allow once": "once", "Always allow": "always", Reject: "reject" } as const

/** This outlives a session, so that a new one does not repeat the warnings. */
const shownWarnings = new Set<string>()

export function errorToMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** A project's files and a model's arguments must not be able to send commands to the terminal. */
function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, "\uFFFD")
}

export class UserInterface {
  /** The last lines that plugins logged or printed. */
  readonly recentLog: string[] = []
  readonly #context: Context
  #lastDialog: Promise<unknown> = Promise.resolve()
  #isClosed = false

  constructor(context: Context) {
    this.#context = context
  }

  /**
   * A plugin that forwards toasts and prompt text to pi. The host lists it as `piInterface`, which `doctor.ts` relies
   * on.
   */
  readonly piInterface: Plugin = async () => ({
    event: async ({ event }) => {
      if (event.type === "tui.prompt.append") this.#context.ui.pasteToEditor(printable(event.properties.text))
      if (event.type !== "tui.toast.show") return
      const { title, message, variant } = event.properties
      this.notify(title ? `${title}: ${message}` : message, variant === "success" ? "info" : variant)
    },
  })

  /** pi throws if the context of an ended session is used. */
  close(): void {
    this.#isClosed = true
  }

  notify(message: string, level: Level = "info"): void {
    if (this.#isClosed) return
    const text = printable(stripVTControlCharacters(String(message)))
    if (this.#context.hasUI) this.#context.ui.notify(text, level)
    else console.error("%s", text)
  }

  warnOnce(message: string): void {
    if (shownWarnings.has(message)) return
    shownWarnings.add(message)
    this.notify(message, "warning")
  }

  log({ service, level, message, extra }: LogEntry): void {
    if (service === "opencode-plugin-host" && extra && "severity" in extra) {
      const diagnostic = extra as Diagnostic
      // The extension has its own notice, which says what to do in pi.
      if (diagnostic.code === "untrusted") return
      const text = describeDiagnostic(diagnostic)
      return level === "error" ? this.notify(text, "error") : this.warnOnce(text)
    }
    if (this.recentLog.push(`${service}: ${message}`) > MAX_LOG_LINES) this.recentLog.shift()
    if (level === "error" && service !== "stderr") this.warnOnce(`${service}: ${message}`)
  }

  /** Tools run in parallel, and pi shows one dialog at a time. */
  select(title: string, options: string[], signal?: AbortSignal): Promise<string | undefined> {
    const answer = this.#lastDialog.then(() => this.#context.ui.select(printable(title), options, { signal }))
    this.#lastDialog = answer.catch(() => {})
    return answer
  }

  async askPermission(request: PermissionRequest, signal: AbortSignal): Promise<PermissionAnswer> {
    // This throws, because answering "reject" would tell the model that the user had said no.
    if (!this.#context.hasUI)
      throw new Error(`"${request.permission}" needs a person's approval, and pi is running without an interface.`)
    const { permission, patterns, always, diff, args } = request
    const detail = diff ?? (typeof args?.command === "string" ? args.command : JSON.stringify(args))
    const lines = [`Allow ${permission}: ${patterns.join(", ")}?`, detail]
    if (always.length > 0) lines.push(`"Always" covers: ${always.join(", ")}`)
    const choice = await this.select(lines.filter(Boolean).join("\n\n"), Object.keys(REPLIES), signal)
    return Object.entries(REPLIES).find(([label]) => label === choice)?.[1] ?? "reject"
  }
}
