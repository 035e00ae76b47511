// Builds the audit's warnings: OpenCode either refuses a plugin, or runs it with a different result.
import type { Diagnostic, Report } from "../diagnostics/error.ts"
import { addon } from "../native/addon.ts"
import type { Incompatibility } from "../native/generated/data.ts"

/** OpenCode does not load the plugin, or cannot work with it. */
export function refusalWarning(stage: string, message: string, help: string): Diagnostic {
  return { severity: "warning", code: "opencode-refuses", stage, message, help }
}

/** OpenCode loads the plugin, but the result differs from this host's. */
export function differenceWarning(stage: string, message: string, help: string): Diagnostic {
  return { severity: "warning", code: "opencode-differs", stage, message, help }
}

export function reportMistake(mistake: Incompatibility, report: Report): void {
  const warning = addon().mistakeWarning(mistake)
  if (warning) report(warning)
}
