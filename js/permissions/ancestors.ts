// Finds the ancestors of a subagent's session. Whatever their rules deny is denied to the subagent too.
import type { Session, Sessions, StoredMessage } from "../../index.js"
import { BoundedMap } from "../lib/bounded-map.ts"
import type { SessionRule } from "../native/generated/data.ts"

export type SessionReader = Pick<Sessions, "get" | "load" | "newestFirst">

/** An agent and the rules of its session, which are judged together. */
export interface Principal {
  agent: string
  rules: SessionRule[]
}

const MAX_REMEMBERED_SESSIONS = 10_000
/** These agents write into a session without becoming its current agent. */
const BACKGROUND_AGENTS = new Set(["compaction", "title", "summary"])

/**
 * Records the agent of each session's latest tool call. If the embedding program keeps its own history, no stored
 * message names that agent.
 */
export class Callers {
  readonly #latest = new BoundedMap<string, { agent: string; time: number }>(MAX_REMEMBERED_SESSIONS)

  record(sessionID: string, agent: string): void {
    this.#latest.delete(sessionID)
    this.#latest.set(sessionID, { agent, time: Date.now() })
  }

  since(sessionID: string, time: number): string | undefined {
    const latest = this.#latest.get(sessionID)
    return latest && latest.time >= time ? latest.agent : undefined
  }
}

/** Returns the agents and session rules whose denials apply to `agent` in the session `child`. */
export async function findAncestors(
  sessions: SessionReader,
  callers: Callers,
  child: Session,
  agent: string,
): Promise<Principal[]> {
  const ancestors: Principal[] = []
  const visited = new Set([child.id])
  let descendant = child
  while (descendant.parentID && !visited.has(descendant.parentID)) {
    const { parentID } = descendant
    visited.add(parentID)
    const parent = await sessions.load(parentID)
    const { latest, atStart, prompt } = readHistory(sessions.newestFirst(parentID), descendant.time.created)
    // Two agents' rules apply: the agent that started the child session, and the parent session's current agent.
    const current = callers.since(parentID, latest?.time.created ?? 0) ?? latest?.agent ?? parent?.agent
    const agents = new Set([atStart?.agent, current].filter((name) => name !== undefined))
    if (agents.size === 0) agents.add(agent)
    for (const name of agents) ancestors.push({ agent: name, rules: sessionRules(parent) })
    if (prompt?.role === "user" && prompt.tools)
      ancestors.push({ agent: current ?? agent, rules: switchesToRules(prompt.tools) })
    if (!parent) break
    descendant = parent
  }
  return ancestors
}

type MessageInfo = StoredMessage["info"]

/** The newest message, and the newest message and prompt at the time when the child was created. */
function readHistory(newestFirst: Iterable<StoredMessage>, created: number) {
  const found: { latest?: MessageInfo; atStart?: MessageInfo; prompt?: MessageInfo } = {}
  for (const { info } of newestFirst) {
    if (BACKGROUND_AGENTS.has(info.agent)) continue
    found.latest ??= info
    if (info.time.created > created) continue
    found.atStart ??= info
    if (info.role === "user") return { ...found, prompt: info }
  }
  return found
}

function switchesToRules(tools: Record<string, boolean>): SessionRule[] {
  return Object.entries(tools).map(([name, isOn]) => ({
    permission: name.toWellFormed(),
    pattern: "*",
    action: isOn === false ? "deny" : "allow",
  }))
}

/** A session's rules have not been validated, so one with an unknown action becomes `ask`. */
export function sessionRules(session: Session | undefined): SessionRule[] {
  return (session?.permission ?? []).map((rule: Partial<SessionRule> | null) => ({
    permission: String(rule?.permission ?? "*").toWellFormed(),
    pattern: String(rule?.pattern ?? "*").toWellFormed(),
    action: rule?.action === "allow" || rule?.action === "deny" ? rule.action : "ask",
  }))
}
