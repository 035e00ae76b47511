// Leaves out of a request what its provider has refused: files, or reasoning whose signature it does not accept. Parts
// are known by a hash of their content, so that later requests can leave them out too. The stored session keeps everything.
import type { ModelMessage, ModelPart } from "../../index.js"
import { type AttachedFile, COMMON_IMAGES, listFiles, withAcceptedFiles } from "./files.ts"
import type { ErrorKind } from "./provider-errors.ts"

/** The keys of what to leave out next after a failure of this kind. Empty if no omission can help. */
export function findOmissions(messages: ModelMessage[], kind: ErrorKind): string[] {
  if (kind === "bad-media" || kind === "payload-too-large") return findSuspects(listFiles(messages), kind).map(fileKey)
  if (kind !== "bad-signature") return []
  // All signed parts are left out, because Claude also refuses the thoughts that follow one that was removed.
  const replies = messages.filter(({ role }) => role === "assistant")
  return replies.flatMap(({ content }) => content.filter(mayBeSigned).map(partKey))
}

export function withoutOmitted(messages: ModelMessage[], omittedKeys: ReadonlySet<string>): ModelMessage[] {
  if (omittedKeys.size === 0) return messages
  return withAcceptedFiles(messages, (file) => !omittedKeys.has(fileKey(file)))
    .map((message) => (message.role === "assistant" ? withoutSignatures(message, omittedKeys) : message))
    .filter(({ content }) => content.length > 0)
}

/** An error rarely says which file it is about. The newest files, which the prompt is about, are given up last. */
function findSuspects(files: AttachedFile[], kind: ErrorKind): AttachedFile[] {
  const newestMessage = files.at(-1)?.messageIndex
  const newestContents = new Set(
    files.filter((file) => file.messageIndex === newestMessage).map((file) => file.content),
  )
  const isImage = (file: AttachedFile) => COMMON_IMAGES.test(file.mediaType)
  const isUnusual = (file: AttachedFile) => file.isRemote || !(isImage(file) || file.mediaType === "application/pdf")
  const groups = [
    kind === "bad-media" ? files.filter(isUnusual) : [],
    files.filter((file) => !newestContents.has(file.content)),
    kind === "bad-media" ? files.filter((file) => !isImage(file)) : [],
    // Halving keeps the number of attempts small.
    files.toSorted((a, b) => b.content.length - a.content.length).slice(0, Math.ceil(files.length / 2)),
  ]
  return groups.find((group) => group.length > 0) ?? []
}

/** Gemini signs texts and calls too. */
function mayBeSigned(part: ModelPart): boolean {
  return part.type === "reasoning" || part.providerMetadata !== undefined
}

function withoutSignatures(message: ModelMessage, omittedKeys: ReadonlySet<string>): ModelMessage {
  const isOmitted = (part: ModelPart) => mayBeSigned(part) && omittedKeys.has(partKey(part))
  if (!message.content.some(isOmitted)) return message
  const content = message.content.flatMap((part) => {
    // A blank text was only there to keep two thoughts apart.
    if (part.type === "text" && !/\S/.test(part.text)) return []
    if (!isOmitted(part)) return [part]
    const { providerMetadata: _signature, ...unsignedPart } = part
    return part.type === "reasoning" ? [] : [unsignedPart]
  })
  return { ...message, content }
}

function fileKey({ mediaType, content }: AttachedFile): string {
  return hash(`${mediaType} ${content}`)
}

function partKey(part: ModelPart): string {
  return hash(JSON.stringify(part))
}

function hash(text: string): string {
  return process.getBuiltinModule("node:crypto").createHash("sha256").update(text).digest("base64")
}
