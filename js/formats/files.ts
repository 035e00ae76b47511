// Replaces attached files with text: a text file with its contents, and a file that a model cannot take with a note.
import type { FilePart } from "@opencode-ai/sdk/v2"
import type { ModelMessage, ModelPart, Part, ToolContent } from "../../index.js"
import { hostError } from "../diagnostics/error.ts"
import { dataUrlHeader, dataUrlToBase64 } from "../lib/data-url.ts"
import { decodeText } from "./text.ts"

const TEXT_TYPE =
  /^(text\/|application\/([\w.-]+\+)?(json|xml|yaml|toml|x-ndjson|x-yaml|x-sh|x-pem-file|sql|javascript)\b)/i

/** Uploaded text files often have these types: none, the general one, that of `.ts` by its name, and Windows' for `.csv`. */
const MAYBE_TEXT_TYPE = /^(application\/octet-stream|video\/mp2t|application\/vnd\.ms-excel)?(;|$)/i

const CHARSET = /;\s*charset="?([^\s";,]+)/i

/** The formats that every provider with vision accepts. */
export const COMMON_IMAGES = /^image\/(png|jpeg|gif|webp|\*)$/

/** A file in a request, whether in a prompt or in a tool's result. */
export interface AttachedFile {
  messageIndex: number
  mediaType: string
  isRemote: boolean
  /** Its data or its URL. */
  content: string
}

type FileContents = Pick<FilePart, "mime" | "url" | "filename">

export type AcceptsFile = (file: AttachedFile) => boolean

export function listFiles(messages: ModelMessage[]): AttachedFile[] {
  const files: AttachedFile[] = []
  withAcceptedFiles(messages, (file) => {
    files.push(file)
    return true
  })
  return files
}

/** Puts a note in the place of each file that `takes` refuses. If it refuses none, the same list is returned. */
export function withAcceptedFiles(messages: ModelMessage[], takes: AcceptsFile): ModelMessage[] {
  let isChanged = false

  function noteIfRefused(file: AttachedFile, name = "a file") {
    if (takes(file)) return undefined
    isChanged = true
    const text = `[Attached, and left out since this model cannot take it: ${name} (${file.mediaType})]`
    return { type: "text" as const, text }
  }

  function checkItem(item: ToolContent, messageIndex: number): ToolContent {
    if (item.type !== "file") return item
    const file = { messageIndex, mediaType: item.mime, isRemote: !item.uri.startsWith("data:"), content: item.uri }
    return noteIfRefused(file, item.name) ?? item
  }

  function checkPart(part: ModelPart, messageIndex: number): ModelPart {
    if (part.type === "tool-result" && part.result.type === "content") {
      const value = part.result.value.map((item) => checkItem(item, messageIndex))
      return { ...part, result: { ...part.result, value } }
    }
    if (part.type !== "media") return part
    const { source } = part.media
    const isRemote = source.type === "url"
    const content = String(isRemote ? source.url : source.data)
    return noteIfRefused({ messageIndex, mediaType: source.mediaType ?? "", isRemote, content }, part.filename) ?? part
  }

  const checkedMessages = messages.map((message, messageIndex) => ({
    ...message,
    content: message.content.map((part) => checkPart(part, messageIndex)),
  }))
  return isChanged ? checkedMessages : messages
}

/** A file on disk is only named. Reading it is for a tool, which the hooks and rules guard. */
export function noteForLocalFile(url: string, filename: string | undefined): string | undefined {
  const isLocal = !url.startsWith("data:") && (/^file:/i.test(url) || !URL.canParse(url))
  return isLocal ? `[Attached file, not read: ${filename ?? url}]` : undefined
}

/** A plugin that redacts looks at text and at a tool's output, and never inside a `data:` URL. */
export function withTextFilesRead(part: Part): Part {
  if (part.type === "file") {
    const text = readTextFile(part)
    const { url: _url, ...rest } = part
    return text === undefined ? part : { ...rest, type: "text", text, synthetic: true }
  }
  if (part.type !== "tool" || part.state.status !== "completed" || !part.state.attachments) return part
  const texts = part.state.attachments.map(readTextFile)
  const output = [part.state.output, ...texts].filter(Boolean).join("\n")
  const attachments = part.state.attachments.filter((_file, at) => texts[at] === undefined)
  return { ...part, state: { ...part.state, output, attachments } }
}

/** The contents of a text file that is attached as a `data:` URL, or a note if they cannot be read. */
export function readTextFile(file: FileContents): string | undefined {
  if (isInline(file, MAYBE_TEXT_TYPE)) return decodeFile(file) || undefined
  if (!isInline(file, TEXT_TYPE)) return undefined
  const text = decodeFile(file)
  if (text === undefined) return `[Attached, and left out since it cannot be read as text: ${describeFile(file)}]`
  // A blank text is not sent, and the message would disappear with it.
  return /\S/.test(text) ? text : `[Attached, and empty: ${describeFile(file)}]`
}

/** Refuses a prompt while its sender can still attach the file in another encoding. */
export function checkTextFiles<Message extends { parts: Part[] }>(prompt: Message): Message {
  for (const part of prompt.parts) {
    if (part.type !== "file" || !isInline(part, TEXT_TYPE) || decodeFile(part) !== undefined) continue
    throw hostError(
      "file-encoding",
      `an attachment cannot be read as text: ${describeFile(part)}`,
      'Save it as UTF-8, or name its encoding in the media type, as in "text/plain;charset=iso-8859-1".',
    )
  }
  return prompt
}

function isInline({ mime, url }: FileContents, types: RegExp): boolean {
  return types.test(String(mime)) && dataUrlHeader(String(url)) !== undefined
}

function decodeFile({ mime, url }: FileContents): string | undefined {
  const charset = CHARSET.exec(mime) ?? CHARSET.exec(dataUrlHeader(url) ?? "")
  return decodeText(Buffer.from(dataUrlToBase64(url) ?? "", "base64"), charset?.[1])
}

function describeFile({ mime, filename = "a file" }: FileContents): string {
  return `${filename} (${mime})`
}
