// Fills a command's template with the arguments that the user typed and the output of its shell commands.
import { joinCommand } from "../lib/shell-words.ts"
import { systemShell } from "../loader/shell.ts"
import type { Layout } from "../native/generated/data.ts"

/** Runs a shell command under `enforce`, which may refuse or rewrite it. */
export interface ShellGuard {
  run(
    command: string,
    sessionID: string,
    execute: (command: string) => Promise<string>,
    abort?: AbortSignal,
  ): Promise<string>
}

export interface TemplateDeps {
  layout: Layout
  env: Record<string, string>
  shellGuard(): ShellGuard
  /** Cancels a permission request that one of the template's shell commands has raised. */
  abort: AbortSignal | undefined
}

export const PLACEHOLDER = /\$(?:\d+|ARGUMENTS)/g
const SHELL_OUTPUT = /!`([^`]+)`/

/**
 * Only `$ARGUMENTS` is replaced, since `$1` in a skill may be a price. `template` is `body` plus a note on its folder.
 */
export function fillSkill(body: string, template: string, typedArguments: string): string {
  if (!body.includes("$ARGUMENTS")) return `${template}\n\n${typedArguments}`.trim()
  return body.split("$ARGUMENTS").join(typedArguments) + template.slice(body.length)
}

/**
 * The template is split before the arguments are inserted, so nothing in them is taken for a placeholder or a command.
 */
export async function fillTemplate(
  deps: TemplateDeps,
  sessionID: string,
  template: string,
  typedArguments: string,
  mayRunShell: boolean,
): Promise<string> {
  const words = (typedArguments.match(/\[Image\s+\d+\]|"[^"]*"|'[^']*'|[^\s"']+/gi) ?? []).map((word) =>
    word.replace(/^["']|["']$/g, ""),
  )
  const placeholders = template.match(PLACEHOLDER) ?? []
  const highestPosition = Math.max(...placeholders.map((placeholder) => Number(placeholder.slice(1)) || 0))
  const argumentFor = (placeholder: string): string => {
    if (placeholder === "$ARGUMENTS") return typedArguments
    const position = Number(placeholder.slice(1))
    // The highest position takes all the words that are left.
    return position === highestPosition ? words.slice(position - 1).join(" ") : (words[position - 1] ?? "")
  }
  // `split` puts the shell commands at the odd indexes, between the pieces of text.
  const pieces = (mayRunShell ? template.split(SHELL_OUTPUT) : [template]).map(async (piece, index) =>
    index % 2 ? shellOutput(deps, sessionID, piece, argumentFor) : piece.replace(PLACEHOLDER, argumentFor),
  )
  const text = (await Promise.all(pieces)).join("")
  return (placeholders.length > 0 ? text : `${text}\n\n${typedArguments}`).trim()
}

/** Arguments are interpolated as in a plugin's `$`, so they stay text. An empty argument leaves no word behind. */
function shellOutput(
  { layout, env, shellGuard, abort }: TemplateDeps,
  sessionID: string,
  source: string,
  argumentFor: (placeholder: string) => string,
): Promise<string> {
  const script = source.replace(PLACEHOLDER, (placeholder) => (argumentFor(placeholder) === "" ? "" : placeholder))
  const pieces = script.split(PLACEHOLDER)
  const values = (script.match(PLACEHOLDER) ?? []).map(argumentFor)
  const $ = systemShell(layout.directory, env)
  const originalCommand = joinCommand(pieces, values)
  const execute = (approvedCommand: string): Promise<string> => {
    const shell =
      approvedCommand === originalCommand ? $(asTemplate(pieces), ...values) : $(asTemplate([approvedCommand]))
    return shell.nothrow().text()
  }
  return shellGuard().run(originalCommand, sessionID, execute, abort)
}

function asTemplate(pieces: string[]): TemplateStringsArray {
  return Object.assign([...pieces], { raw: pieces })
}
