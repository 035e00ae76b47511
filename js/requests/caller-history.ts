// Splits the caller's `messages` into the units that a session stores. This runs over the whole history at each
// request, so it converts and hashes a message only when asked to.
import type { ModelMessage, ModelPart } from "../../index.js"
import { type Draft, partToDraft, isStorable, toDrafts } from "../formats/drafts.ts"
import { wireName } from "../formats/tool-names.ts"
import { messageDigest } from "./marks.ts"

/** A digest with the strings that decide it. They are shared with the caller, so comparing them again is cheap. */
export interface Snapshot {
  strings: string[]
  digest: string
}

/** A user's or an assistant's message, with the tool results and the unknown messages that follow it. */
export class CallerMessage {
  readonly message: ModelMessage
  readonly id: string | undefined
  /** The message's index in the caller's list. */
  readonly at: number
  /** The range of the caller's list that the message and its followers cover. */
  start: number
  end: number
  /** Whether the range can be sent as it is: each call has its result, and the right name. */
  isWellFormed = true
  #digest: string | undefined

  constructor(message: ModelMessage, at: number) {
    this.message = message
    this.id = callerMessageId(message)
    this.at = at
    this.start = at
    this.end = at + 1
  }

  get digest(): string {
    this.#digest ??= messageDigest(this.message.role, this.message.content.map(partToDraft))
    return this.#digest
  }

  snapshot(): Snapshot {
    const strings: string[] = []
    for (const part of this.message.content) strings.push(partKind(part), partValue(part))
    return { strings, digest: this.digest }
  }

  /** Takes the digest from an earlier request's snapshot, if the content is still the same. */
  reuse({ strings, digest }: Snapshot): void {
    if (this.#digest !== undefined) return
    const { content } = this.message
    if (strings.length !== content.length * 2) return
    for (let index = 0; index < content.length; index++) {
      const part = content[index]!
      if (partKind(part) !== strings[index * 2] || partValue(part) !== strings[index * 2 + 1]) return
    }
    this.#digest = digest
  }
}

export class CallerHistory {
  readonly sources: ModelMessage[]
  readonly messages: CallerMessage[] = []
  readonly #resolveToolName: (calledName: string) => string
  readonly #isSendableName = new Map<string, boolean>()
  /** Whether a result is apart from its call, so that no range can be converted on its own. */
  #isInterleaved = false
  #allDrafts: Map<CallerMessage, Draft[]> | undefined

  constructor(sources: ModelMessage[], toolNamed: (calledName: string) => string) {
    this.sources = [...sources]
    this.#resolveToolName = toolNamed
    this.#split()
  }

  /** The message's own draft, and those of any unknown messages in its range that hold text. */
  drafts(callerMessage: CallerMessage): Draft[] {
    if (!this.#isInterleaved) return this.#convert(callerMessage.start, callerMessage.end)
    this.#allDrafts ??= this.#convertAll()
    return this.#allDrafts.get(callerMessage) ?? []
  }

  draft(callerMessage: CallerMessage): Draft {
    return this.drafts(callerMessage).find(({ origin }) => origin === callerMessage.at)!
  }

  #split(): void {
    let current: CallerMessage | undefined
    const unansweredCalls: Extract<ModelPart, { type: "tool-call" }>[] = []
    for (let at = 0; at < this.sources.length; at++) {
      const message = this.sources[at]!
      if (message.role === "tool") {
        for (const part of message.content) {
          if (part.type !== "tool-result") continue
          const index = unansweredCalls.findIndex(({ id }) => id === part.id)
          if (index < 0) {
            this.#isInterleaved = true
            continue
          }
          const [call] = unansweredCalls.splice(index, 1)
          if (call!.name !== part.name) current!.isWellFormed = false
        }
      } else {
        if (unansweredCalls.length > 0) current!.isWellFormed = false
        if (message.content.some(isStorable)) {
          if (unansweredCalls.length > 0) unansweredCalls.length = 0
          current = new CallerMessage(message, at)
          this.messages.push(current)
          for (const part of message.content) {
            if (part.type !== "tool-call" || part.providerExecuted) continue
            unansweredCalls.push(part)
            if (!this.#isSendable(part.name)) current.isWellFormed = false
          }
        }
      }
      if (current) current.end = at + 1
    }
    if (unansweredCalls.length > 0) current!.isWellFormed = false
    if (this.messages[0]) this.messages[0].start = 0
    if (this.#isInterleaved) for (const callerMessage of this.messages) callerMessage.isWellFormed = false
  }

  #isSendable(name: string): boolean {
    if (!this.#isSendableName.has(name)) this.#isSendableName.set(name, wireName(this.#resolveToolName(name)) === name)
    return this.#isSendableName.get(name)!
  }

  #convert(start: number, end: number): Draft[] {
    const drafts = toDrafts(this.sources, start, end)
    for (const { parts } of drafts)
      for (const part of parts) if (part.type === "tool" && !part.isView) part.tool = this.#resolveToolName(part.tool)
    return drafts
  }

  #convertAll(): Map<CallerMessage, Draft[]> {
    const byMessage = new Map(this.messages.map((callerMessage): [CallerMessage, Draft[]] => [callerMessage, []]))
    let index = 0
    for (const draft of this.#convert(0, this.sources.length)) {
      while (draft.origin >= this.messages[index]!.end) index++
      byMessage.get(this.messages[index]!)!.push(draft)
    }
    return byMessage
  }
}

/** Accepts a number too, such as a database's row id. */
export function callerMessageId({ id }: ModelMessage): string | undefined {
  return id === undefined || id === null || id === "" ? undefined : String(id)
}

function partKind(part: ModelPart): string {
  return part.type === "media" ? `${part.media.source.type} ${part.media.source.mediaType}` : part.type
}

function partValue(part: ModelPart): string {
  if (part.type === "text") return part.text
  if (part.type === "tool-call") return part.providerExecuted ? "" : part.id
  if (part.type !== "media") return ""
  const { source } = part.media
  return source.type === "base64" ? source.data : String(source.url)
}
