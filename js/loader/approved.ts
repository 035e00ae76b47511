// Refuses to load code that `trust` did not approve, however late it is imported. The core stores the approvals.
import { HostError } from "../diagnostics/error.ts"
import { addon } from "../native/addon.ts"

export function checkImport(file: string, importer: string): void {
  const refusal = addon().checkImport(file, importer)
  if (refusal) throw new HostError(refusal)
}

/** Without `content`, as when the runtime reads the file itself, the core reads it from disk. */
export function checkContent(file: string, content?: Uint8Array): void {
  const refusal = addon().checkContent(file, content)
  if (refusal) throw new HostError(refusal)
}
