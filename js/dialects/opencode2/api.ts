// The members of a plugin's context, by domain. A test compares them with the published types of `@opencode/plugin`.

/** The supported calls, as space-separated names by domain. */
export const CALLS: Record<string, string> = {
  agent: "get list",
  command: "list",
  credential: "activate",
  generate: "text",
  integration: "get list connect.external connect.key connection.active connection.resolve connection.status",
  "integration.command": "cancel connect status",
  "integration.oauth": "cancel complete connect status",
  mcp: "list",
  model: "default list",
  permission: "assert get list reply",
  plugin: "list",
  provider: "get list",
  reference: "list",
  session:
    "command compact context create generate get interrupt list move prompt remove switchAgent switchModel synthetic update wait",
  "session.instructions.entry": "list put remove",
  skill: "list",
  vcs: "base branch.list diff get status",
  websearch: "providers query",
  worktree: "create list refresh remove",
}

export const HOOKS: Record<string, string> = {
  aisdk: "language sdk",
  permission: "evaluate",
  session:
    "compaction context experimental.idle experimental.model.resolve fork generate http.request http.response model.request prompt retry title",
  shell: "create.before",
  tool: "execute.after execute.before",
}

/** The domains that have `transform` and `reload`. */
export const TRANSFORMS: string[] = [
  "agent",
  "command",
  "integration",
  "mcp",
  "model",
  "provider",
  "reference",
  "skill",
  "tool",
  "vcs",
  "websearch",
  "worktree",
]

/** Each of these calls rejects, and reports a warning. */
export const UNSUPPORTED_CALLS: Record<string, string> = {
  experimental: "generate.decisions generate.image terminal.read",
}

/** Each is accepted with a warning, and never runs. */
export const UNSUPPORTED_HOOKS: Record<string, string> = {
  session: "experimental.ws.handshake experimental.ws.receive experimental.ws.send",
}

export const UNSUPPORTED_TRANSFORMS: string[] = ["experimental.artifact"]
