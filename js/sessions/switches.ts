// Decides whether a tool is offered to a model, from the prompt's `tools` and the session's rules.
import type { Session, UserMessage } from "../../index.js"
import { addon } from "../native/addon.ts"

export function isOffered(
  session: Session | undefined,
  { tools = {} }: Pick<UserMessage, "tools">,
): (tool: { id: string }) => boolean {
  // A tool that is allowed for some calls is offered. The permission check decides each call.
  const rules = (session?.permission ?? []).filter(({ pattern, action }) => pattern === "*" || action !== "deny")
  const switches = [
    ...rules.map(({ permission, action }): [string, boolean] => [permission, action !== "deny"]),
    ...Object.entries(tools).map(([name, on]): [string, boolean] => [name, on !== false]),
  ]
  return ({ id }) => switches.length === 0 || addon().isSwitchedOn(id, switches)
}
