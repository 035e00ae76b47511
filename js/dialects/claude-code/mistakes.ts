// Finds the mistakes in a plugin or settings file that show without running it.
import { accessSync, constants, existsSync } from "node:fs"
import { join, resolve } from "node:path"
import type { Diagnostic } from "../../diagnostics/error.ts"
import type { HostServices } from "../services.ts"
import type { Definition, Hook, Markdown } from "./definition.ts"
import { compileMatcher, failsClosed, TOOL_EVENTS } from "./matching.ts"
import { CLAUDE_NAMES } from "./tool-calls.ts"
import { folderVariables, type Variables } from "./variables.ts"

const MISPLACED_HOOK_FILES = [".claude-plugin/hooks/hooks.json", ".claude-plugin/hooks.json", "hooks.json"]
const INTERPRETERS = ["bash", "sh", "node", "python", "python3"]

/** Such as `@src/main.js` or `@$1`, and not `@scope/package`. */
const FILE_REFERENCE = /(?<=^|\s)@(?:\$\S+|[\w./~-]*\.[a-z]+\b)/

/** Such as `Bash(git *)`. In `Task(Create|Update)` and `Bash(.*)` the brackets are a regular expression's. */
const RULE_SYNTAX = /(?<=^|\|)(\w+)\((?![A-Z?|]|\.[*+]\)).+?\)(?=$|\|)/g

/** A part of a matcher that was meant for a built-in tool, which the matcher does not match. */
interface MissedTool {
  written: string
  tool: string
  isRule: boolean
}

export function findMistakes(definition: Definition, services: HostServices): Diagnostic[] {
  const folders = folderVariables(definition, services)
  const hooks = (definition.hooks ?? []).filter(({ unsupported }) => !unsupported)
  const inHooks = hooks.flatMap((hook) => {
    const found = [...matcherMistakes(hook), ...scriptMistakes(hook, folders, services.layout.directory)]
    return found.map((mistake) => ({ ...mistake, file: hook.file, ...(hook.line && { line: hook.line }) }))
  })
  return [...inHooks, ...misplacedHookFiles(definition), ...(definition.commands ?? []).flatMap(fileReferences)]
}

/** These only warn. Claude Code skips such a hook too, and a plugin may list it for another program. */
function matcherMistakes(hook: Hook): Diagnostic[] {
  return missedTools(hook).map(({ written, tool, isRule }) => {
    const message = `${JSON.stringify(written)} in the matcher of a ${hook.event} hook matches no built-in tool`
    const help = isRule
      ? `Use the matcher "${tool}", and put the rule into the hook's \`if\`.`
      : `Did you mean "${tool}"?`
    return { severity: "warning", code: "config-key", message, help }
  })
}

function missedTools({ event, matcher }: Hook): MissedTool[] {
  if (!TOOL_EVENTS.includes(event)) return []
  const rules = Array.from(matcher.matchAll(RULE_SYNTAX), ([written, name = ""]) => ({ written, name, isRule: true }))
  const alternatives = matcher.replace(RULE_SYNTAX, "").replace(/^\^?\((?:\?:)?([^()]*)\)\$?$/, "$1")
  // A word inside brackets, as in `mcp__files__(read|write|list)`, is only a part of a name.
  const names = alternatives
    .replace(/\(.*\)/, "()")
    .split(/[|,]/)
    .map((part) => {
      const written = part.trim()
      return { written, name: written.replace(/^\^|\$$|\.\*$/g, ""), isRule: false }
    })
  return [...rules, ...names].flatMap(({ name, ...part }) => {
    const tool = intendedTool(name)
    return tool && !mayMatch(matcher, tool) ? { ...part, tool } : []
  })
}

/** Allows for the host's own name, another case, and swapped letters. Any other name may be a plugin's tool. */
function intendedTool(written: string): string | undefined {
  const letters = (name: string) => name.charAt(0) + name.slice(1).split("").sort().join("")
  const lower = written.toLowerCase()
  return (
    CLAUDE_NAMES.get(lower) ?? [...CLAUDE_NAMES.values()].find((name) => letters(name.toLowerCase()) === letters(lower))
  )
}

function mayMatch(matcher: string, tool: string): boolean {
  try {
    return compileMatcher(matcher)(tool)
  } catch {
    // A hook whose matcher is invalid counts as matching every tool.
    return true
  }
}

/** Why a hook's command is sure to fail, if that shows without running it. */
export function findScriptFault(hook: Hook, definition: Definition, services: HostServices): string | undefined {
  return scriptMistakes(hook, folderVariables(definition, services), services.layout.directory)[0]?.message
}

function scriptMistakes(hook: Hook, folders: Variables, directory: string): Diagnostic[] {
  if (hook.handler.type !== "command" || process.platform === "win32") return []
  const [program = "", argument = ""] = plainWords(hook, folders)
  const isInterpreted = INTERPRETERS.includes(program)
  const script = isInterpreted ? argument : program
  if (!script.includes("/") || !/^[\w/.][\w/.@+ -]*$/.test(script)) return []
  const path = resolve(directory, script)
  try {
    accessSync(path, isInterpreted ? constants.F_OK : constants.X_OK)
    return []
  } catch {
    const exists = existsSync(path)
    const refuses = failsClosed(hook)
    const message = `the script ${path} of a ${hook.event} hook ${exists ? "is not executable" : "does not exist"}`
    const remedy = exists ? "Run `chmod +x` on it." : "Correct the path, or remove the hook."
    const refused = hook.event === "PreToolUse" ? "calls" : "prompts"
    const help = refuses ? `${remedy} Until then, the ${refused} that it matches are refused.` : remedy
    return [{ severity: refuses ? "error" : "warning", code: "hook-failed", message, help }]
  }
}

/** The words of a simple command. Anything more may deal with a missing script by itself, and gives no words. */
function plainWords({ handler: { command = "", args } }: Hook, folders: Variables): string[] {
  const fill = (word: string) =>
    word.replace(
      /\$\{(\w+)\}|\$(\w+)/g,
      (whole, braced?: string, bare: string = "") => folders[braced ?? bare] ?? whole,
    )
  if (args) return [command, ...args].map(fill)
  if (/[;&|\n]/.test(command)) return []
  const words = command.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? []
  return words.map((word) => fill(word.replace(/["']/g, "")))
}

function misplacedHookFiles({ root, hooks }: Definition): Diagnostic[] {
  // Beside hooks that were found, such a file is probably meant for another program.
  if (root === undefined || hooks?.length !== 0) return []
  const files = MISPLACED_HOOK_FILES.map((file) => join(root, file)).filter((file) => existsSync(file))
  return files.map((file) => ({
    severity: "warning",
    code: "config-key",
    message: "this file is in the wrong place, so its hooks never run",
    help: `Move it to ${join(root, "hooks/hooks.json")}.`,
    file,
  }))
}

function fileReferences({ name, body, path }: Markdown): Diagnostic[] {
  const [reference] = FILE_REFERENCE.exec(body.replace(/```[^]*?```|`[^`\n]*`/g, "")) ?? []
  if (!reference) return []
  const message = `\`${reference}\` in ${name} is not supported, so the model gets the file's name and not its content`
  return [{ severity: "warning", code: "unsupported", message, file: path }]
}
