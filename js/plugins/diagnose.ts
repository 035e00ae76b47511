// Turns what plugin code threw into a diagnostic that names the plugin, the stage, the place and the cause.
import { type Diagnostic, describeThrown, HostError } from "../diagnostics/error.ts"
import type { Owner } from "../hooks/instance.ts"
import { locate } from "../loader/index.ts"
import { addon } from "../native/addon.ts"

export function diagnoseThrown({ plugin, name, file: entry }: Owner, stage: string, thrown: unknown): Diagnostic {
  const timeout = hostDiagnostic(thrown)
  if (timeout?.plugin === plugin && timeout.stage === stage) return timeout
  const { message = describeThrown(thrown), file = entry, line, column } = locate(thrown, entry)
  const isLoading = stage === "import" || stage === "factory"
  const excerpt = file && line ? addon().excerptOf(file, line, column ?? 1) : null
  return {
    severity: "error",
    code: isLoading ? "plugin-failed" : "hook-failed",
    message: `${name} failed in its ${isLoading ? stage : `"${stage}" hook`}: ${message}`,
    plugin,
    stage,
    ...(file && { file }),
    ...(line && { line, column }),
    ...(excerpt && { excerpt }),
    help: /^Cannot find (module|package) '[^./]/.test(message)
      ? "Add the package to `dependencies` in the package.json of the plugin, or of its config directory."
      : "Correct the plugin, or disable it.",
  }
}

function hostDiagnostic(thrown: unknown): Diagnostic | undefined {
  try {
    return thrown instanceof HostError ? thrown.diagnostic : undefined
  } catch {
    // Even `instanceof` throws, on a revoked proxy.
    return undefined
  }
}
