// Implements `event.subscribe`, by translating the host's events to version 2's.
import type { Event, Session } from "../../../index.js"
import { createId } from "../../formats/id.ts"
import { toVersion2 } from "../../formats/opencode2/names.ts"
import { sessionToV2 } from "../../formats/opencode2/sessions.ts"
import { BoundedMap } from "../../lib/bounded-map.ts"
import type { PluginHandle } from "./registry.ts"
import { type TypeAndData, Turn } from "./turn-events.ts"

/** A subscriber that has stopped reading must not hold every event. */
const MAX_UNREAD = 10_000
const MAX_SESSIONS = 1000

const SESSION_CHANGE_EVENTS = [
  ["title", "session.renamed"],
  ["agent", "session.agent.selected"],
  ["model", "session.model.selected"],
] as const

const USAGE_EVENT = "session.usage.updated"
const SUPPORTED_EVENTS = new Set(
  Object.entries({
    filesystem: "changed",
    permission: "asked replied",
    session: "agent.selected created deleted model.selected renamed retry.scheduled usage.updated",
    "session.compaction": "started ended",
    "session.execution": "started succeeded failed interrupted",
    "session.inbox": "enqueued delivered",
    "session.reasoning": "started delta ended",
    "session.step": "started streamed ended failed",
    "session.text": "started delta ended",
    "session.tool": "input.started input.ended called progress success failed",
    vcs: "branch.updated",
    worktree: "updated",
  }).flatMap(([group, names]) => names.split(" ").map((name) => `${group}.${name}`)),
)

export class Subscriptions {
  readonly #plugin: PluginHandle
  readonly #onFirstSubscription: () => void
  readonly #streams = new Map<ReadableStreamDefaultController, string[] | undefined>()
  readonly #turns = new Map<string, Turn>()
  /** The last known state of each session. Version 1 sends the whole session, and version 2 says what changed. */
  readonly #sessions = new BoundedMap<string, Session>(MAX_SESSIONS)
  isWanted = false

  constructor(plugin: PluginHandle, onFirstSubscription: () => void) {
    this.#plugin = plugin
    this.#onFirstSubscription = onFirstSubscription
  }

  readonly subscribe = ({ types, signal }: { types?: string[]; signal?: AbortSignal } = {}): AsyncIterable<object> => {
    for (const type of types?.filter((each) => !SUPPORTED_EVENTS.has(each) && !each.startsWith("rpc.")) ?? [])
      this.#plugin.warn({ code: "hook-unfired", message: `subscribes to "${type}", which this host never raises` })
    let streamController: ReadableStreamDefaultController
    const stream = new ReadableStream({
      start: (controller) => {
        streamController = controller
        this.#streams.set(controller, types)
      },
      cancel: () => void this.#streams.delete(streamController),
    })
    if (signal?.aborted) this.#end(streamController!)
    signal?.addEventListener("abort", () => this.#end(streamController))
    if (!this.isWanted) {
      this.isWanted = true
      this.#onFirstSubscription()
    }
    // The stream's own iterator would make `return` wait for a `next` that is pending.
    const reader = stream.getReader()
    const stop = async () => {
      await reader.cancel()
      return { done: true as const, value: undefined }
    }
    const iterator = { next: () => reader.read() as Promise<IteratorResult<object>>, return: stop }
    return { ...iterator, [Symbol.asyncIterator]: () => iterator }
  }

  readonly deliver = ({ event }: { event: Event }): Promise<void> | undefined => {
    const events = this.#translate(event)
    this.publish(events)
    const step = events.find(([type]) => type === "session.step.ended")
    return step && this.#publishUsage((step[1] as { sessionID: string }).sessionID)
  }

  /** Only the host has the steps from before the subscription, so later events may overtake this one. */
  async #publishUsage(sessionID: string): Promise<void> {
    if (![...this.#streams.values()].some((types) => types?.includes(USAGE_EVENT) ?? true)) return
    // The session may be gone by now.
    const session = await this.#plugin.callHost("session.get", { sessionID }).catch(() => {})
    if (session) this.publish([[USAGE_EVENT, { sessionID, cost: session.cost, tokens: session.tokens }]])
  }

  publish(events: TypeAndData[]): void {
    for (const [type, data] of events) {
      const event = {
        id: createId("evt"),
        created: Date.now(),
        type,
        location: { directory: this.#plugin.directory },
        data,
      }
      for (const [controller, types] of this.#streams) {
        if (types?.includes(type) ?? true) controller.enqueue(event)
        if (controller.desiredSize! > -MAX_UNREAD) continue
        this.#plugin.warn({
          code: "event-stream-overflow",
          message: "has stopped reading its events, so their stream is closed",
        })
        this.#end(controller)
      }
    }
  }

  end(): void {
    for (const controller of this.#streams.keys()) this.#end(controller)
  }

  #end(controller: ReadableStreamDefaultController): void {
    if (this.#streams.delete(controller)) controller.close()
  }

  #remember(session: Session): void {
    this.#sessions.delete(session.id)
    this.#sessions.set(session.id, session)
  }

  #changesTo(current: Session): TypeAndData[] {
    const before = this.#sessions.get(current.id) ?? current
    this.#remember(current)
    return SESSION_CHANGE_EVENTS.flatMap(([key, type]): TypeAndData[] =>
      JSON.stringify(before[key]) === JSON.stringify(current[key])
        ? []
        : [[type, { sessionID: current.id, [key]: current[key] }]],
    )
  }

  #translate(event: Event): TypeAndData[] {
    const { sessionID } = (event.properties ?? {}) as { sessionID: string }
    switch (event.type) {
      case "session.created":
        this.#remember(event.properties.info)
        return [[event.type, { ...sessionToV2(event.properties.info), sessionID }]]
      case "session.updated":
        return this.#changesTo(event.properties.info)
      case "session.deleted":
        this.#turns.delete(sessionID)
        this.#sessions.delete(sessionID)
        return [[event.type, { sessionID }]]
      case "permission.asked": {
        const { id, permission, patterns: resources, always: save, metadata } = event.properties
        return [[event.type, { id, sessionID, action: toVersion2.name(permission), resources, save, metadata }]]
      }
      case "permission.replied":
        return [[event.type, event.properties]]
      case "file.watcher.updated":
        return [["filesystem.changed", event.properties]]
      case "vcs.branch.updated":
        return [[event.type, event.properties]]
      default: {
        if (!/^(message\.|session\.(status|error|compacted)$)/.test(event.type)) return []
        const turn = this.#turns.get(sessionID) ?? new Turn()
        const translated = turn.translate(event)
        if (event.type === "session.status" && event.properties.status.type === "idle") this.#turns.delete(sessionID)
        else this.#turns.set(sessionID, turn)
        return translated.map(([type, data]) => [type, { sessionID, ...data }])
      }
    }
  }
}
