// The types of a parsed command line, and the exit codes.

export const exitCodes = { ok: 0, failed: 1, usage: 2, interrupted: 130 } as const

export const listKinds = ["plugins", "tools", "skills", "agents", "commands"] as const
export type ListKind = (typeof listKinds)[number]

export const sessionActions = ["list", "show", "export", "remove", "move", "approvals", "revoke"] as const
export type SessionAction = (typeof sessionActions)[number]

/** The flags of all commands. */
export interface Flags {
  directory?: string
  json?: boolean
  offline?: boolean
  disable?: string[]
  claudeCode?: boolean
  claudePlugin?: string[]
  /** True unless `--no-required` is given. */
  required?: boolean
  agent?: string
  scope?: string
  project?: string
  options?: Record<string, unknown>
  run?: boolean
  strict?: boolean
  timings?: boolean
  update?: boolean
  yes?: boolean
}

export interface Invocation {
  command: "doctor" | "check" | "list" | "why" | "call" | "trigger" | "emit" | "install" | "watch" | "mcp" | "sessions"
  operands: unknown[]
  flags: Flags
}
