// Some providers refuse call ids, pictures and orders of messages that others accept. A session may move between them, so its
// history is adapted to the model of each request. The result depends only on the history, which keeps caches valid.
import type { ModelMessage, ModelPart, ModelRequest } from "../../index.js"
import { type AttachedFile, COMMON_IMAGES, withAcceptedFiles } from "./files.ts"

interface Rules {
  /** Matches "provider/model". */
  models: RegExp
  callID: RegExp
  refusesUserAfterTool?: boolean
}

/** The first match applies. Other models get their ids as they are, since some read a meaning into their own. */
const RULES: Rules[] = [
  { models: /(mi|mini|magi|code|dev)stral|[mp]ixtral/i, callID: /^[a-zA-Z0-9]{9}$/, refusesUserAfterTool: true },
  { models: /claude|anthropic|bedrock/i, callID: /^[\w-]{1,64}$/ },
  { models: /^(openai|azure)\b|\bgpt-/i, callID: /^.{1,40}$/ },
]

export function adaptToModel(messages: ModelMessage[], model: ModelRequest["model"]): ModelMessage[] {
  const name = `${model.providerID}/${model.modelID} ${model.apiID ?? ""}`
  const rules = RULES.find(({ models }) => models.test(name))
  if (!rules) return messages
  const readableMessages = messages.some(mayHaveFiles) ? withAcceptedFiles(messages, isAcceptedFile) : messages
  const withValidIDs = withValidCallIDs(readableMessages, rules.callID)
  return rules.refusesUserAfterTool ? withReplyAfterResults(withValidIDs) : withValidIDs
}

function mayHaveFiles({ content }: ModelMessage): boolean {
  return content.some(
    (part) => part.type === "media" || (part.type === "tool-result" && part.result.type === "content"),
  )
}

/** Clients send a picture in any format, and all of these providers then refuse the whole request. */
function isAcceptedFile({ mediaType }: AttachedFile): boolean {
  return !mediaType.startsWith("image/") || COMMON_IMAGES.test(mediaType)
}

/** Replaces each id that is malformed or repeated, in the call and in its result. */
function withValidCallIDs(messages: ModelMessage[], validID: RegExp): ModelMessage[] {
  const usedIDs = new Set<string>()
  /** By the original id, the ids that were sent for the calls that have no result yet. */
  const unansweredIDs = new Map<string, string[]>()

  function rename(part: ModelPart, role: ModelMessage["role"]): ModelPart {
    if (part.type === "tool-result" && role === "tool") {
      const id = unansweredIDs.get(part.id)?.shift() ?? part.id
      return id === part.id ? part : { ...part, id }
    }
    // A provider finds the calls that it ran itself by their ids.
    if (part.type !== "tool-call" || part.providerExecuted) return part
    let id = part.id
    if (!validID.test(id) || usedIDs.has(id)) id = shortHash(`${id} ${usedIDs.size}`)
    usedIDs.add(id)
    unansweredIDs.set(part.id, [...(unansweredIDs.get(part.id) ?? []), id])
    return id === part.id ? part : { ...part, id }
  }

  return messages.map((message) => {
    const content = message.content.map((part) => rename(part, message.role))
    return content.every((part, index) => part === message.content[index]) ? message : { ...message, content }
  })
}

/** Nine letters and digits, which every provider accepts as an id. */
function shortHash(text: string): string {
  const digest = process.getBuiltinModule("node:crypto").createHash("sha256").update(text).digest("base64")
  return digest.replace(/[+/]/g, "0").slice(0, 9)
}

function withReplyAfterResults(messages: ModelMessage[]): ModelMessage[] {
  return messages.flatMap((message, index): ModelMessage[] =>
    message.role === "user" && messages[index - 1]?.role === "tool"
      ? [{ role: "assistant", content: [{ type: "text", text: "Done." }] }, message]
      : [message],
  )
}
