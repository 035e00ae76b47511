// Turns a host's diagnostics into thrown errors and warnings. A host only reports them, which a test would miss.
import type { Diagnostic, Host, LogEntry } from "../../index.js"
import { formatDiagnostic } from "../diagnostics/error.ts"
import { SERVICE } from "../diagnostics/journal.ts"
import { HostError } from "../host/index.ts"

/** The release that a real host installs, as in src/discovery/supplied.rs. */
const EFFECT = "effect@4.0.0-beta.83"

/** What has been printed, so that a suite says each thing once. */
const warned = new Set<string>()

export function isDifference({ code }: Diagnostic): boolean {
  return code === "opencode-refuses" || code === "opencode-differs"
}

/** Part of the plugin never runs, which a test that passes would not show. */
function isIgnoredCode({ code }: Diagnostic): boolean {
  return code === "hook-unknown" || code === "unsupported"
}

export function isHandlerFailure({ severity, stage }: Diagnostic): boolean {
  return severity === "error" && stage === "event"
}

export function printWarning({ service, extra }: LogEntry, isReported: typeof isDifference): void {
  if (service !== SERVICE || !extra) return
  const diagnostic = extra as Diagnostic
  if (!isReported(diagnostic) && !isIgnoredCode(diagnostic)) return
  const text = formatDiagnostic(diagnostic)
  if (!warned.has(text)) console.warn(text)
  warned.add(text)
}

export function requireLoaded(host: Host): void {
  const absent = host.plugins.find(({ status }) => status !== "loaded")
  const diagnostic =
    host.diagnostics.find(({ severity, plugin, stage }) => severity === "error" && plugin && stage !== "event") ??
    (absent && host.diagnostics.find(({ plugin }) => plugin === absent.spec))
  if (diagnostic) throw new HostError(withTestRemedy(diagnostic))
}

/** A test host has a cache of its own, so it never sees what the `install` command fetches. */
function withTestRemedy(diagnostic: Diagnostic): Diagnostic {
  const message = diagnostic.message.replace(/\nThe host has no copy to supply\..*/, "")
  const name = /Cannot find (?:package|module) '((?:@[^/']+\/)?[^/']+)/.exec(message)?.[1]
  if (message === diagnostic.message || !name) return diagnostic
  const spec = name === "effect" ? EFFECT : name
  return { ...diagnostic, message, help: `A test host installs nothing. Run \`npm install -D ${spec}\`.` }
}

/** Returns a function that throws the first matching diagnostic that it has not thrown before. */
export function createFailureCheck(host: Host, isFailure: (diagnostic: Diagnostic) => boolean): () => void {
  const raised = new Set<string>()
  return () => {
    const failure = host.diagnostics.find((each) => isFailure(each) && !raised.has(formatDiagnostic(each)))
    if (!failure) return
    raised.add(formatDiagnostic(failure))
    throw new HostError(failure)
  }
}
