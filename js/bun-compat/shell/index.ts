// Bun's `$`, as a facade over the system shell.
import type { PluginInput } from "@opencode-ai/plugin"
import { ShellError } from "./output.ts"
import { type Defaults, ShellPromise } from "./promise.ts"
import type { Settings } from "./run.ts"
import { Script } from "./script.ts"
import { braces, escape } from "./words.ts"

/** Unless `defaults` sets them, commands use the process's directory and variables, as `Bun.$` does. */
export function createShell(defaults: Pick<Settings, "cwd" | "env"> = {}): PluginInput["$"] {
  const settings: Defaults = { ...defaults, throws: true }

  function $(template: TemplateStringsArray, ...values: unknown[]): ShellPromise {
    if (!template?.raw) throw new Error("Please use '$' as a tagged template function: $`cmd arg1 arg2`")
    return new ShellPromise(new Script(template, values), settings)
  }

  function configure(changes: Partial<Defaults>) {
    Object.assign(settings, changes)
    return $
  }

  Object.setPrototypeOf($, Shell.prototype)
  // The published type promises a `stdin` on each command, which Bun does not have either.
  const shell: object = Object.assign($, {
    cwd: (cwd = defaults.cwd) => configure({ cwd }),
    env: (env = defaults.env) => configure({ env }),
    nothrow: () => configure({ throws: false }),
    throws: (throws: boolean) => configure({ throws }),
    braces,
    escape,
    Shell,
    ShellError,
    ShellPromise,
  })
  return shell as PluginInput["$"]
}

/** `new $.Shell()` gives a `$` with settings of its own. */
function Shell(): PluginInput["$"] {
  return createShell()
}
Object.setPrototypeOf(Shell.prototype, Function.prototype)
