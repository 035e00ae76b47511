// Converts the files that a history hook adds to a request. OpenCode accepts a file only as an instance of a class that
// it does not export. Its messages are instances of an Effect schema, so the bridge decodes the file with that schema.
import type { ModelPart } from "../../../index.js"
import { asJson } from "../../formats/opencode2/json.ts"
import type { RequestMessage } from "./api.ts"

/** OpenCode supplies this package at run time. The name is in a variable so that the bundler leaves the import alone. */
const EFFECT = "effect"

interface EffectModule {
  Schema: { decodeUnknownSync(schema: unknown): (data: unknown) => { content: [ModelPart] } }
}

/** OpenCode's own media objects have a `mediaType`. */
function isAddedMedia(part: ModelPart): boolean {
  return part.type === "media" && !("mediaType" in part.media)
}

/** `originals` are the request's messages as OpenCode made them. */
export async function decodeAddedMedia(
  messages: RequestMessage[],
  originals: RequestMessage[],
): Promise<RequestMessage[]> {
  if (!messages.some(({ content }) => content.some(isAddedMedia))) return messages
  const { Schema } = (await import(EFFECT)) as EffectModule
  const messageSchema = originals.find((message) => message.constructor !== Object)?.constructor
  const decodeMessage = Schema.decodeUnknownSync(messageSchema)
  const decodePart = (part: ModelPart) =>
    isAddedMedia(part) ? decodeMessage({ role: "user", content: [asJson(part)] }).content[0] : part
  return messages.map((message) => ({ ...message, content: message.content.map(decodePart) }))
}
