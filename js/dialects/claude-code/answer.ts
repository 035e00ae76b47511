// Reads what a hook answered, from its exit code and its output.
import { isRecord } from "../../lib/plain.ts"
import type { EventName } from "./definition.ts"
import { DECIDING_EVENTS, GUARD_EVENTS } from "./matching.ts"

export interface HookOutput {
  exit: number
  stdout: string
  stderr: string
}

export interface Answer {
  /** Why the hook gave no answer. */
  failure?: string
  /** A mistake of the hook that does not keep its answer from counting. */
  warning?: string
  /** Present if the hook blocks or denies. */
  block?: string
  /** Present if the hook wants a person asked. */
  ask?: string
  allows?: boolean
  /** Present if the hook ends the turn. */
  stop?: string
  context?: string
  /** For the user, and not for the model. */
  notice?: string
  updatedInput?: Record<string, unknown>
  updatedOutput?: unknown
  /** What a `SessionStart` hook exported. */
  env?: Record<string, string>
}

const BLOCKING_EXIT = 2
/** How a shell ends if it cannot run or find its last command. */
const CANNOT_RUN_EXITS = [126, 127]
const MAX_TEXT = 10_000
const PLAIN_OUTPUT_EVENTS: EventName[] = ["SessionStart", "UserPromptSubmit", "UserPromptExpansion"]
const OBJECTIONS = new Set<unknown>(["deny", "block", "ask"])
const DECISION_KEY = /permi|deci/i
/** How dash and bash report a command that they cannot find. */
const NOT_FOUND = /^.*: (?:line )?\d+: (.+): (?:command )?not found$/m

export function readAnswer(event: EventName, output: HookOutput): Answer {
  const answer = parseAnswer(event, output)
  if (!GUARD_EVENTS.includes(event) || answer.failure !== undefined || isObjection(answer)) return answer
  // What a prompt's hook prints is text for the model, which may well quote JSON.
  const objection = DECIDING_EVENTS.includes(event) ? findEmbeddedObjection(output.stdout) : undefined
  return objection ?? findCrash(output) ?? answer
}

function parseAnswer(event: EventName, { exit, stdout, stderr }: HookOutput): Answer {
  const printed = stdout.trim()
  const json = parseObject(printed)
  const answer = json ? fromJson(json) : {}
  if (exit === BLOCKING_EXIT) return { ...answer, allows: false, block: answer.block || (toText(stderr.trim()) ?? "") }
  if (json) return answer
  if (exit !== 0) return exitFailure({ exit, stdout, stderr })
  if (PLAIN_OUTPUT_EVENTS.includes(event)) return { context: toText(printed) }
  return printed.startsWith("{") ? { failure: "its answer is not valid JSON" } : {}
}

function isObjection({ block, ask, stop }: Answer): boolean {
  return (block ?? ask ?? stop) !== undefined
}

/** Finds a JSON objection in output that has other text too. The JSON may be on one line or span several. */
function findEmbeddedObjection(stdout: string): Answer | undefined {
  const multilineJson = stdout.slice(stdout.indexOf("\n{") + 1, stdout.lastIndexOf("\n}") + 2)
  for (const piece of [...stdout.split("\n"), multilineJson]) {
    const json = parseObject(piece.trim())
    const answer = json && fromJson(json)
    if (!answer || !isObjection(answer)) continue
    const { block, ask, stop } = answer
    return { block, ask, stop, warning: "prints other text beside its JSON. Send that text to standard error" }
  }
  return undefined
}

/** A shell continues after a command that it cannot find, so a broken guard can look like one with no objection. */
function findCrash(output: HookOutput): Answer | undefined {
  const [, missing] = NOT_FOUND.exec(output.stderr.slice(0, MAX_TEXT)) ?? []
  if (missing === undefined) return CANNOT_RUN_EXITS.includes(output.exit) ? exitFailure(output) : undefined
  if (missing === "[[")
    return { failure: 'its shell has no `[[`. Set `"shell": "bash"`, or start a script with #!/bin/bash' }
  return { failure: `the command \`${missing}\` was not found. Install it, or test for it with \`command -v\`` }
}

function exitFailure({ exit, stderr }: HookOutput): Answer {
  return { failure: `it ended with exit code ${exit}: ${toText(stderr.trim()) ?? "no message"}` }
}

function parseObject(text: string): Record<string, unknown> | undefined {
  if (!text.startsWith("{")) return undefined
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

function fromJson(json: Record<string, unknown>): Answer {
  const specific = isRecord(json.hookSpecificOutput) ? json.hookSpecificOutput : {}
  // `PermissionRequest` nests its answer once more.
  const nested = isRecord(specific.decision) ? specific.decision : {}
  const decision =
    specific.permissionDecision ?? nested.behavior ?? findMisplacedObjection(json) ?? json.decision ?? undefined
  const reason =
    toText(specific.permissionDecisionReason ?? nested.message ?? json.reason ?? json.permissionDecisionReason) ?? ""
  const updatedInput = specific.updatedInput ?? nested.updatedInput
  const answer: Answer = {
    stop: json.continue === false || nested.interrupt === true ? (toText(json.stopReason) ?? reason) : undefined,
    context: toText(specific.additionalContext),
    notice: toText(json.systemMessage),
    updatedInput: isRecord(updatedInput) ? updatedInput : undefined,
    updatedOutput: specific.updatedToolOutput ?? specific.updatedMCPToolOutput,
  }
  if (decision === "deny" || decision === "block" || json.decision === "block") return { ...answer, block: reason }
  if (decision === "ask" || decision === "defer") return { ...answer, ask: reason }
  if (decision === "allow" || decision === "approve") return { ...answer, allows: true }
  return decision === undefined ? answer : { failure: `its decision ${JSON.stringify(decision)} is unknown` }
}

/** An objection counts even in the wrong place, or under a misspelt key. An approval does not. */
function findMisplacedObjection(json: Record<string, unknown>): unknown {
  const sections = Object.entries(json).flatMap(([key, value]) =>
    /^hook/i.test(key) && isRecord(value) ? [value] : [],
  )
  const fields = [json, ...sections].flatMap((section) => Object.entries(section))
  return fields.find(([key, value]) => DECISION_KEY.test(key) && OBJECTIONS.has(value))?.[1]
}

function toText(value: unknown): string | undefined {
  if (typeof value !== "string" || value === "") return undefined
  return value.length > MAX_TEXT ? `${value.slice(0, MAX_TEXT).toWellFormed()}\n[The rest is cut.]` : value
}
