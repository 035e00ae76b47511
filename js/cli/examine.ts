// Collects all of a host's problems, including those that appear only when tools are listed or plugins disposed of.
import type { Diagnostic, Host } from "../../index.js"
import { HostError } from "../diagnostics/error.ts"
import { isRecord } from "../lib/plain.ts"
import { thrownToDiagnostic } from "./thrown.ts"

/** Closes the host. */
export async function examine(host: Host): Promise<Diagnostic[]> {
  const failures = await host.tools().then(
    () => [],
    (error) => [listingFailed(error, host)],
  )
  await host.close()
  return [...host.diagnostics, ...failures]
}

function listingFailed(error: unknown, { plugins }: Host): Diagnostic {
  if (error instanceof HostError) return error.diagnostic
  const cause = thrownToDiagnostic(error)
  const stack = isRecord(error) ? String(error.stack) : ""
  const thrower = plugins.find(({ entry }) => entry && stack.includes(entry))
  return {
    ...cause,
    code: "hook-failed",
    message: `a "tool.definition" hook failed: ${cause.message}`,
    ...(thrower && { plugin: thrower.spec }),
    help: "Correct the plugin, or disable it.",
  }
}
