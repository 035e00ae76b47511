// The `$` of a plugin under test: each command is recorded and, given a script, answered without being run.
import type { PluginInput } from "@opencode-ai/plugin"
import type { TestOptions } from "../../types/testing.js"
import { Script, ScriptedCommand, ShellOutput } from "../loader/scripted-command.ts"

type Shell = PluginInput["$"]
type Results = NonNullable<TestOptions["shell"]>

export function recordedShell(real: Shell, results: Results | undefined, commands: string[]): Shell {
  let throws = true

  function $(template: TemplateStringsArray, ...values: Parameters<Shell>[1][]): unknown {
    if (!template?.raw) return real(template, ...values)
    const command = String.raw(template, ...values.map(asText)).trim()
    if (!results) {
      commands.push(command)
      return real(template, ...values)
    }
    return new ScriptedCommand(new Script(template, values), throws, () => {
      commands.push(command)
      return answer(results, command)
    })
  }

  function setThrows(value: boolean): typeof $ {
    throws = value
    real.throws(value)
    return $
  }

  const settings = {
    cwd(cwd?: string) {
      real.cwd(cwd)
      return $
    },
    env(env?: Record<string, string | undefined>) {
      real.env(env)
      return $
    },
    throws: setThrows,
    nothrow: () => setThrows(false),
  }
  return Object.setPrototypeOf(Object.assign($, settings), real)
}

function asText(value: unknown): string {
  if (Array.isArray(value)) return value.map(asText).join(" ")
  return String(typeof value === "object" && value && "raw" in value ? value.raw : value)
}

async function answer(results: Results, command: string): Promise<ShellOutput> {
  const scripted = Object.entries(results).find(([pattern]) => matches(pattern, command))?.[1]
  if (scripted === undefined) {
    throw new Error(`No result is scripted for the command ${JSON.stringify(command)}. Add it, or "*", to \`shell\`.`)
  }
  const result = typeof scripted === "function" ? await scripted(command) : scripted
  const { stdout = "", stderr = "", exitCode = 0 } = typeof result === "string" ? { stdout: result } : result
  return new ShellOutput(Buffer.from(stdout), Buffer.from(stderr), exitCode)
}

function matches(pattern: string, command: string): boolean {
  const literals = pattern.split("*").map((literal) => literal.replace(/[^\w\s]/g, "\\$&"))
  return new RegExp(`^${literals.join(".*")}$`, "s").test(command)
}
