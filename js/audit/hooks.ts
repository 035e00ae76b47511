// Version 1's hooks, watched for what OpenCode would do otherwise with them.
import { isRecord } from "../lib/plain.ts"
import { differs, type Tell, tellSlip } from "./findings.ts"
import { watchedTools } from "./tools.ts"

type Hook = (input: unknown, output?: unknown) => unknown

export function watchedHooks(hooks: ReadonlyMap<string, unknown>, tell: Tell): Map<string, unknown> {
  const watched = new Map(hooks)
  for (const [name, hook] of hooks) {
    if (name === "tool" && isRecord(hook)) watched.set(name, watchedTools(hook, tell))
    if (typeof hook === "function")
      watched.set(name, name === "event" ? watchedHandler(hook as Hook, tell) : watchedHook(name, hook as Hook, tell))
  }
  if (hooks.has("permission.ask")) {
    const help = 'Answer the event "permission.asked" through the client, or throw from "tool.execute.before".'
    tell(differs("permission.ask", 'OpenCode 1 never fires the "permission.ask" hook', help))
  }
  return watched
}

function watchedHook(name: string, hook: Hook, tell: Tell): Hook {
  return async (input, output) => {
    if (!isRecord(output)) return hook(input, output)
    const before = { ...output }
    await hook(input, output)
    for (const field of Object.keys(before))
      if (output[field] !== before[field]) tellSlip({ kind: "replaces", hook: name, field }, tell)
  }
}

function watchedHandler(handler: Hook, tell: Tell): Hook {
  return (input) => {
    try {
      return handler(input)
    } catch (error) {
      const message = 'in OpenCode 1, an "event" hook that throws at once hides the event from the plugins after it'
      tell(differs("event", message, "Make the hook `async`."))
      throw error
    }
  }
}
