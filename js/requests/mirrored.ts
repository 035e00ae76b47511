// Builds a request's messages from the caller's history, in the caller's order, with the hooks' lasting edits and plugins' notes.
import type { ToolPart } from "@opencode-ai/sdk/v2"
import type { ModelMessage, Part, StoredMessage, UserMessage } from "../../index.js"
import type { Layout } from "../native/generated/data.ts"
import { type Draft, type DraftPart, toDrafts } from "../formats/drafts.ts"
import { createId } from "../formats/id.ts"
import { completed, type ModelName, replyTo, userMessage } from "../formats/messages.ts"
import { toModelMessages } from "../formats/model-messages.ts"
import { keepEdits } from "./edits.ts"
import type { CallerHistory, CallerMessage } from "./caller-history.ts"
import type { History } from "./history.ts"
import type { Entry, SessionIndex } from "./session-index.ts"

interface Contents {
  history: CallerHistory
  /** For each of the history's messages, the stored message that matches it. */
  entries: Entry[]
  /** The user messages that plugins added, and that nothing has answered. */
  notes: Entry[]
  index: SessionIndex
  prompt: UserMessage | undefined
  sessionID: string
  layout: Layout
  model: ModelName
}

/** A caller's history after mirror.ts has copied its new messages into the session. */
export class MirroredHistory implements History {
  readonly sources: ModelMessage[]
  /** The user message that the request answers. */
  readonly prompt: UserMessage | undefined
  /** The stored message that the history ends in. */
  readonly lastID: string | undefined
  readonly #contents: Contents

  constructor(contents: Contents) {
    this.#contents = contents
    this.sources = contents.history.sources
    this.prompt = contents.prompt
    this.lastID = contents.entries.at(-1)?.message.info.id
  }

  stored(): StoredMessage[] {
    const messages = this.#unknownOnly()
    this.#forEachInOrder(
      (note) => messages.push(note),
      (callerMessage, entry) => {
        if (isOnlyStoredText(callerMessage, entry.message)) messages.push(entry.message)
        else messages.push(...this.#merge(callerMessage, entry))
      },
    )
    return messages
  }

  /** Converts only the messages that something has changed. */
  forModel(): ModelMessage[] {
    const { model } = this.#contents
    const messages = toModelMessages(this.#unknownOnly(), model, this.sources)
    this.#forEachInOrder(
      (note) => messages.push(...toModelMessages([note], model)),
      (callerMessage, entry) => {
        if (callerMessage.isWellFormed && !entry.hasOverrides && entry.isStoredAs(callerMessage))
          for (let at = callerMessage.start; at < callerMessage.end; at++) messages.push(this.sources[at]!)
        else messages.push(...toModelMessages(this.#merge(callerMessage, entry), model, this.sources))
      },
    )
    return messages
  }

  /** A note goes before the first message that was stored after it. A summary's late arrival does not count. */
  #forEachInOrder(
    onNote: (note: StoredMessage) => void,
    onMessage: (callerMessage: CallerMessage, entry: Entry) => void,
  ): void {
    const { history, entries } = this.#contents
    const notes = this.#unsentNotes()
    let next = 0
    entries.forEach((entry, at) => {
      while (next < notes.length && !entry.marks.isInserted && notes[next]!.position < entry.position) {
        onNote(notes[next]!.message)
        next++
      }
      onMessage(history.messages[at]!, entry)
    })
    for (const note of notes.slice(next)) onNote(note.message)
  }

  /** The caller may have taken a note into its own history. */
  #unsentNotes(): Entry[] {
    const { notes, entries } = this.#contents
    if (notes.length === 0) return notes
    const sentIDs = new Set(entries.map(({ message }) => message.info.id))
    return notes.filter(({ message }) => !sentIDs.has(message.info.id))
  }

  /** If no message has a part that can be stored, there is no range to put the unknown messages in. */
  #unknownOnly(): StoredMessage[] {
    return this.#contents.entries.length > 0 ? [] : toDrafts(this.sources).map((draft) => this.#unstored(draft))
  }

  /** A message that has only parts of unknown kinds is shown to the hooks, and is not stored. */
  #unstored(draft: Draft): StoredMessage {
    const { sessionID, model, layout } = this.#contents
    const prompt = userMessage(sessionID, this.prompt?.agent ?? "", model)
    const info = draft.role === "user" ? prompt : completed(replyTo(prompt, layout))
    return withStoredParts(draft, { info, parts: [] }, { isEdited: false })
  }

  #merge(callerMessage: CallerMessage, entry: Entry): StoredMessage[] {
    const { history, index } = this.#contents
    return history.drafts(callerMessage).map((draft) => {
      if (draft.origin !== callerMessage.at) return this.#unstored(draft)
      if (entry.hasContentOf(callerMessage))
        return withStoredParts(draft, entry.message, { isEdited: !entry.isStoredAs(callerMessage) })
      // A hook has changed or removed the stored message since it was matched.
      return withStoredParts({ ...draft, parts: keepEdits(index, callerMessage, draft.parts) }, entry.message, {
        isEdited: false,
      })
    })
  }
}

/** Whether the caller's message has the stored texts and nothing else, so that there is nothing to merge. */
function isOnlyStoredText({ message, start, end }: CallerMessage, { info, parts }: StoredMessage): boolean {
  if (end - start !== 1 || message.role !== info.role || Object.keys(message).length !== 2) return false
  let count = 0
  for (const part of parts) {
    if (part.type === "step-start" || part.type === "step-finish") continue
    const callerPart = message.content[count++]
    if (part.type !== "text" || part.metadata || callerPart?.type !== "text") return false
    if (callerPart.text !== part.text || Object.keys(callerPart).length !== 2) return false
  }
  return count === message.content.length
}

/** Returns the caller's message with the stored ids. If `isEdited`, the texts and files are the stored ones. */
function withStoredParts(
  draft: Draft,
  { info, parts: stored }: StoredMessage,
  { isEdited }: { isEdited: boolean },
): StoredMessage {
  const unusedParts = [...stored]
  const parts: object[] = []
  for (const part of draft.parts) {
    const at = part.isView ? -1 : unusedParts.findIndex((storedPart) => isSameKind(storedPart, part))
    const candidate = at < 0 ? undefined : unusedParts.splice(at, 1)[0]
    if (isEdited && !part.isView && (part.type === "text" || part.type === "file")) {
      if (candidate) parts.push({ ...candidate, origin: part.origin })
    } else if (candidate?.type === "tool" && part.type === "tool")
      parts.push({ ...candidate, ...part, state: mergeToolState(candidate, part) })
    else if (candidate) parts.push(part.type === "step-start" ? candidate : { ...candidate, ...part })
    else parts.push({ id: createId("prt"), sessionID: info.sessionID, messageID: info.id, ...part })
  }
  for (const part of unusedParts) if (info.role === "user" || part.type === "step-finish") parts.push(part)
  const tracedInfo = { ...info, origin: draft.origin, carried: draft.carried }
  return { info: tracedInfo, parts: parts as Part[] }
}

function isSameKind(stored: Part, draft: DraftPart): boolean {
  return stored.type === "tool" && draft.type === "tool" ? stored.callID === draft.callID : stored.type === draft.type
}

/** The caller's result, with the title, metadata and times that the host knows. */
function mergeToolState(
  { state: storedState }: ToolPart,
  { state: callerState }: Pick<ToolPart, "state">,
): ToolPart["state"] {
  if (storedState.status !== "completed" || callerState.status !== "completed") return callerState
  return { ...callerState, title: storedState.title, metadata: storedState.metadata, time: storedState.time }
}
