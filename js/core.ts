// What the parts of one host share. Each part is handed this, and none reaches for another.
import type { Diagnostic, Host, HostOptions, LogEntry } from "../index.js"
import type { Layout } from "./native.ts"

export interface Core {
  /** Usable while plugins are still loading: it then answers from what is loaded so far. */
  readonly host: Host
  readonly options: HostOptions
  readonly layout: Layout
  /** The host's variables. */
  readonly env: Record<string, string>
  /** The instructions of one of `host.skills()`. */
  skillBody(name: string): string
  /** Adds to `host.diagnostics`, which is bounded and drops repeats. */
  report(diagnostic: Diagnostic): void
  log(entry: LogEntry): void
}
