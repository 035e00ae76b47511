// Defines what a stored message records about the caller's message that it came from. These fields are part of stored data.
import { createHash } from "node:crypto"
import type { Message, Part } from "../../index.js"
import type { DraftPart } from "../formats/drafts.ts"

export interface Marks {
  /** The digest of the message as the caller has it. The hooks may have changed it before it was stored. */
  digest?: string
  /** The `id` that the caller gave the message. */
  clientID?: string
  /** The stored message that came before this message in the caller's history, or "" if none did. */
  follows?: string
  /** The caller put this message before stored messages, as with a summary, so it does not end the conversation. */
  isInserted?: boolean
  /** The parts of a reply that a hook changed, by the digest of the model's own text. */
  editedTexts?: Record<string, string>
}

export function readMarks(info: Message): Marks {
  return info as Message & Marks
}

/** `partIDs` has the id of each part that a hook changed, by the text that the part had before. */
export function editedTextsMark(partIDs: ReadonlyMap<string, string>): Pick<Marks, "editedTexts"> {
  if (partIDs.size === 0) return {}
  return { editedTexts: Object.fromEntries(Array.from(partIDs, ([text, partID]) => [textDigest(text), partID])) }
}

/** Digests are stored, so a change to this function would lose the redactions in existing sessions. */
export function messageDigest(role: string, parts: readonly (DraftPart | Part)[]): string {
  const hash = createHash("sha1").update(role)
  for (const part of parts) {
    const content = partContent(part)
    if (content) hash.update(`\0${content}`)
  }
  return hash.digest("base64")
}

export function textDigest(text: string): string {
  return messageDigest("assistant", [{ type: "text", text }])
}

export function partContent(part: DraftPart | Part): string | undefined {
  if (part.type === "text") return part.text
  if (part.type === "file") return part.url
  return part.type === "tool" ? part.callID : undefined
}
