// Keeps a copy of OpenCode's sessions in the host. Each change to the copy raises the matching version 1 event.
import type { ToolPart } from "@opencode-ai/sdk/v2"
import type { AssistantMessage, Host, StoredMessage, UserMessage } from "../../../index.js"
import { findFirst, userMessage } from "../../formats/messages.ts"
import { modelToV2 } from "../../formats/opencode2/agents.ts"
import { derivePartID, promptDefaults, replyToV1, toolUseToV1 } from "../../formats/opencode2/messages.ts"
import type * as V2 from "./api.ts"
import type { EditedTexts } from "./edited-texts.ts"
import type { ToolNames } from "./tool-names.ts"

const STATUS_ORDER = { pending: 0, running: 1, completed: 2, error: 2 }

interface MirrorContext {
  toolNames: ToolNames
  directory: string
  worktree: string
}

export class SessionMirror {
  readonly context: MirrorContext
  readonly editedTexts: EditedTexts
  /** The ids of prompts that are waiting in a session's inbox. OpenCode does not list those among the messages. */
  readonly undelivered = new Set<string>()
  readonly #host: Host
  readonly #loading = new Map<string, Promise<void>>()
  /** The end of each session's queue of work. */
  readonly #queues = new Map<string, Promise<void>>()

  constructor(host: Host, context: MirrorContext, editedTexts: EditedTexts) {
    this.#host = host
    this.context = context
    this.editedTexts = editedTexts
  }

  /** Copies the session from OpenCode, unless the host has it already. */
  async ensureLoaded(sessionID: string, isNew = false): Promise<void> {
    if (!this.#host.sessions.get(sessionID) && !this.#loading.has(sessionID))
      this.#loading.set(sessionID, this.#load(sessionID, isNew))
    await this.#loading.get(sessionID)
  }

  async #load(sessionID: string, isNew: boolean): Promise<void> {
    const { sessions } = this.#host
    const info = await this.editedTexts
      .load(sessionID)
      .then(() => sessions.load(sessionID))
      .finally(() => this.#loading.delete(sessionID))
    // OpenCode creates the first session before it loads plugins, so a session with no messages counts as new too.
    if (info && (isNew || sessions.messages(sessionID).length === 0))
      this.#host.emit({ type: "session.created", properties: { sessionID, info } })
  }

  /** Runs `work` after all earlier work for the same session. */
  enqueue(sessionID: string, work: () => unknown): Promise<unknown> {
    const result = this.settled(sessionID).then(work)
    const removeIfLast = (): void => {
      if (this.#queues.get(sessionID) === end) this.#queues.delete(sessionID)
    }
    const end = result.then(removeIfLast, removeIfLast)
    this.#queues.set(sessionID, end)
    return result
  }

  /** Waits for the work queued so far, for one session or for all. */
  settled(sessionID?: string): Promise<unknown> {
    return Promise.all(sessionID ? [this.#queues.get(sessionID)] : this.#queues.values())
  }

  /** Does nothing if the host has the message already. */
  addMessage({ info, parts }: StoredMessage): void {
    const { sessions } = this.#host
    if (sessions.message(info.sessionID, info.id)) return
    sessions.putMessage(info)
    for (const part of parts) sessions.putPart(part)
  }

  /** Returns an empty prompt for the session's agent and model if the session has no prompt yet. */
  lastPrompt(sessionID: string): UserMessage {
    const { sessions } = this.#host
    const found = findFirst(sessions.newestFirst(sessionID), ({ info }) => info.role === "user")
    if (found?.info.role === "user") return found.info
    const { agent, model } = promptDefaults(sessions.get(sessionID) ?? { id: sessionID })
    return userMessage(sessionID, agent, model)
  }

  /** Returns a reply, and creates it if needed. A tool that the reply calls may run before the reply's first event. */
  ensureReply(sessionID: string, id: string, step: { agent?: string; model?: V2.ModelRef } = {}): AssistantMessage {
    const prompt = this.lastPrompt(sessionID)
    const { agent = prompt.agent, model = modelToV2(prompt.model) } = step
    const time = { created: Date.now() }
    this.addMessage(replyToV1({ type: "assistant", id, agent, model, content: [], time }, prompt, this.context))
    return this.#host.sessions.message(sessionID, id)!.info as AssistantMessage
  }

  /** Makes sure that the part exists in which the host will record a call, and returns its id. */
  ensureToolPart(call: V2.Call, toolName: string): string {
    this.updateToolPart(call, { status: "streaming" }, toolName)
    return derivePartID(call.messageID, call.id)
  }

  /**
   * Moves a call to a later status, and returns its part. An update to an earlier status is ignored, because OpenCode's
   * events may arrive after the host has run the call. `toolName` is needed only for the first update.
   */
  updateToolPart(call: Omit<V2.Call, "agent">, state: V2.ToolUse["state"], toolName?: string): ToolPart | undefined {
    const { sessions } = this.#host
    const reply = this.ensureReply(call.sessionID, call.messageID)
    const { parts } = sessions.message(reply.sessionID, reply.id)!
    const previous = parts.filter((part) => part.type === "tool").find(({ callID }) => callID === call.id)
    const { tool: name, args: input } = previous
      ? this.context.toolNames.toV2(previous.tool, previous.state.input)
      : { tool: toolName, args: {} }
    if (!name) return undefined
    const now = Date.now()
    const time = { created: previous && "time" in previous.state ? previous.state.time.start : now, completed: now }
    const part = toolUseToV1({ type: "tool", id: call.id, name, time, state: { input, ...state } }, reply, this.context)
    if (previous && STATUS_ORDER[part.state.status] <= STATUS_ORDER[previous.state.status]) return undefined
    return sessions.putPart(part) as ToolPart
  }

  /**
   * Adds what only the bridge knows to the messages that OpenCode lists: the messages from before a compaction, the
   * prompts in the inbox, and the texts that hooks edited.
   */
  completeHistory(sessionID: string, listed: StoredMessage[]): StoredMessage[] {
    for (const part of listed.flatMap(({ parts }) => parts))
      if (part.type === "text") part.text = this.editedTexts.get(sessionID, part.id) ?? part.text

    const listedIDs = new Set(listed.map(({ info }) => info.id))
    const unlisted = this.#host.sessions.messages(sessionID).filter(({ info }) => !listedIDs.has(info.id))
    const waiting = unlisted.filter(({ info }) => this.undelivered.has(info.id))
    const [first] = listed
    if (first?.parts[0]?.type !== "compaction") return [...listed, ...waiting]
    const compacted = unlisted.filter(
      ({ info }) => info.time.created < first.info.time.created && !this.undelivered.has(info.id),
    )
    return [...compacted, ...listed, ...waiting]
  }
}
