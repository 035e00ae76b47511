// The host's messages and results in the AI SDK's shapes.
import type * as Ai from "ai"
import type { ModelMessage, ModelPart, ToolOutput } from "../../../index.js"
import { dataUrlToBase64 } from "../../lib/data-url.ts"
import { resultToText } from "../../formats/drafts.ts"
import { noteForLocalFile, readTextFile } from "../../formats/files.ts"

export function toAiMessages(messages: ModelMessage[]): Ai.ModelMessage[] {
  return messages.map(({ role, content }) => ({ role, content: content.map(toAiPart) }) as Ai.ModelMessage)
}

function toAiPart(part: ModelPart): object {
  const providerOptions = part.providerMetadata
  switch (part.type) {
    case "text":
    case "reasoning":
      return { type: part.type, text: part.text, providerOptions }
    case "media": {
      const { source } = part.media
      const data = source.type === "url" ? new URL(source.url) : source.data
      return { type: "file", data, mediaType: source.mediaType, filename: part.filename }
    }
    case "tool-call":
      return { type: part.type, toolCallId: part.id, toolName: part.name, input: part.input, providerOptions }
    case "tool-result": {
      const { type, value } = part.result
      const output =
        type === "json"
          ? { type, value }
          : { type: type === "error" ? "error-text" : "text", value: resultToText(part.result) }
      return { type: part.type, toolCallId: part.id, toolName: part.name, output }
    }
  }
}

/** A result for a loop that keeps its own history. */
export function toModelOutput({ output, attachments = [] }: ToolOutput): Ai.ToolResultPart["output"] {
  if (attachments.length === 0) return { type: "text", value: output }
  const items = [{ type: "text" as const, text: output }, ...attachments.map(toOutputItem)]
  // Anthropic refuses a blank text.
  return { type: "content", value: items.filter((item) => item.type !== "text" || /\S/.test(item.text)) }
}

function toOutputItem(file: NonNullable<ToolOutput["attachments"]>[number]) {
  const { url, mime: mediaType } = file
  const text = noteForLocalFile(url, file.filename) ?? readTextFile(file)
  if (text !== undefined) return { type: "text" as const, text }
  const data = dataUrlToBase64(url)
  const kind = mediaType.startsWith("image/") ? "image" : "file"
  return data === undefined ? { type: `${kind}-url` as const, url } : { type: `${kind}-data` as const, data, mediaType }
}
