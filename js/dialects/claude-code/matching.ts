// Decides which hooks an event selects, by their `matcher` and their `if`.
import { addon } from "../../native/addon.ts"
import type { Layout } from "../../native/generated/data.ts"
import type { EventName, Hook } from "./definition.ts"
import type { ClaudeCall } from "./tool-calls.ts"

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

export const DECIDING_EVENTS: EventName[] = ["PreToolUse", "PermissionRequest"]
/** The events whose matcher is compared with a tool's name. */
export const TOOL_EVENTS: EventName[] = [...DECIDING_EVENTS, "PostToolUse", "PostToolUseFailure"]
const PROMPT_EVENTS: EventName[] = ["UserPromptSubmit", "UserPromptExpansion"]
/** The events whose hooks can refuse a tool call or a prompt. */
export const GUARD_EVENTS: EventName[] = [...DECIDING_EVENTS, ...PROMPT_EVENTS]

/** Whether a hook's answer can refuse a tool call. */
export function decidesCalls(hook: Hook): boolean {
  return DECIDING_EVENTS.includes(hook.event) && !runsInBackground(hook)
}

/** Whether a hook that gives no answer refuses what it would have checked. After `PermissionRequest`, a person decides. */
export function failsClosed(hook: Hook): boolean {
  return (hook.event === "PreToolUse" || PROMPT_EVENTS.includes(hook.event)) && !runsInBackground(hook)
}

export function runsInBackground({ handler }: Hook): boolean {
  return Boolean(handler.async || handler.asyncRewake)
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
