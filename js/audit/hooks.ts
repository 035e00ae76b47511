// Wraps version 1's hooks, and reports where OpenCode would treat them differently.
import type { Report } from "../diagnostics/error.ts"
import { isRecord } from "../lib/plain.ts"
import { differenceWarning, reportMistake } from "./findings.ts"
import { watchedTools } from "./tools.ts"

type Hook = (input: unknown, output?: unknown) => unknown

export function watchedHooks(hooks: ReadonlyMap<string, unknown>, report: Report): Map<string, unknown> {
  const watched = new Map(hooks)
  for (const [name, hook] of hooks) {
    if (name === "tool" && isRecord(hook)) watched.set(name, watchedTools(hook, report))
    if (typeof hook === "function")
      watched.set(
        name,
        name === "event" ? watchedHandler(hook as Hook, report) : watchedHook(name, hook as Hook, report),
      )
  }
  if (hooks.has("permission.ask")) {
    const help = 'Answer the event "permission.asked" through the client, or throw from "tool.execute.before".'
    report(differenceWarning("permission.ask", 'OpenCode 1 never fires the "permission.ask" hook', help))
  }
  return watched
}

function watchedHook(name: string, hook: Hook, report: Report): Hook {
  return async (input, output) => {
    if (!isRecord(output)) return hook(input, output)
    const before = { ...output }
    await hook(input, output)
    for (const field of Object.keys(before))
      if (output[field] !== before[field]) reportMistake({ kind: "replaces", hook: name, field }, report)
  }
}

function watchedHandler(handler: Hook, report: Report): Hook {
  return (input) => {
    try {
      return handler(input)
    } catch (error) {
      const message = 'in OpenCode 1, an "event" hook that throws at once hides the event from the plugins after it'
      report(differenceWarning("event", message, "Make the hook `async`."))
      throw error
    }
  }
}
