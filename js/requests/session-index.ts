// Indexes a session's messages by content and by id, for matching a caller's history with them. It is built once for each
// loaded session and then follows its changes, so a request pays only for what is new.
import type { Part, StoredMessage } from "../../index.js"
import { isOpenCall } from "../formats/messages.ts"
import { wasInterrupted } from "../sessions/archive/recovery.ts"
import type { Conversation, Observer } from "../sessions/memory.ts"
import type { CallerMessage, Snapshot } from "./caller-history.ts"
import { messageDigest, type Marks, readMarks, textDigest } from "./marks.ts"

/** A store with no database forgets old messages. This many stay recognisable, besides those that are still sent. */
const MAX_FORGOTTEN = 50_000

export class Entry {
  message: StoredMessage
  /** Grows with the order of storing. */
  readonly position: number
  /** The message before this entry in the history that it arrived in. `depth` counts all the messages before it. */
  follows: Entry | undefined
  depth = 0
  /** The digest of the stored content. */
  storedDigest = ""
  /** A user message that a plugin added, and that nothing has answered. */
  isNote = false
  /** Whether the stored parts change what is sent, even if the texts are the caller's. */
  hasOverrides = false
  hasOpenCalls = false
  isEmpty = false
  isRemoved = false
  isForgotten = false
  /** The number of the last request that matched or added it. */
  matchedBy = 0
  /** The caller's content when it last matched, which saves hashing it again. */
  #lastSnapshot: Snapshot | undefined
  #role: string

  constructor(message: StoredMessage, position: number) {
    this.message = message
    this.position = position
    this.#role = message.info.role
  }

  get marks(): Marks {
    return readMarks(this.message.info)
  }

  /** Whether a hook changed the content that the caller gave. */
  get isEdited(): boolean {
    return this.marks.digest !== undefined && this.marks.digest !== this.storedDigest
  }

  /** Whether a caller that has seen the whole session would have it in this place. */
  get isInSequence(): boolean {
    return !this.isNote && !this.isEmpty && !this.isRemoved && !this.marks.isInserted
  }

  /** The caller may have kept its own content, or what the hooks made of it. */
  hasContentOf(callerMessage: CallerMessage): boolean {
    if (this.isRemoved || this.isEmpty || callerMessage.message.role !== this.#role) return false
    if (this.#lastSnapshot) callerMessage.reuse(this.#lastSnapshot)
    const { digest } = callerMessage
    if (digest === this.#lastSnapshot?.digest) return true
    if (digest !== this.storedDigest && digest !== this.marks.digest) return false
    this.remember(callerMessage)
    return true
  }

  remember(callerMessage: CallerMessage): void {
    if (!this.isForgotten) this.#lastSnapshot = callerMessage.snapshot()
  }

  /** Whether the caller has exactly the texts and files that are stored. */
  isStoredAs(callerMessage: CallerMessage): boolean {
    return callerMessage.digest === this.storedDigest
  }

  update(message: StoredMessage): void {
    const { info, parts } = message
    this.message = message
    this.#role = info.role
    this.storedDigest = messageDigest(info.role, parts)
    this.isEmpty = info.role === "assistant" && parts.length === 0
    this.hasOverrides = parts.some((part) => isOverride(part, info.role))
    this.hasOpenCalls = parts.some((part) => isOpenCall(part) || wasInterrupted(part))
    this.#lastSnapshot = undefined
  }

  /** Frees the content, unless it is a hook's edit, which must stay in force. */
  forget(): void {
    this.isForgotten = true
    this.hasOpenCalls = false
    this.#lastSnapshot = undefined
    if (!this.isEdited && !this.hasOverrides) this.message = { info: this.message.info, parts: [] }
  }
}

export class SessionIndex implements Observer {
  /** Oldest first. */
  entries: Entry[] = []
  readonly notes = new Set<Entry>()
  readonly #conversation: Conversation
  readonly #byStoredID = new Map<string, Entry>()
  readonly #byClientID = new Map<string, Entry[]>()
  readonly #byDigest = new Map<string, Entry[]>()
  /** What `experimental.text.complete` made of a text, by the digest of that text. Its results map to themselves. */
  readonly #editedTexts = new Map<string, string>()
  readonly #changedIDs = new Set<string>()
  #nextPosition = 0
  #lastRequest = 0
  #droppedCount = 0

  static of(conversation: Conversation): SessionIndex {
    const index = conversation.observer instanceof SessionIndex ? conversation.observer : new SessionIndex(conversation)
    index.catchUp()
    return index
  }

  private constructor(conversation: Conversation) {
    this.#conversation = conversation
    conversation.observer = this
    for (const message of conversation.messages()) this.put(message)
  }

  /** Returns a new request number, with which that request marks the entries that it has matched. */
  nextRequest(): number {
    if (this.#droppedCount > MAX_FORGOTTEN) this.#compact()
    return ++this.#lastRequest
  }

  get hasEditedTexts(): boolean {
    return this.#editedTexts.size > 0
  }

  get(messageID: string): Entry | undefined {
    return this.#byStoredID.get(messageID)
  }

  /** Oldest first. A caller may also use the id that the host gave a message. */
  withID(id: string): Entry[] {
    const hostEntry = this.#byStoredID.get(id)
    const versions = this.#byClientID.get(id) ?? []
    return hostEntry ? [hostEntry, ...versions] : versions
  }

  /** Oldest first. The list may hold entries whose content has changed since. */
  withDigest(digest: string): Entry[] {
    return this.#byDigest.get(digest) ?? []
  }

  editedText(digest: string): string | undefined {
    return this.#editedTexts.get(digest)
  }

  put(message: StoredMessage): Entry {
    const { info } = message
    this.#changedIDs.delete(info.id)
    const knownEntry = this.#byStoredID.get(info.id)
    const entry = knownEntry ?? new Entry(message, this.#nextPosition++)
    const listedDigests = knownEntry ? [knownEntry.storedDigest, knownEntry.marks.digest] : []
    entry.update(message)
    if (info.role === "assistant") this.#setNote(this.#byStoredID.get(info.parentID), false)
    if (!knownEntry) this.#setNote(entry, info.role === "user" && entry.marks.digest === undefined)
    this.#link(entry, knownEntry !== undefined)
    if (!knownEntry) {
      entry.matchedBy = this.#lastRequest
      this.entries.push(entry)
    }
    this.#register(entry, listedDigests)
    return entry
  }

  onChange(messageID: string): void {
    this.#changedIDs.add(messageID)
  }

  onRemove(messageID: string): void {
    this.#changedIDs.delete(messageID)
    const entry = this.#byStoredID.get(messageID)
    if (!entry) return
    this.#byStoredID.delete(messageID)
    this.#setNote(entry, false)
    entry.isRemoved = true
    entry.message = { info: entry.message.info, parts: [] }
    entry.forget()
    this.#droppedCount++
  }

  beforeForget(messageID: string): void {
    this.catchUp()
    const entry = this.#byStoredID.get(messageID)
    this.#setNote(entry, false)
    entry?.forget()
    this.#droppedCount++
  }

  catchUp(): void {
    for (const messageID of this.#changedIDs) {
      const message = this.#conversation.message(messageID)
      if (message) this.put(message)
    }
    this.#changedIDs.clear()
  }

  /** A message with no usable mark follows the message stored before it. This happens in a fork, whose ids are new. */
  #link(entry: Entry, isKnown: boolean): void {
    const { follows } = entry.marks
    const markedPredecessor = follows ? this.#byStoredID.get(follows) : undefined
    const last = this.entries.at(-1)
    if (markedPredecessor || follows === "") entry.follows = markedPredecessor
    else if (!isKnown) entry.follows = last?.isInSequence ? last : last?.follows
    entry.depth = entry.follows ? entry.follows.depth + 1 : 0
  }

  #register(entry: Entry, listedDigests: (string | undefined)[]): void {
    const { digest, clientID, editedTexts = {} } = entry.marks
    this.#byStoredID.set(entry.message.info.id, entry)
    for (const entryDigest of new Set([entry.storedDigest, digest]))
      if (entryDigest !== undefined && !listedDigests.includes(entryDigest)) append(this.#byDigest, entryDigest, entry)
    if (clientID !== undefined && this.#byClientID.get(clientID)?.at(-1) !== entry)
      append(this.#byClientID, clientID, entry)
    for (const [original, partID] of Object.entries(editedTexts)) {
      const part = entry.message.parts.find(({ id }) => id === partID)
      if (part?.type !== "text") continue
      this.#editedTexts.set(original, part.text)
      const result = textDigest(part.text)
      if (!this.#editedTexts.has(result)) this.#editedTexts.set(result, part.text)
    }
  }

  #setNote(entry: Entry | undefined, isNote: boolean): void {
    if (!entry) return
    entry.isNote = isNote
    if (isNote) this.notes.add(entry)
    else this.notes.delete(entry)
  }

  /** Drops the entries that are neither stored nor in the last request. */
  #compact(): void {
    const isKept = (entry: Entry) => !entry.isRemoved && (!entry.isForgotten || entry.matchedBy === this.#lastRequest)
    this.entries = this.entries.filter(isKept)
    for (const map of [this.#byStoredID, this.#byClientID, this.#byDigest, this.#editedTexts]) map.clear()
    for (const entry of this.entries) {
      if (entry.follows && !isKept(entry.follows)) entry.follows = undefined
      this.#register(entry, [])
    }
    this.#droppedCount = 0
  }
}

function isOverride(part: Part, role: string): boolean {
  if (part.type === "text") return part.ignored === true
  if (part.type === "tool") return part.state.status === "completed" && part.state.time?.compacted !== undefined
  return role === "user" && part.type !== "file"
}

function append(map: Map<string, Entry[]>, key: string, entry: Entry): void {
  const list = map.get(key)
  if (list) list.push(entry)
  else map.set(key, [entry])
}
