// The agent whose rules apply. A misspelt name is an error: under another's rules, more might be allowed.
import type { Host } from "../../../index.js"
import { HostError } from "../../diagnostics.ts"

export function chooseAgent(host: Host, wanted: string | undefined): string | undefined {
  const names = host.agents().map(({ name }) => name)
  if (wanted === undefined || names.includes(wanted)) return wanted ?? names[0]
  throw new HostError({
    severity: "error",
    code: "agent-unknown",
    message: `there is no agent named "${wanted}"`,
    help: "`opencode-plugin-host list agents` names those that there are.",
  })
}
