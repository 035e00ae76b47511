// The session store. Each change emits the event that OpenCode emits for it.
import type {
  Message,
  Part,
  PartDraft,
  Session,
  SessionChanges,
  SessionInput,
  SessionStatus,
  StoredMessage,
  Todo,
} from "../../../index.js"
import type { Core } from "../../core.ts"
import { createId } from "../../id.ts"
import { Conversation, Memory } from "./memory.ts"

/** The release of OpenCode whose API this is. */
export const VERSION = "1.19.5"

export class Store {
  readonly #core: Core
  readonly #memory: Memory
  /** Parts that were stored before their event went out. */
  readonly #own = new WeakSet<Part>()
  #following = false

  constructor(core: Core) {
    this.#core = core
    this.#memory = new Memory(() =>
      core.report({
        severity: "warning",
        code: "sessions-full",
        message: "The session store is full, so it is forgetting its oldest sessions and messages.",
        help: "Remove finished sessions with host.sessions.remove(), or keep them in the agent through `backend.sessions`.",
      }),
    )
  }

  create(input: SessionInput = {}): Session {
    const id = input.id ?? createId("ses")
    const existing = this.get(id)
    if (existing) return existing
    const { projectId, directory } = this.#core.layout
    const now = new Date()
    const info: Session = {
      ...input,
      id,
      slug: id,
      projectID: projectId,
      directory: input.directory ?? directory,
      // Plugins tell an unnamed session by this form.
      title: input.title ?? `${input.parentID ? "Child" : "New"} session - ${now.toISOString()}`,
      version: VERSION,
      time: { created: now.getTime(), updated: now.getTime() },
    }
    this.adopt(info)
    this.#emit("session.created", { sessionID: id, info })
    return info
  }

  /** Takes in a session that the agent keeps and has already announced. */
  adopt(info: Session): void {
    this.#memory.write(
      this.#memory.get(info.id) ?? new Conversation(info),
      (conversation) => (conversation.info = info),
    )
  }

  get(sessionID: string): Session | undefined {
    return this.#memory.get(sessionID)?.info
  }

  list(): Session[] {
    return this.#memory
      .all()
      .map(({ info }) => info)
      .toReversed()
  }

  children(sessionID: string): Session[] {
    return this.list()
      .filter(({ parentID }) => parentID === sessionID)
      .toSorted((a, b) => a.time.created - b.time.created || (a.id < b.id ? -1 : 1))
  }

  update(sessionID: string, changes: SessionChanges): Session {
    const info = this.#write(sessionID, (conversation) => {
      const time = { ...conversation.info.time, updated: Date.now(), ...changes.time }
      return (conversation.info = { ...conversation.info, ...changes, id: sessionID, time })
    })
    this.#emit("session.updated", { sessionID, info })
    return info
  }

  remove(sessionID: string): boolean {
    const info = this.get(sessionID)
    if (!info) return false
    this.#memory.delete(sessionID)
    for (const child of this.children(sessionID)) this.remove(child.id)
    this.#emit("session.deleted", { sessionID, info })
    return true
  }

  messages(sessionID: string): StoredMessage[] {
    return this.#memory.get(sessionID)?.messages() ?? []
  }

  message(sessionID: string, messageID: string): StoredMessage | undefined {
    return this.#memory.get(sessionID)?.message(messageID)
  }

  putMessage(message: Message): void {
    const info = { ...message }
    this.#followParts()
    this.#write(info.sessionID, (conversation) => {
      conversation.putMessage(info)
      conversation.info = { ...conversation.info, time: { ...conversation.info.time, updated: Date.now() } }
    })
    this.#emit("message.updated", { sessionID: info.sessionID, info })
  }

  removeMessage(sessionID: string, messageID: string): boolean {
    const removed = this.#edit(sessionID, messageID, (conversation) => conversation.removeMessage(messageID)) ?? false
    if (removed) this.#emit("message.removed", { sessionID, messageID })
    return removed
  }

  putPart(draft: PartDraft & { sessionID: string; messageID: string }): Part {
    const part = { ...draft, id: draft.id ?? createId("prt") } as Part
    this.#own.add(part)
    this.#keepPart(part)
    this.#emit("message.part.updated", { sessionID: part.sessionID, part, time: Date.now() })
    return part
  }

  removePart(sessionID: string, messageID: string, partID: string): boolean {
    const removed =
      this.#edit(sessionID, messageID, (conversation) => conversation.removePart(messageID, partID)) ?? false
    if (removed) this.#emit("message.part.removed", { sessionID, messageID, partID })
    return removed
  }

  todos(sessionID: string): Todo[] {
    return this.#memory.get(sessionID)?.todos ?? []
  }

  setTodos(sessionID: string, todos: Todo[]): void {
    this.#write(sessionID, (conversation) => (conversation.todos = [...todos]))
    this.#emit("todo.updated", { sessionID, todos })
  }

  status(sessionID: string): SessionStatus {
    return this.#memory.get(sessionID)?.status ?? { type: "idle" }
  }

  setStatus(sessionID: string, status: SessionStatus): void {
    this.#write(sessionID, (conversation) => (conversation.status = status))
    this.#emit("session.status", { sessionID, status })
    if (status.type === "idle") this.#emit("session.idle", { sessionID })
  }

  /** `callTool` and agents publish parts as events. Until there is a message, those have nowhere to go. */
  #followParts(): void {
    if (this.#following) return
    this.#following = true
    this.#core.host.on("message.part.updated", ({ properties: { part } }) => {
      if (part?.id && !this.#own.has(part)) this.#keepPart(part)
    })
  }

  #keepPart(part: Part): void {
    this.#edit(part.sessionID, part.messageID, (conversation) => conversation.putPart(part))
  }

  /** Changes a session, which is created if need be. */
  #write<Result>(sessionID: string, change: (conversation: Conversation) => Result): Result {
    const info = this.create({ id: sessionID })
    return this.#memory.write(this.#memory.get(sessionID) ?? new Conversation(info), change)
  }

  /** Changes a message, if it is there. */
  #edit<Result>(
    sessionID: string,
    messageID: string,
    change: (conversation: Conversation) => Result,
  ): Result | undefined {
    const conversation = this.#memory.get(sessionID)
    return conversation?.has(messageID) ? this.#memory.write(conversation, change) : undefined
  }

  #emit(type: string, properties: object): void {
    this.#core.host.emit({ type, properties })
  }
}
