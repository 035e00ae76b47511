// Checks the parts of the config that hold rules, after a `config` hook. The core reads a section of the wrong shape as
// empty, which would drop the rules that were in it.
import { isRecord } from "../lib/plain.ts"

/** Replaces a rule that JSON cannot hold. Leaving that rule out would allow what it may have been meant to deny. */
export const UNREADABLE_RULE = "[unreadable]"

const EFFECTS: unknown[] = ["allow", "ask", "deny"]

export interface Malformed {
  path: string[]
  /** What the value has to be, such as "an object". */
  expected: string
}

/** Whether the value at this path is a rule, or holds rules. */
export function isRulePath([section, , key]: string[]): boolean {
  const isRuleKey = (name: string | undefined) => name === "permission" || name === "permissions"
  return isRuleKey(section) || (section === "agent" && (key === undefined || isRuleKey(key)))
}

/** `permission` needs no check, because the core asks about a rule there that has no valid action. */
export function findMalformed(config: unknown): Malformed[] {
  if (!isRecord(config)) return []
  const inAgents = ifObject(config.agent, ["agent"], (agents) =>
    Object.entries(agents).flatMap(([name, value]) =>
      ifObject(value, ["agent", name], (agent) => checkList(agent.permissions, ["agent", name, "permissions"])),
    ),
  )
  return [...checkList(config.permissions, ["permissions"]), ...inAgents]
}

/** A hook removes a section by setting it to `null` or `undefined`. */
function isAbsent(value: unknown): boolean {
  return value === undefined || value === null
}

function ifObject(
  value: unknown,
  path: string[],
  checkInside: (value: Record<string, unknown>) => Malformed[],
): Malformed[] {
  if (isAbsent(value)) return []
  return isRecord(value) ? checkInside(value) : [{ path, expected: "an object" }]
}

function checkList(list: unknown, path: string[]): Malformed[] {
  if (isAbsent(list) || (Array.isArray(list) && Array.from(list).every(isListedRule))) return []
  return [{ path, expected: 'a list of { action, resource, effect }, with the effect "allow", "ask" or "deny"' }]
}

function isListedRule(rule: unknown): boolean {
  if (!isRecord(rule)) return false
  const { action = "*", resource = "*", effect } = rule
  const isText = (value: unknown) => typeof value === "string" && value !== UNREADABLE_RULE
  return isText(action) && isText(resource) && EFFECTS.includes(effect)
}
