// The types of one Claude Code plugin or settings file, as `src/discovery/claude_code/` reads it.

export interface Definition {
  name: string
  /** The plugin's folder, and the one for its data. A settings file has neither. */
  root?: string
  data?: string
  /** Whether it is a package of Agent Plugins 1.0. */
  isPortable?: boolean
  /** The `env` of the settings. */
  env?: Record<string, unknown> | null
  options?: Record<string, unknown>
  hooks?: Hook[]
  commands?: Markdown[]
  skills?: Markdown[]
  agents?: Markdown[]
  servers?: Record<string, Server>
}

export type EventName =
  | "Notification"
  | "PermissionRequest"
  | "PostCompact"
  | "PostToolUse"
  | "PostToolUseFailure"
  | "PreCompact"
  | "PreToolUse"
  | "SessionEnd"
  | "SessionStart"
  | "Stop"
  | "SubagentStart"
  | "SubagentStop"
  | "UserPromptExpansion"
  | "UserPromptSubmit"

export interface Hook {
  event: EventName
  matcher: string
  handler: Handler
  /** The feature that keeps this hook from running here, if there is one. */
  unsupported: string | null
  file: string
  line: number | null
}

export interface Handler {
  type: "command" | "http"
  command?: string
  /** If `args` is present, `command` is a program, and no shell is used. */
  args?: string[]
  shell?: string
  url?: string
  headers?: Record<string, string>
  allowedEnvVars?: string[]
  if?: string
  async?: boolean
  asyncRewake?: boolean
  /** In seconds. */
  timeout?: number
}

export interface Markdown {
  name: string
  /** The name that its file or folder gives it. */
  pathName: string
  description: string | null
  path: string
  body: string
  /** Only people may run it. */
  isManual: boolean
  takesArguments: boolean
  steps: number | null
}

export interface Server {
  command?: string
  args?: string[]
  cwd?: string
  env?: Record<string, string>
  url?: string
  headers?: Record<string, string>
}
