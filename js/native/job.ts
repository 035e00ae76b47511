// Turns the Rust core's background jobs into promises.
import { HostError } from "../diagnostics/error.ts"
import { type Log, SERVICE } from "../diagnostics/journal.ts"
import type { Report } from "./generated/binding.ts"

/** Runs work on one of the addon's threads. `log` must not throw. */
export function job<Result>(start: (report: Report<Result>) => void, log?: Log): Promise<Result> {
  return new Promise((done, fail) => {
    start((notice, result) => {
      if (notice.kind === "log") log?.({ service: SERVICE, level: notice.level, message: notice.message })
      else if (notice.kind === "failed") fail(new HostError(notice.diagnostic))
      else done(result)
    })
  })
}
