// Coordinates the Claude Code plugins of one host. The host calls plugins in turn, but Claude Code runs an event's
// hooks in parallel. So the first plugin in a chain starts every plugin's hooks, and each plugin then applies its own
// answers.
import { BoundedMap } from "../../lib/bounded-map.ts"
import { isRecord } from "../../lib/plain.ts"
import type { HostServices } from "../services.ts"
import type { Answer } from "./answer.ts"
import type { HookEvent } from "./matching.ts"
import type { HookRunner } from "./runner.ts"
import { Sessions } from "./sessions.ts"
import type { ClaudeCall } from "./tool-calls.ts"

/** What is kept of a tool call between its hooks. */
export interface CallState {
  calls: ClaudeCall[]
  startedAt: number
  isAllowed?: boolean
  isAsked?: boolean
  /** Text for the model that is still to be added to the result, and text that has been. */
  notes: string[]
  addedNotes: string[]
}

type Batch = Map<HookRunner, Promise<Answer[]>>

/** A call that is refused or never reported has no last hook that could remove its state. */
const MAX_CALLS = 256
const MAX_SESSIONS_ENDED = 32

export class HookGroup {
  readonly sessions: Sessions
  readonly calls: Map<string, CallState> = new BoundedMap(MAX_CALLS)
  readonly #services: HostServices
  /** Oldest first. During a reload, a plugin has both an old and a new runner. */
  #runners: HookRunner[] = []
  readonly #batches = new WeakMap<object, Batch>()
  #stopListening: (() => void) | undefined
  #closing: Promise<unknown> | undefined

  constructor(services: HostServices) {
    this.#services = services
    this.sessions = new Sessions(services)
  }

  add(runner: HookRunner): void {
    this.#runners.push(runner)
    this.#stopListening ??= this.#services.on("*", (event) => this.#handleEvent(event))
  }

  async remove(runner: HookRunner): Promise<void> {
    // A reload disposes of a plugin too, and ends no session.
    if (this.#services.isClosing()) {
      this.#closing ??= this.#endAllSessions()
      await this.#closing
    }
    this.#runners = this.#runners.filter((other) => other !== runner)
    await runner.close()
    if (this.#runners.length > 0) return
    this.#stopListening?.()
    this.#stopListening = undefined
    this.sessions.removeFiles()
  }

  /** Returns one runner's answers. `key` is the hook's output object, which every plugin in one chain shares. */
  answers(runner: HookRunner, key: object, describe: () => HookEvent[]): Promise<Answer[]> {
    let batch = this.#batches.get(key)
    if (!batch?.has(runner)) {
      const others = this.#activeRunners().filter((other) => other.services.plugin !== runner.services.plugin)
      batch = runAll([runner, ...others], describe())
      this.#batches.set(key, batch)
    }
    const answers = batch.get(runner)!
    // A caller may fire a hook again with the same object.
    batch.delete(runner)
    return answers
  }

  /** Runs the hooks of a session's start once, and gives their answers by plugin. */
  start(sessionID: string, signal?: AbortSignal): Promise<Map<string, Answer[]>> {
    const state = this.sessions.stateOf(sessionID)
    if (state.started) return state.started
    const hasReplies = this.#services.sessions
      .messages(sessionID)
      .some(({ info, parts }) => info.role === "assistant" && parts.length > 0)
    const started = this.#runStartHooks(sessionID, hasReplies ? "resume" : "startup", signal)
    state.started = started
    return started
  }

  async #runStartHooks(sessionID: string, source: string, signal?: AbortSignal): Promise<Map<string, Answer[]>> {
    const state = this.sessions.stateOf(sessionID)
    state.isSubagent = this.sessions.parentOf(sessionID) !== undefined
    const event: HookEvent = state.isSubagent
      ? { name: "SubagentStart", sessionID, subject: state.agent ?? "", fields: {}, signal }
      : { name: "SessionStart", sessionID, subject: source, fields: { source }, signal }
    const byPlugin = await this.#fire(event)
    for (const { env } of [...byPlugin.values()].flat()) Object.assign(state.env, env)
    if (signal?.aborted) state.started = undefined
    return byPlugin
  }

  #activeRunners(): HookRunner[] {
    const loaded = new Set(
      this.#services.current().plugins.flatMap(({ spec, status }) => (status === "loaded" ? spec : [])),
    )
    const newest = new Map(this.#runners.map((runner) => [runner.services.plugin, runner]))
    return [...newest.values()].filter(({ services }) => loaded.has(services.plugin))
  }

  async #fire(event: HookEvent): Promise<Map<string, Answer[]>> {
    const byPlugin = new Map<string, Answer[]>()
    for (const [{ name }, answers] of runAll(this.#activeRunners(), [event])) byPlugin.set(name, await answers)
    return byPlugin
  }

  #handleEvent({ type, properties }: { type: string; properties?: unknown }): void {
    if (!isRecord(properties)) return
    const sessionID = String(properties.sessionID ?? (isRecord(properties.info) && properties.info.id))
    if (type === "session.deleted") void this.#endSession(sessionID).then(() => this.sessions.forget(sessionID))
    if (type === "session.compacted") this.#restartAfterCompaction(sessionID)
    if (type === "permission.asked") {
      const subject = "permission_prompt"
      const fields = {
        message: `Permission is needed to use ${String(properties.permission)}`,
        notification_type: subject,
      }
      void this.#fire({ name: "Notification", sessionID, subject, fields })
    }
  }

  #restartAfterCompaction(sessionID: string): void {
    const summary = this.#services.sessions.messages(sessionID).findLast(({ info }) => info.summary === true)
    const text = summary?.parts.map((part) => (part.type === "text" ? part.text : "")).join("") ?? ""
    const fields = { trigger: "auto", compact_summary: text }
    const compacted = this.#fire({ name: "PostCompact", sessionID, subject: "auto", fields })
    if (this.sessions.parentOf(sessionID)) return
    this.sessions.stateOf(sessionID).started = compacted.then(() => this.#runStartHooks(sessionID, "compact"))
  }

  async #endSession(sessionID: string): Promise<void> {
    const state = this.sessions.states.get(sessionID)
    if (!state?.started || state.isSubagent) return
    await this.#fire({ name: "SessionEnd", sessionID, subject: "other", fields: { reason: "other" } })
  }

  async #endAllSessions(): Promise<void> {
    const interrupted = this.#runners.map((runner) => runner.interrupt())
    // Each `SessionEnd` hook starts a process, and a closing host waits only briefly, so only the latest sessions are
    // ended.
    const latest = [...this.sessions.states.keys()].slice(-MAX_SESSIONS_ENDED)
    await Promise.all([...interrupted, ...latest.map((sessionID) => this.#endSession(sessionID))])
  }
}

function runAll(runners: HookRunner[], events: HookEvent[]): Batch {
  const started = events.map(() => new Set<string>())
  async function run(runner: HookRunner): Promise<Answer[]> {
    return (await Promise.all(events.map((event, index) => runner.run(event, started[index])))).flat()
  }
  return new Map(runners.map((runner) => [runner, run(runner)]))
}
