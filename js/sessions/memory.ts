// Keeps sessions in memory, within fixed limits. It emits no events.
import type { Message, Part, Session, SessionChanges, SessionStatus, StoredMessage, Todo } from "../../index.js"
import { LinkedMap } from "../lib/linked-map.ts"

const MAX_SESSIONS = 1000
const MAX_MESSAGES = 10_000
const MAX_CHARACTERS = 64_000_000

interface Entry {
  info: Message
  infoWeight: number
  parts: LinkedMap<Part>
}

/** A turn that was running when its session was written to a database. */
export interface OpenTurn {
  id: string
  since: number
  /** The user message that the turn answers. Other work has none. */
  promptID: string | undefined
  /** The lock that is held while the turn's host is alive, if that is not the session's lock. */
  lock?: string
}

/** An observer is told of the changes to a session's messages. */
export interface Observer {
  onChange(messageID: string): void
  onRemove(messageID: string): void
  /** The message is about to be dropped for lack of room. */
  beforeForget(messageID: string): void
}

export function withChanges(info: Session, changes: SessionChanges): Session {
  return { ...info, ...changes, id: info.id, time: { ...info.time, ...changes.time } }
}

/** One session's state. Change it only inside {@link Memory.write}. */
export class Conversation {
  info: Session
  status: SessionStatus = { type: "idle" }
  todos: Todo[] = []
  /** With a database, the stored revision that this copy is known to contain in full. */
  revision: string | undefined
  /** The open turns of other hosts, which may have crashed. */
  openTurns: OpenTurn[] = []
  observer: Observer | undefined
  readonly #entries = new LinkedMap<Entry>()

  constructor(info: Session) {
    this.info = info
  }

  get weight(): number {
    return this.#entries.weight + estimateSize(this.info) + estimateSize(this.todos)
  }

  get length(): number {
    return this.#entries.size
  }

  messages(): StoredMessage[] {
    return this.#entries.values().map(entryToMessage)
  }

  *newestFirst(): Iterable<StoredMessage> {
    for (const entry of this.#entries.newestFirst()) yield entryToMessage(entry)
  }

  message(id: string): StoredMessage | undefined {
    const entry = this.#entries.get(id)
    return entry && entryToMessage(entry)
  }

  has(messageID: string): boolean {
    return this.#entries.get(messageID) !== undefined
  }

  putMessage(info: Message): void {
    this.#storeEntry({
      info,
      infoWeight: estimateSize(info),
      parts: this.#entries.get(info.id)?.parts ?? new LinkedMap(),
    })
  }

  /** Inserts messages at the start, and replaces any with the same id. */
  putEarlier(messages: StoredMessage[]): void {
    // An observer cannot follow a change of order.
    this.observer = undefined
    const earlierIDs = new Set(messages.map(({ info }) => info.id))
    for (const { info, parts } of [
      ...messages,
      ...this.messages().filter((message) => !earlierIDs.has(message.info.id)),
    ]) {
      this.removeMessage(info.id)
      this.putMessage(info)
      parts.forEach((part, index) =>
        this.putPart({ ...part, id: part.id ?? `${info.id}-${index}`, messageID: info.id }),
      )
    }
  }

  removeMessage(id: string): boolean {
    this.observer?.onRemove(id)
    return this.#entries.delete(id)
  }

  putPart(part: Part): void {
    const entry = this.#entries.get(part.messageID)
    if (!entry) return
    entry.parts.set(part.id, part, estimateSize(part))
    this.#storeEntry(entry)
  }

  removePart(messageID: string, partID: string): boolean {
    const entry = this.#entries.get(messageID)
    if (!entry?.parts.delete(partID)) return false
    this.#storeEntry(entry)
    return true
  }

  /** Drops the oldest message, or the oldest part if there is only one message. The newest part always stays. */
  dropOldest(): boolean {
    if (this.length > 1) {
      this.observer?.beforeForget(this.#entries.oldest)
      return this.#entries.delete(this.#entries.oldest)
    }
    const [onlyEntry] = this.#entries.values()
    if (onlyEntry === undefined || onlyEntry.parts.size <= 1) return false
    return this.removePart(onlyEntry.info.id, onlyEntry.parts.oldest)
  }

  #storeEntry(entry: Entry): void {
    this.#entries.set(entry.info.id, entry, entry.infoWeight + entry.parts.weight)
    this.observer?.onChange(entry.info.id)
  }
}

export abstract class Memory {
  /** The session that was written to longest ago comes first. */
  readonly #conversations = new LinkedMap<Conversation>()

  get(id: string): Conversation | undefined {
    return this.#conversations.get(id)
  }

  all(): Conversation[] {
    return this.#conversations.values()
  }

  delete(id: string): boolean {
    return this.#conversations.delete(id)
  }

  /** Applies a change, and then evicts old data if a limit is exceeded. */
  write<Result>(conversation: Conversation, change: (conversation: Conversation) => Result): Result {
    const result = change(conversation)
    this.delete(conversation.info.id)
    this.account(conversation)
    this.makeRoom(conversation)
    return result
  }

  protected abstract makeRoom(current: Conversation): void

  /** Drops the sessions that pass `test`, the oldest first, until the rest fit. */
  protected forget(test: (conversation: Conversation) => boolean): void {
    for (const conversation of this.#conversations.oldestFirst()) {
      if (!this.hasTooManySessions && !this.isTooLarge) return
      if (test(conversation)) this.delete(conversation.info.id)
    }
  }

  protected account(conversation: Conversation): void {
    this.#conversations.set(conversation.info.id, conversation, conversation.weight)
  }

  protected get hasTooManySessions(): boolean {
    return this.#conversations.size > MAX_SESSIONS
  }

  protected get isTooLarge(): boolean {
    return this.#conversations.weight > MAX_CHARACTERS
  }
}

/** Without a database, what does not fit is lost. */
export class InMemoryStore extends Memory {
  readonly #onForget: () => void

  constructor(onForget: () => void) {
    super()
    this.#onForget = onForget
  }

  protected makeRoom(current: Conversation): void {
    if (current.length <= MAX_MESSAGES && !this.hasTooManySessions && !this.isTooLarge) return
    this.forget((other) => other !== current && other.status.type === "idle")
    this.forget((other) => other !== current && this.hasTooManySessions)
    for (const conversation of this.all()) {
      while (conversation.length > MAX_MESSAGES || this.isTooLarge) {
        const hasShed = conversation.dropOldest()
        if (!hasShed) break
        this.account(conversation)
      }
    }
    this.#onForget()
  }
}

/** With a database, memory is a cache that evicts only whole sessions. */
export class Cache extends Memory {
  readonly #isInUse: (sessionID: string) => boolean

  constructor(isInUse: (sessionID: string) => boolean) {
    super()
    this.#isInUse = isInUse
  }

  protected makeRoom(current: Conversation): void {
    if (!this.hasTooManySessions && !this.isTooLarge) return
    const isEvictable = (other: Conversation): boolean => other !== current && !this.#isInUse(other.info.id)
    this.forget((other) => isEvictable(other) && other.status.type === "idle")
    this.forget(isEvictable)
  }
}

function entryToMessage({ info, parts }: Entry): StoredMessage {
  return { info, parts: parts.values() }
}

/** Roughly the length of a value's JSON. A streamed part is weighed at each delta, so its text is never walked. */
function estimateSize(value: unknown, seen = new Set<object>()): number {
  if (typeof value === "string") return value.length + 8
  if (typeof value !== "object" || value === null || seen.has(value)) return 8
  if (ArrayBuffer.isView(value)) return value.byteLength
  seen.add(value)
  let size = 8
  for (const item of Object.values(value)) size += estimateSize(item, seen)
  return size
}
