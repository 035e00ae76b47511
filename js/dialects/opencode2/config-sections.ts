// The sections of the config that this dialect reads or edits. The SDK's type for the config lacks some of them.
import type { ProviderConfig } from "@opencode-ai/sdk/v2"

export interface Config {
  /** `plugin` is the id of the plugin that implements the command as a function. */
  command?: Record<string, { template?: string; description?: string; plugin?: string }>
  disabled_providers?: string[]
  mcp?: Record<string, Record<string, unknown>>
  model?: string
  provider?: Record<string, ProviderConfig>
  /** A string is short for a path or a repository. */
  references?: Record<string, string | { path?: string; repository?: string; description?: string; hidden?: boolean }>
  websearch?: false | { provider?: string }
  worktree?: { directory?: string }
}
