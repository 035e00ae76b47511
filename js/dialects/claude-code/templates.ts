// Rewrites a command of Claude Code as a template of the host, which keeps arguments as text and guards its shell.
import { joinCommand } from "../../lib/shell-words.ts"
import { fillInKnown, type Variables } from "./variables.ts"

const INLINE_SHELL = /!`([^`]+)`/
const FENCED_SHELL = /^```!\s*\n([^`]+?)\n```$/gm
const POSITION = /\$ARGUMENTS\[(\d+)\]|\$(\d+)/g
const BARE_ARGUMENTS = /(?<=\s)\$ARGUMENTS(?=\s|$)/g

/** In the host's templates, the highest position takes all remaining words. This unused position absorbs them. */
const LAST_POSITION = "$999"
const EACH_WORD = [...Array.from({ length: 99 }, (_, index) => `$${index + 1}`), LAST_POSITION].join(" ")

export function runsShell(body: string): boolean {
  return INLINE_SHELL.test(body) || body.includes("```!")
}

export function toTemplate(body: string, variables: Variables): string {
  // Claude Code counts positions from 0, and the host from 1.
  const renumbered = body.replace(
    POSITION,
    (_whole, indexed?: string, plain?: string) => `$${Number(indexed ?? plain) + 1}`,
  )
  const pieces = renumbered.replace(FENCED_SHELL, (_whole, script: string) => `!\`${script}\``).split(INLINE_SHELL)
  const template = pieces
    .map((piece, index) => (index % 2 ? `!\`${toScript(piece, variables)}\`` : fillInKnown(piece, variables)))
    .join("")
  return renumbered === body ? template : template + LAST_POSITION
}

function toScript(script: string, variables: Variables): string {
  const words = script.replace(BARE_ARGUMENTS, () => EACH_WORD)
  const parts = words.split(new RegExp(`\\$\\{(${Object.keys(variables).join("|")})\\}`))
  const names = parts.filter((_part, index) => index % 2 === 1)
  return joinCommand(
    parts.filter((_part, index) => index % 2 === 0),
    names.map((name) => variables[name]!),
  )
}
