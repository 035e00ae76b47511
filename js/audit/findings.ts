// The two kinds of thing that an audit finds.
import type { Diagnostic, Report } from "../diagnostics/error.ts"
import { addon } from "../native/addon.ts"
import type { Incompatibility } from "../native/generated/data.ts"

export type Tell = Report

/** OpenCode does not load the plugin, or cannot work with it. */
export function refuses(stage: string, message: string, help: string): Diagnostic {
  return { severity: "warning", code: "opencode-refuses", stage, message, help }
}

/** OpenCode loads it, and gives another result. */
export function differs(stage: string, message: string, help: string): Diagnostic {
  return { severity: "warning", code: "opencode-differs", stage, message, help }
}

export function tellSlip(slip: Incompatibility, tell: Tell): void {
  const warning = addon().mistakeWarning(slip)
  if (warning) tell(warning)
}
