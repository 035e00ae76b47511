// Provides Bun's `$` on either runtime. Most plugins never run a command, so our implementation loads on first use.
import type { PluginInput } from "@opencode-ai/plugin"

type Shell = PluginInput["$"]

declare const Bun: { $: Shell & { Shell: new () => Shell; ShellError: unknown } }

/** Returns the `$` for plugins: Bun's own on Bun, and ours on Node. Without `env`, it uses the process's variables. */
export function pluginShell(cwd: string, env?: Record<string, string>): Shell {
  if (!process.versions.bun) return systemShell(cwd, env)
  // A new `Shell` lacks the helpers that `Bun.$` has.
  const { escape, braces, Shell, ShellError } = Bun.$
  return Object.assign(new Shell().cwd(cwd).env(env ?? process.env), { escape, braces, Shell, ShellError })
}

/** Runs commands in the system's shell, on Bun too. */
export function systemShell(cwd: string, env?: Record<string, string>): Shell {
  let shell: Shell | undefined
  const real = (): Shell =>
    (shell ??= (require("../bun-compat/shell/index.ts") as typeof import("../bun-compat/shell/index.ts")).createShell({
      cwd,
      env,
    }))
  // The target only makes the proxy callable. Every use goes to the real shell.
  return new Proxy(Function.prototype as Shell, {
    apply: (_, self, args) => Reflect.apply(real(), self, args),
    get: (_, key) => Reflect.get(real(), key),
    has: (_, key) => key in real(),
  })
}
