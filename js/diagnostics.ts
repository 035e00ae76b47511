// Diagnostics as errors, as text, and as a host's bounded record of what went wrong while it ran.
import type { InspectOptions } from "node:util"
import type { Diagnostic, HostOptions, LogEntry } from "../index.js"

export const SERVICE = "opencode-plugin-host"

const MAX_KEPT = 200

export class HostError extends Error {
  override readonly name: string = "HostError"
  readonly code: string
  readonly diagnostic: Diagnostic

  constructor(diagnostic: Diagnostic) {
    super(formatDiagnostic(diagnostic))
    this.code = diagnostic.code
    this.diagnostic = diagnostic
  }
}

export function formatDiagnostic({ file, line, column, message, excerpt, help }: Diagnostic): string {
  const position = [file, line, column].filter((part) => part !== undefined).join(":")
  return [position ? `${position}: ${message}` : message, excerpt, help && `help: ${help}`].filter(Boolean).join("\n")
}

/** Loading `node:util` costs Bun 5 ms, which a start without failures does not pay. */
export function inspect(value: unknown, options: InspectOptions): string {
  return process.getBuiltinModule("node:util").inspect(value, options)
}

/** Plugins throw anything, even objects that throw when they are read. */
export function describeThrown(thrown: unknown): string {
  try {
    if (typeof thrown === "string") return thrown
    const message = (thrown as Error | undefined)?.message
    return typeof message === "string" && message ? message : inspect(thrown, { depth: 2, breakLength: Infinity })
  } catch {
    return "a value that cannot be read"
  }
}

/** A logger's own failure has nowhere to go, and inside a native callback it would end the process. */
export function safeLogger(onLog: HostOptions["onLog"]): (entry: LogEntry) => void {
  return (entry) => {
    try {
      Promise.resolve(onLog?.(entry)).catch(() => {})
    } catch {}
  }
}

export class Journal {
  readonly #kept = new Map<string, Diagnostic>()
  readonly log: (entry: LogEntry) => void

  constructor(onLog: HostOptions["onLog"]) {
    this.log = safeLogger(onLog)
  }

  /** Those of loading, then those of running. */
  after(loading: Diagnostic[]): Diagnostic[] {
    return [...new Map([...loading.map((each) => [identity(each), each] as const), ...this.#kept]).values()]
  }

  /** Forgets those of one kind, which no longer hold. */
  retract(code: string): void {
    for (const [key, diagnostic] of this.#kept) if (diagnostic.code === code) this.#kept.delete(key)
  }

  /** A repeat is dropped, and past the bound so is the oldest. */
  readonly report = (diagnostic: Diagnostic): void => {
    const key = identity(diagnostic)
    if (this.#kept.has(key)) return
    if (this.#kept.size === MAX_KEPT) this.#kept.delete(this.#kept.keys().next().value!)
    this.#kept.set(key, diagnostic)
    this.#logDiagnostic(diagnostic)
  }

  /** Logs those that `known` does not have. */
  announce(diagnostics: Diagnostic[], known: Diagnostic[] = []): void {
    const old = new Set([...known.map(identity), ...this.#kept.keys()])
    for (const diagnostic of diagnostics) if (!old.has(identity(diagnostic))) this.#logDiagnostic(diagnostic)
  }

  #logDiagnostic(diagnostic: Diagnostic): void {
    const level = diagnostic.severity === "error" ? "error" : "warn"
    this.log({ service: SERVICE, level, message: diagnostic.message, extra: diagnostic })
  }
}

function identity({ code, plugin, file, line, message }: Diagnostic): string {
  return [code, plugin, file, line, message].join("\0")
}
