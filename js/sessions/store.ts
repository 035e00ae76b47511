// The session store. Each change is written, and then announced with the event that OpenCode emits for it.
// With a database, the change is first noted for the archive, which may refuse it.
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
} from "../../index.js"
import type { Report } from "../diagnostics/error.ts"
import { badRequest, notFound } from "../diagnostics/refusal.ts"
import type { Layout } from "../native/generated/data.ts"
import type { Emit } from "../formats/events.ts"
import { createId } from "../formats/id.ts"
import { BoundedMap } from "../lib/bounded-map.ts"
import type { Changes } from "./archive/changes.ts"
import type { Archive } from "./archive/index.ts"
import { Conversation, withChanges, type Memory, InMemoryStore } from "./memory.ts"
import { findWork, runAs, type Work } from "./work.ts"

/** The release of OpenCode whose API this is. */
export const VERSION = "1.19.5"

const MAX_REMOVED = 1000
const MAX_ABSENT = 10_000

export interface StoreDeps {
  layout: Layout
  emit: Emit
  report: Report
  archive: Archive | undefined
}

export class Store {
  readonly #deps: StoreDeps
  readonly #memory: Memory
  readonly #archive: Archive | undefined
  /** Sessions that were removed while work ran in them. That work's late writes must not bring them back. */
  readonly #removedIDs = new BoundedMap<string, true>(MAX_REMOVED)
  /** With a database, the sessions that are not idle. The cache may drop a session while its request is under way. */
  readonly #statuses = new Map<string, SessionStatus>()
  /** What a remote database has been asked about: the sessions that it had, and the ids that it did not. */
  readonly #loadedSessions = new WeakSet<Conversation>()
  readonly #absentIDs = new BoundedMap<string, true>(MAX_ABSENT)
  /** The sessions that are temporarily read from the cache alone. See {@link Store.pinned}. */
  readonly #pinnedIDs = new Set<string>()

  constructor(deps: StoreDeps) {
    this.#deps = deps
    this.#archive = deps.archive
    this.#memory =
      deps.archive?.memory ??
      new InMemoryStore(() =>
        deps.report({
          severity: "warning",
          code: "sessions-full",
          message: "The session store is full, so it is forgetting its oldest sessions and messages.",
          help: "Give createHost a `database`, remove finished sessions with host.sessions.remove(), or keep them in the agent through `backend.sessions`.",
        }),
      )
  }

  create(input: SessionInput = {}): Session {
    const id = input.id ?? createId("ses")
    const existing = this.get(id)
    if (existing) return existing
    if (input.id === undefined) this.noteLoaded(id)
    const { projectId, directory } = this.#deps.layout
    const now = new Date()
    const info: Session = {
      ...input,
      id,
      slug: id,
      projectID: projectId,
      directory: input.directory ?? directory,
      // Plugins recognise an unnamed session by this form of title.
      title: input.title ?? `${input.parentID ? "Child" : "New"} session - ${now.toISOString()}`,
      version: VERSION,
      time: { created: now.getTime(), updated: now.getTime() },
    }
    if (this.#isAfterAbort(id)) return info
    this.adopt(info)
    this.#emit("session.created", { sessionID: id, info })
    return info
  }

  /** Stores a session from the embedding program's store. That program has emitted the event, so this does not. */
  protected adopt(info: Session, messages: StoredMessage[] = []): void {
    const cached = this.#memory.get(info.id)
    if (!cached) this.#archive?.changes(info.id).create(info)
    this.#removedIDs.delete(info.id)
    this.#memory.write(cached ?? new Conversation(info), (conversation) => {
      const wasAbsent = this.#absentIDs.delete(info.id)
      if (wasAbsent) this.#loadedSessions.add(conversation)
      if (messages.length > 0) conversation.putEarlier(messages)
    })
  }

  protected markRemoved(sessionID: string): void {
    this.#removedIDs.set(sessionID, true)
  }

  /** Whether a remote database may have more of a session than the cache does. */
  needsLoading(sessionID: string | undefined): sessionID is string {
    return this.#archive?.needsLoading(sessionID) ?? false
  }

  /** The cache now has what the database has of this session, which may be nothing. */
  protected noteLoaded(sessionID: string): void {
    if (!this.#archive) return
    const conversation = this.#memory.get(sessionID)
    if (conversation) this.#loadedSessions.add(conversation)
    else this.#absentIDs.set(sessionID, true)
  }

  /** Runs `task` on the session as it is now. Its many reads and writes do not each ask a file for changes. */
  protected async pinned<Result>(
    sessionID: string,
    task: (conversation: Conversation) => Promise<Result>,
  ): Promise<Result> {
    const conversation = this.#read(sessionID)
    if (!conversation) throw notFound(`Session not found: ${sessionID}`)
    this.#pinnedIDs.add(sessionID)
    try {
      return await task(conversation)
    } finally {
      this.#pinnedIDs.delete(sessionID)
    }
  }

  /** The turn or `run` in this session that the calling code belongs to. */
  currentWork(sessionID: string): Work | undefined {
    return findWork(this, sessionID)
  }

  throwIfAborted(sessionID: string): void {
    this.currentWork(sessionID)?.ticket.abort.throwIfAborted()
  }

  get(sessionID: string): Session | undefined {
    return this.#read(sessionID)?.info
  }

  list(): Session[] {
    const stored = this.#archive?.list()
    return stored ?? Array.from(this.#memory.all(), ({ info }) => info).reverse()
  }

  children(sessionID: string): Session[] {
    return (this.#archive?.list(sessionID) ?? this.list())
      .filter(({ parentID }) => parentID === sessionID)
      .toSorted((a, b) => a.time.created - b.time.created || (a.id < b.id ? -1 : 1))
  }

  update(sessionID: string, changes: SessionChanges): Session {
    if (this.#isAfterAbort(sessionID)) this.throwIfAborted(sessionID)
    const info = this.#write(sessionID, (conversation) => {
      const next = withChanges(conversation.info, { ...changes, time: { updated: Date.now(), ...changes.time } })
      this.#archive?.changes(sessionID).edit(changes, next.time.updated)
      conversation.info = next
    })?.info
    if (!info) throw notFound(`Session not found: ${sessionID}`)
    this.#emit("session.updated", { sessionID, info })
    return info
  }

  remove(sessionID: string): boolean {
    if (this.#isAfterAbort(sessionID)) return false
    const info = this.get(sessionID)
    if (!info && !this.#archive?.needsLoading(sessionID)) return false
    this.#archive?.remove(sessionID)
    this.#memory.delete(sessionID)
    this.#statuses.delete(sessionID)
    this.noteLoaded(sessionID)
    for (const child of this.children(sessionID)) this.remove(child.id)
    if (info) this.#emit("session.deleted", { sessionID, info })
    return info !== undefined
  }

  messages(sessionID: string): StoredMessage[] {
    return this.#readLoaded(sessionID)?.messages() ?? []
  }

  newestFirst(sessionID: string): Iterable<StoredMessage> {
    return this.#readLoaded(sessionID)?.newestFirst() ?? []
  }

  message(sessionID: string, messageID: string): StoredMessage | undefined {
    return this.#readLoaded(sessionID)?.message(messageID)
  }

  putMessage(message: Message): void {
    const info = { ...message }
    const written = this.#write(info.sessionID, (conversation) => {
      const updated = Date.now()
      this.#archive?.changes(info.sessionID).putMessage(info, updated)
      conversation.putMessage(info)
      conversation.info = withChanges(conversation.info, { time: { updated } })
    })
    if (info.role === "assistant") this.currentWork(info.sessionID)?.replyIDs.add(info.id)
    if (written) this.#emit("message.updated", { sessionID: info.sessionID, info })
  }

  removeMessage(sessionID: string, messageID: string): boolean {
    const wasRemoved = this.#edit(sessionID, messageID, (target) => target.removeMessage(messageID))
    if (wasRemoved) this.#emit("message.removed", { sessionID, messageID })
    return wasRemoved
  }

  putPart(draft: PartDraft & { sessionID: string; messageID: string }): Part {
    const part = { ...draft, id: draft.id ?? createId("prt") } as Part
    if (this.#isAfterAbort(part.sessionID)) return part
    this.putPartSilently(part)
    this.#emit("message.part.updated", { sessionID: part.sessionID, part, time: Date.now() })
    return part
  }

  /** Stores a part without an event. A part whose message is not stored is dropped. */
  putPartSilently(part: Part): void {
    if (part.type === "tool") this.currentWork(part.sessionID)?.replyIDs.add(part.messageID)
    this.#edit(part.sessionID, part.messageID, (target) => target.putPart(part))
  }

  removePart(sessionID: string, messageID: string, partID: string): boolean {
    const wasRemoved = this.#edit(sessionID, messageID, (target) => target.removePart(messageID, partID))
    if (wasRemoved) this.#emit("message.part.removed", { sessionID, messageID, partID })
    return wasRemoved
  }

  todos(sessionID: string): Todo[] {
    return this.#readLoaded(sessionID)?.todos ?? []
  }

  setTodos(sessionID: string, todos: Todo[]): void {
    const written = this.#write(sessionID, (conversation) => {
      conversation.todos = [...todos]
      this.#archive?.changes(sessionID).setTodos(conversation.todos)
    })
    if (written) this.#emit("todo.updated", { sessionID, todos })
  }

  status(sessionID: string): SessionStatus {
    return this.#statuses.get(sessionID) ?? this.#memory.get(sessionID)?.status ?? { type: "idle" }
  }

  /** Returns the status of each session that is not idle, by id. */
  statuses(): Record<string, SessionStatus> {
    const busySessions = this.#memory.all().filter(({ status }) => status.type !== "idle")
    return Object.fromEntries([...busySessions.map(({ info, status }) => [info.id, status]), ...this.#statuses])
  }

  setStatus(sessionID: string, status: SessionStatus): void {
    const written = this.#write(sessionID, (conversation) => {
      conversation.status = status
    })
    if (!written) return
    if (status.type === "idle") this.#archive?.loops.end(sessionID)
    if (status.type === "idle") this.#statuses.delete(sessionID)
    else if (this.#archive) this.#statuses.set(sessionID, status)
    this.#emit("session.status", { sessionID, status })
    if (status.type === "idle") this.#emit("session.idle", { sessionID })
  }

  #read(sessionID: string): Conversation | undefined {
    const cached = this.#memory.get(sessionID)
    if (!this.#archive || (cached && this.#pinnedIDs.has(sessionID))) return cached
    return this.#archive.find(sessionID)
  }

  /** Throws unless the session is loaded, since the cache may hold only a part of it. */
  #readLoaded(sessionID: string): Conversation | undefined {
    const conversation = this.#read(sessionID)
    const isLoaded = conversation ? this.#loadedSessions.has(conversation) : this.#absentIDs.has(sessionID)
    if (isLoaded || !this.needsLoading(sessionID)) return conversation
    const id = JSON.stringify(sessionID)
    throw badRequest(
      `The session ${id} is not loaded from the database.`,
      `Call \`await host.sessions.load(${id})\` first.`,
    )
  }

  /** Whether the calling code belongs to work in this session that was aborted and has ended. */
  #isAfterAbort(sessionID: string): boolean {
    return this.currentWork(sessionID)?.isOver ?? false
  }

  /** Changes a session, which is created if need be. Gives nothing if it was removed, or the write is late. */
  #write(sessionID: string, change: (conversation: Conversation) => unknown): Conversation | undefined {
    if (this.#removedIDs.has(sessionID) || this.#isAfterAbort(sessionID)) return undefined
    const info = this.create({ id: sessionID })
    const conversation = this.#memory.get(sessionID) ?? new Conversation(info)
    this.#memory.write(conversation, change)
    return conversation
  }

  /** Changes a message, if it is there. A remote database may have it though the cache does not. */
  #edit(sessionID: string, messageID: string, change: (target: Conversation | Changes) => boolean | void): boolean {
    if (this.#isAfterAbort(sessionID)) return false
    const cached = this.#memory.get(sessionID)
    const conversation = cached?.has(messageID) ? cached : this.#read(sessionID)
    const isCached = conversation?.has(messageID) ?? false
    const mayExist = isCached || (messageID !== undefined && this.#archive?.needsLoading(sessionID))
    if (this.#archive && mayExist) change(this.#archive.changes(sessionID))
    if (!isCached) return false
    return this.#memory.write(conversation!, change) === true
  }

  #emit(type: string, properties: object): void {
    runAs(undefined, () => this.#deps.emit({ type, properties }))
  }
}
