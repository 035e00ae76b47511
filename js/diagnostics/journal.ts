// Writes a host's log, and keeps its most recent diagnostics.
import type { DiagnosticCode, HostOptions, LogEntry } from "../../index.js"
import { BoundedMap } from "../lib/bounded-map.ts"
import { type Diagnostic, formatDiagnostic } from "./error.ts"

export const SERVICE = "opencode-plugin-host"

const MAX_DIAGNOSTICS = 200
const MAX_PRINTED = 2000

export type Log = (entry: LogEntry) => void

/** Ignores the logger's own errors. They cannot be logged, and inside a native callback they would end the process. */
export function safeLogger(onLog: NonNullable<HostOptions["onLog"]>): Log {
  return (entry) => {
    try {
      Promise.resolve(onLog(entry)).catch(() => {})
    } catch {}
  }
}

/** The log of a host that has no `onLog`. It prints each error and warning once. */
export function standardErrorLogger(mask = (text: string) => text): Log {
  const printed = new BoundedMap<string, true>(MAX_PRINTED)
  return ({ service, level, message, extra }) => {
    // An isolated plugin's standard error is passed on unchanged, as if the plugin ran in this process.
    if (service === "stderr") return console.error("%s", message)
    if (level !== "error" && level !== "warn") return
    const isDiagnostic = service === SERVICE && extra !== undefined && "severity" in extra
    const text = isDiagnostic ? formatDiagnostic(extra as Diagnostic) : message
    const line = `${service}: ${level === "warn" ? "warning" : level}: ${text}`
    if (printed.has(line)) return
    printed.set(line, true)
    // A project's files must not be able to send commands to the terminal.
    console.error("%s", mask(line.toWellFormed()).replace(/[^\P{Cc}\n\t]/gu, ""))
  }
}

export class Journal {
  readonly #diagnostics = new BoundedMap<string, Diagnostic>(MAX_DIAGNOSTICS)
  readonly log: Log
  /** Hides the config's secrets in what goes to standard error. It is set once the config has been read. */
  mask = (text: string): string => text

  constructor(onLog: HostOptions["onLog"]) {
    this.log = safeLogger(onLog ?? standardErrorLogger((text) => this.mask(text)))
  }

  /** Returns the diagnostics from `loading`, followed by those reported since, without duplicates. */
  withLoadDiagnostics(loading: Diagnostic[]): Diagnostic[] {
    const loadEntries = loading.map((diagnostic) => [diagnosticKey(diagnostic), diagnostic] as const)
    return [...new Map([...loadEntries, ...this.#diagnostics]).values()]
  }

  /** Removes all diagnostics with this code, once they no longer apply. */
  forgetCode(code: DiagnosticCode): void {
    for (const [key, diagnostic] of this.#diagnostics) if (diagnostic.code === code) this.#diagnostics.delete(key)
  }

  /** Removes a diagnostic that no longer applies. */
  forget(diagnostic: Diagnostic): void {
    this.#diagnostics.delete(diagnosticKey(diagnostic))
  }

  /** Records and logs a diagnostic, unless it is a duplicate. At the limit, the oldest one is dropped. */
  readonly report = (diagnostic: Diagnostic): void => {
    const key = diagnosticKey(diagnostic)
    if (this.#diagnostics.has(key)) return
    this.#diagnostics.set(key, diagnostic)
    this.#logDiagnostic(diagnostic)
  }

  /** Logs the diagnostics that are neither in `known` nor already recorded. */
  logNew(diagnostics: Diagnostic[], known: Diagnostic[] = []): void {
    const loggedKeys = new Set([...known.map(diagnosticKey), ...this.#diagnostics.keys()])
    for (const diagnostic of diagnostics)
      if (!loggedKeys.has(diagnosticKey(diagnostic))) this.#logDiagnostic(diagnostic)
  }

  #logDiagnostic(diagnostic: Diagnostic): void {
    const level = diagnostic.severity === "error" ? "error" : "warn"
    this.log({ service: SERVICE, level, message: diagnostic.message, extra: diagnostic })
  }
}

function diagnosticKey({ code, plugin, file, line, message }: Diagnostic): string {
  return [code, plugin, file, line, message].join("\0")
}
