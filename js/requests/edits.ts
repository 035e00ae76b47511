// Reapplies a hook's earlier redactions to a message that was not recognised as the stored one.
import type { Part, PartDraft, StoredMessage } from "../../index.js"
import { type DraftPart, partToDraft } from "../formats/drafts.ts"
import { createId } from "../formats/id.ts"
import { deepCopy } from "../lib/plain.ts"
import type { CallerMessage } from "./caller-history.ts"
import { partContent, textDigest } from "./marks.ts"
import type { SessionIndex } from "./session-index.ts"

/** A reply's parts, with each text as the hooks left it when the model gave it. */
export function keepEdits<Item extends PartDraft | DraftPart>(
  index: SessionIndex,
  { digest }: CallerMessage,
  parts: Item[],
): Item[] {
  const earlierEntry = index.withDigest(digest).findLast((entry) => entry.isEdited && entry.marks.digest === digest)
  const texts = earlierEntry?.message.parts.flatMap((part) => (part.type === "text" ? [part.text] : []))
  return parts.map((part) => {
    if (part.type !== "text" || "isView" in part) return part
    if (!texts) return { ...part, text: index.editedText(textDigest(part.text)) ?? part.text }
    const storedText = texts.shift() ?? ""
    return { ...part, text: storedText }
  })
}

/**
 * The parts to store for a prompt that has been through `chat.message` again. The plugin that redacted it may be gone,
 * or may act only once, so the earlier parts are used if the new parts hide nothing.
 */
export function keepRedaction(
  index: SessionIndex,
  callerMessage: CallerMessage,
  { info, parts }: StoredMessage,
): Part[] {
  const { digest, id } = callerMessage
  const candidates = index.withDigest(digest).filter(({ marks, isEdited, hasOverrides }) => {
    const hasOtherID = id !== undefined && marks.clientID !== undefined && marks.clientID !== id
    return marks.digest === digest && (isEdited || hasOverrides) && !hasOtherID
  })
  if (candidates.length === 0 || hasRedaction(parts, callerMessage)) return parts
  const earlierEntry = candidates.findLast(({ message }) => hasRedaction(message.parts, callerMessage))
  if (!earlierEntry) return parts
  return earlierEntry.message.parts.map((part) => ({ ...deepCopy(part), id: createId("prt"), messageID: info.id }))
}

/** Whether some of the caller's content is missing. A hook that only added to a message has not redacted it. */
function hasRedaction(parts: Part[], { message }: CallerMessage): boolean {
  const sentContents = parts.flatMap((part) => (part.type === "text" && part.ignored ? [] : (partContent(part) ?? [])))
  const originals = message.content.flatMap((part) => partContent(partToDraft(part)) || [])
  return originals.some((original) => !sentContents.some((content) => content.includes(original)))
}
