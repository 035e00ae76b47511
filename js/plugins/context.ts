// The first argument of a plugin's factory.
import type { PluginInput } from "@opencode-ai/plugin"
import type { Core } from "../core.ts"
import type { Server } from "../server/index.ts"

type Shell = PluginInput["$"]

declare const Bun: { $: Shell & { Shell: new () => Shell } }

export function createContext(
  { host, options, env: given, report }: Core,
  server: Server,
  plugin: string,
): PluginInput {
  const { directory, worktree, project } = host
  // Left to the process's variables, the shell also sees those that a plugin sets later.
  const env = options.env && given
  const register = (type: string): void =>
    report({
      severity: "warning",
      code: "unsupported",
      plugin,
      message: `the workspace type "${type}" is ignored: this host has no workspaces`,
    })
  return {
    client: server.client(plugin),
    project,
    directory,
    worktree,
    experimental_workspace: { register },
    get serverUrl() {
      return server.url()
    },
    $: process.versions.bun ? bunShell(directory, env) : nodeShell(directory, env),
  }
}

function bunShell(cwd: string, env?: Record<string, string>): Shell {
  // A shell of one's own lacks the helpers that `Bun.$` has.
  const { escape, braces, Shell, ShellError } = Bun.$ as typeof Bun.$ & { ShellError: unknown }
  return Object.assign(new Shell().cwd(cwd).env(env ?? process.env), { escape, braces, Shell, ShellError })
}

/** Most plugins never run a command, so the shell's code is evaluated at its first use. */
function nodeShell(cwd: string, env?: Record<string, string>): Shell {
  let shell: Shell | undefined
  const real = (): Shell =>
    (shell ??= (require("../bun/shell/index.ts") as typeof import("../bun/shell/index.ts")).createShell({ cwd, env }))
  return new Proxy((() => {}) as unknown as Shell, {
    apply: (_, self, args) => Reflect.apply(real(), self, args),
    get: (_, key) => Reflect.get(real(), key),
    has: (_, key) => key in real(),
  })
}
