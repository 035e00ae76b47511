// Decides which hooks an event selects, by their `matcher` and their `if`.
import { addon } from "../../native/addon.ts"
import type { Layout } from "../../native/generated/data.ts"
import type { EventName, Hook } from "./definition.ts"
import { CLAUDE_NAMES, type ClaudeCall } from "./tool-calls.ts"

export interface HookEvent {
  name: EventName
  sessionID: string
  /** What a `matcher` is compared with. An event without it ignores matchers. */
  subject?: string
  call?: ClaudeCall
  /** The event's own part of standard input. */
  fields: Record<string, unknown>
  signal?: AbortSignal
}

/** The name that a tool had earlier. */
const OTHER_NAMES: Record<string, string> = { Agent: "Task" }

const DECIDING_EVENTS: EventName[] = ["PreToolUse", "PermissionRequest"]
const TOOL_EVENTS: EventName[] = [...DECIDING_EVENTS, "PostToolUse", "PostToolUseFailure"]
/** Such as `Bash(git *)`. In `Task(Create|Update)` and `Bash(.*)` the brackets are a regular expression's. */
const RULE_SYNTAX = /(?<=^|\|)(\w+)\((?![A-Z?|]|\.[*+]\)).+?\)(?=$|\|)/g

/** A part of a matcher that was meant for a built-in tool, which the matcher does not match. */
export interface MissedTool {
  written: string
  tool: string
  isRule: boolean
}

/** Whether a hook's answer can refuse a tool call. */
export function decidesCalls({ event, handler }: Hook): boolean {
  return DECIDING_EVENTS.includes(event) && !handler.async && !handler.asyncRewake
}

export function missedTools({ event, matcher }: Hook): MissedTool[] {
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

/** Throws if the matcher is an invalid regular expression. */
export function compileMatcher(matcher: string): (subject: string) => boolean {
  if (matcher === "" || matcher === "*") return () => true
  if (/^[\w\s|,-]+$/.test(matcher)) {
    const names = matcher.split(/[|,]/).map((name) => name.trim())
    return (subject) => names.includes(subject) || names.includes(OTHER_NAMES[subject] ?? subject)
  }
  const pattern = new RegExp(matcher)
  return (subject) => pattern.test(subject) || pattern.test(OTHER_NAMES[subject] ?? subject)
}

/** As in Claude Code, a hook with an `if` runs only for tool events. */
export function meetsCondition({ handler }: Hook, { call }: HookEvent, { directory, home }: Layout): boolean {
  if (typeof handler.if !== "string") return true
  if (!call) return false
  const { command, file_path, url, subagent_type, skill, path } = call.input
  const subject = String(command ?? file_path ?? url ?? subagent_type ?? skill ?? path ?? "")
  return addon().meetsCondition(handler.if, call.name.toWellFormed(), subject.toWellFormed(), directory, home)
}
