// Converts a session to and from database entries, and batches its unsent changes. Only the last value of an entry
// is kept, and it becomes JSON only when it is written.
import type { Message, Part, Session, SessionChanges, SessionEntry, SessionRow, Todo } from "../../../index.js"
import { checkName, unescapeName, escapeName } from "../../storage/names.ts"
import { Conversation, withChanges, type OpenTurn } from "../memory.ts"
import type { Lease } from "./lease.ts"

/** Values by section and key. The sections' names are part of the format. */
export type Sections = Map<string, Map<string, unknown>>

const MESSAGES = "messages"
const TODOS = "todos"
const TURNS = "turns"
const partsSection = (messageID: string): string => `parts:${messageID}`

export class Changes {
  /** The stored session is deleted before these changes are applied. */
  isRemoval = false
  /** The batch is being written, so later changes start a new one. */
  isSealed = false
  /** The session to insert if the database does not have it. */
  created: Session | undefined
  /** Kept apart from the session, so that the edits apply on top of what another replica has changed meanwhile. */
  edits: SessionChanges | undefined
  updated: number | undefined
  /** The lock that these changes were made under, if any. */
  lease: Lease | undefined
  /** The session gets this revision. A retry uses the same one, to detect that an earlier attempt succeeded. */
  readonly revision = crypto.randomUUID()
  /** The stored revision that these changes depend on. They are dropped if the session has another revision by now. */
  onlyOnRevision: string | undefined
  /** Someone waits for these changes, so they must reach the disk even in the middle of a turn. */
  isAwaited = false
  /** These changes were not stored, because their lock was lost. */
  isRefused = false
  /** A `null` key removes the whole section. */
  readonly #removals: [section: string, key: string | null][] = []
  readonly #puts: Sections = new Map()

  get isEmpty(): boolean {
    return !this.created && !this.edits && this.#removals.length === 0 && this.#puts.size === 0
  }

  get hasOpenTurn(): boolean {
    return (this.#puts.get(TURNS)?.size ?? 0) > 0
  }

  /** Whether the parent in the stored row is out of date until this is written. */
  get setsParent(): boolean {
    if (this.edits && "parentID" in this.edits) return true
    return this.created !== undefined && (this.isRemoval || this.created.parentID !== undefined)
  }

  create(info: Session): void {
    checkName(info.id)
    if (info.parentID) checkName(info.parentID)
    this.created ??= info
  }

  edit(edits: SessionChanges, updated: number): void {
    if (edits.parentID) checkName(edits.parentID)
    this.edits = { ...this.edits, ...edits, time: { ...this.edits?.time, ...edits.time } }
    this.updated = updated
  }

  putMessage(info: Message, updated?: number): void {
    put(this.#puts, MESSAGES, checkName(info.id), info)
    this.updated = updated ?? this.updated
  }

  removeMessage(id: string): void {
    this.#remove(MESSAGES, checkName(id))
    this.#remove(partsSection(id), null)
  }

  putPart(part: Part): void {
    put(this.#puts, partsSection(checkName(part.messageID)), checkName(part.id), part)
  }

  removePart(messageID: string, id: string): void {
    this.#remove(partsSection(messageID), checkName(id))
  }

  setTodos(todos: Todo[]): void {
    put(this.#puts, TODOS, "", todos)
  }

  openTurn(turn: OpenTurn): void {
    put(this.#puts, TURNS, turn.id, turn)
  }

  closeTurn(id: string): void {
    this.#remove(TURNS, id)
  }

  /** Returns a stored session's `info` with these changes applied. */
  applyToInfo(stored: Session | undefined): Session | undefined {
    const info = (this.isRemoval ? undefined : stored) ?? this.created
    return (
      info &&
      withChanges(info, { ...this.edits, time: { ...this.edits?.time, updated: this.updated ?? info.time?.updated } })
    )
  }

  applyTo(sections: Sections): void {
    if (this.isRemoval) sections.clear()
    for (const [section, key] of this.#removals) remove(sections, section, key)
    for (const [section, values] of this.#puts) for (const [key, value] of values) put(sections, section, key, value)
  }

  /** Leaves out an entry for which `toJson` returns `undefined`. */
  encode(toJson: (value: unknown) => string | undefined) {
    const entries: SessionEntry[] = []
    for (const [section, values] of this.#puts) {
      const name = escapeName(section)
      for (const [key, value] of values) {
        const json = toJson(value)
        if (json !== undefined) entries.push([name, escapeName(key), json])
      }
    }
    const removals = this.#removals.map(([section, key]): [string, string | null] => [
      escapeName(section),
      key && escapeName(key),
    ])
    return { removals, entries }
  }

  #remove(section: string, key: string | null): void {
    remove(this.#puts, section, key)
    this.#removals.push([section, key])
  }
}

export function rowToSession({ info, updated }: SessionRow): Session {
  return withChanges(JSON.parse(info), { time: { updated } })
}

export function decode(entries: SessionEntry[]): Sections {
  const sections: Sections = new Map()
  for (const [section, key, json] of entries) put(sections, unescapeName(section), unescapeName(key), JSON.parse(json))
  return sections
}

export function assemble(info: Session, sections: Sections): Conversation {
  const values = <Value>(section: string) => [...(sections.get(section)?.values() ?? [])] as Value[]
  const conversation = new Conversation(info)
  for (const message of values<Message>(MESSAGES)) {
    conversation.putMessage(message)
    for (const part of values<Part>(partsSection(message.id))) conversation.putPart(part)
  }
  conversation.todos = values<Todo[]>(TODOS)[0] ?? []
  conversation.openTurns = values<OpenTurn>(TURNS)
  return conversation
}

function put(sections: Sections, section: string, key: string, value: unknown): void {
  const values = sections.get(section) ?? new Map<string, unknown>()
  values.set(key, value)
  sections.set(section, values)
}

function remove(sections: Sections, section: string, key: string | null): void {
  if (key === null) sections.delete(section)
  else sections.get(section)?.delete(key)
}
