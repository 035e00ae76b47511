// Chooses the agent whose rules apply. A misspelt name is an error, because another agent's rules may allow more.
import type { Host } from "../../../index.js"
import { hostError } from "../../diagnostics/error.ts"

export function chooseAgent(host: Host, requestedAgent: string | undefined): string | undefined {
  const names = host.agents().map(({ name }) => name)
  if (requestedAgent === undefined || names.includes(requestedAgent)) return requestedAgent ?? names[0]
  throw hostError(
    "agent-unknown",
    `there is no agent named "${requestedAgent}"`,
    "`opencode-plugin-host list agents` names those that there are.",
  )
}
