// Makes the last pass over a request, and fixes what a provider would refuse, whether it was stored or added by a hook.
import type { ModelMessage, ModelPart, ModelRequest, ToolContent, ToolInfo, ToolResult } from "../../index.js"
import { deepCopy, isPlain } from "../lib/plain.ts"
import { adaptToModel } from "../formats/provider-rules.ts"
import { wireName } from "../formats/tool-names.ts"
import { toObjectSchema } from "./object-schema.ts"

/** Returns new objects, which the caller may edit. They share their strings with the originals. */
export function sendableMessages(messages: ModelMessage[], model: ModelRequest["model"]): ModelMessage[] {
  const sendable: ModelMessage[] = []
  for (const message of messages) {
    const content: ModelPart[] = []
    for (let index = 0; index < message.content.length; index++) {
      const part = message.content[index]!
      if (hasContent(part)) content.push(sendablePart(part))
      else if (part.type === "text" && separatesThoughts(message.content, index))
        content.push(sendablePart({ ...part, text: part.text || " " }))
    }
    if (content.length === 0) continue
    // Most messages have only these two fields, and a literal is several times quicker than a copy.
    const isBare = Object.keys(message).length === 2
    sendable.push(
      isBare ? { role: message.role, content } : { ...deepCopy({ ...message, content: [] }, sendableValue), content },
    )
  }
  return adaptToModel(sendable, model)
}

/** Claude checks that its signed thoughts are where it put them, so even a blank text between two has to stay. */
function separatesThoughts(content: ModelPart[], index: number): boolean {
  return content[index - 1]?.type === "reasoning" && content[index + 1]?.type === "reasoning"
}

function hasContent(part: ModelPart | ToolContent): boolean {
  return part.type !== "text" || (typeof part.text === "string" && /\S/.test(part.text))
}

function sendablePart(part: ModelPart): ModelPart {
  if (part.type === "text" && Object.keys(part).length === 2) return { type: "text", text: part.text.toWellFormed() }
  // The spread makes a plain object of an instance, which `deepCopy` would pass on as it is.
  const copy = deepCopy(isPlain(part) ? part : { ...(part as ModelPart) }, sendableValue)
  if (copy.type === "tool-call" || copy.type === "tool-result") copy.name = wireName(copy.name)
  if (copy.type === "tool-result") copy.result = sendableResult(copy.result)
  return copy
}

/** Anthropic refuses an error with no text, and a blank text among a result's pieces. */
function sendableResult(result: ToolResult): ToolResult {
  if (result.type === "error" && result.value === "") return { ...result, value: "The call failed." }
  return result.type === "content" ? { ...result, value: result.value.filter(hasContent) } : result
}

/** A tool's arguments are stored as they were parsed, and may hold what JSON does not have. */
function sendableValue(value: unknown): unknown {
  if (typeof value === "string") return value.toWellFormed()
  if (typeof value === "bigint") return String(value)
  if (value instanceof Date) return value.toJSON()
  if (value instanceof Set) return deepCopy([...value], sendableValue)
  return value instanceof Map ? deepCopy(Object.fromEntries(value), sendableValue) : value
}

export function sendableTool(tool: ToolInfo): ToolInfo {
  const description = String(tool.description ?? "").toWellFormed()
  return { ...tool, id: wireName(tool.id), description, parameters: toObjectSchema(tool.parameters, tool.parameters) }
}
