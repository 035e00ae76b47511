// Defines `HostError`, and formats diagnostics and thrown values as text.
import type { InspectOptions } from "node:util"
import type * as api from "../../index.js"

/** A diagnostic raised by the host, whose code is one of the documented ones. */
export type Diagnostic = api.Diagnostic & { code: api.DiagnosticCode }

export type Report = (diagnostic: Diagnostic) => void

export class HostError extends Error {
  override readonly name: string = "HostError"
  readonly code: api.DiagnosticCode
  readonly diagnostic: Diagnostic

  constructor(diagnostic: Diagnostic) {
    super(formatDiagnostic(diagnostic))
    this.code = diagnostic.code
    this.diagnostic = diagnostic
  }
}

export function hostError(code: api.DiagnosticCode, message: string, help?: string): HostError {
  return new HostError({ severity: "error", code, message, ...(help && { help }) })
}

export function hostClosed(): HostError {
  return hostError("closed", "the host is closed")
}

export function formatDiagnostic({ file, line, column, message, excerpt, help }: api.Diagnostic): string {
  const position = [file, line, column].filter((part) => part !== undefined).join(":")
  return [position ? `${position}: ${message}` : message, excerpt, help && `help: ${help}`].filter(Boolean).join("\n")
}

/** Loads `node:util` at first use, because that takes 5 ms on Bun and only failures need it. */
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
