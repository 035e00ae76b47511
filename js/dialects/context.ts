// Builds the context that a plugin's factory gets as its first argument.
import type { PluginInput } from "@opencode-ai/plugin"
import type { Report } from "../diagnostics/error.ts"
import { pluginShell } from "../loader/shell.ts"

export type Answer = (request: Request) => Promise<Response>

/** The key of the handler behind the plugin's client. An isolated child process builds its own client on it. */
export const ANSWER = Symbol("answer")

/** Sends JSON to a dialect's `answer` function in the host's process, and returns its reply. */
export type CallHost = (dialect: string, request: string) => Promise<string>

export const CALL_HOST = Symbol("call host")

export type Context = PluginInput & { [ANSWER]?: Answer; [CALL_HOST]?: CallHost }

export interface ContextDeps extends Pick<PluginInput, "client" | "project" | "directory" | "worktree"> {
  /** Without it, the shell has the process's variables, and so sees those that a plugin sets later. */
  env?: Record<string, string>
  serverUrl(): URL
  answer: Answer
  callHost: CallHost
  report: Report
}

export function createContext(
  plugin: string,
  { env, serverUrl, answer, callHost, report, ...inputFields }: ContextDeps,
): Context {
  const register = (type: string): void =>
    report({
      severity: "warning",
      code: "unsupported",
      plugin,
      message: `the workspace type "${type}" is ignored: this host has no workspaces`,
    })
  return {
    ...inputFields,
    [ANSWER]: answer,
    [CALL_HOST]: callHost,
    experimental_workspace: { register },
    get serverUrl() {
      return serverUrl()
    },
    $: pluginShell(inputFields.directory, env),
  }
}
