// Converts a thrown value to a diagnostic. Plugin code runs in a child process, so only the stack tells where it
// failed.
import { existsSync } from "node:fs"
import { sep } from "node:path"
import { fileURLToPath } from "node:url"
import type { Diagnostic } from "../../index.js"
import { describeThrown, HostError } from "../diagnostics/error.ts"
import { describeFailure } from "../loader/failure.ts"
import type { Position } from "../loader/runtime.ts"
import { addon } from "../native/addon.ts"
import { ownFile } from "../native/files.ts"

export function thrownToDiagnostic(thrown: unknown): Diagnostic {
  if (thrown instanceof HostError) return thrown.diagnostic
  // The author's own line says more than one in a library that it called.
  const outsideDependencies = (frame: Position) =>
    frame.file.includes(`${sep}node_modules${sep}`) ? undefined : outsideHost(frame)
  const { file, line, column } =
    [outsideDependencies, outsideHost].map((trace) => describeFailure(thrown, trace)).find((found) => found.file) ?? {}
  const excerpt = file && line ? addon().excerptOf(file, line, column ?? 1) : null
  return {
    severity: "error",
    code: "failed",
    message: describeThrown(thrown),
    ...(file && { file, line, column }),
    ...(excerpt && { excerpt }),
  }
}

function outsideHost(frame: Position): Position | undefined {
  const file = frame.file.startsWith("file:") ? fileURLToPath(frame.file) : frame.file
  return existsSync(file) && !file.startsWith(ownFile(".") + sep) ? { ...frame, file } : undefined
}
