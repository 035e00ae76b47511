// Refuses a malformed request before any hook has run, and names the message and the part at fault.
import type { ModelMessage, ModelRequest } from "../../index.js"
import { hostError } from "../diagnostics/error.ts"
import { isRecord } from "../lib/plain.ts"

const TEXT_FIELDS = new Map([
  ["text", ["text"]],
  ["reasoning", ["text"]],
  ["tool-call", ["id", "name"]],
  ["tool-result", ["id", "name"]],
])

/** The parts that a role's message cannot hold. An assistant's may have the results of its provider's own tools. */
const MISPLACED_PARTS: Record<string, string[]> = {
  user: ["tool-call", "tool-result", "reasoning"],
  assistant: [],
  tool: ["text", "reasoning", "media", "tool-call"],
}

const PROVIDER_CALL_PARTS = ["tool_use", "tool_call", "function_call"]
const TRIM_HELP = "If you trim the history, drop a call and its result together."
const TOKEN_FIELDS = ["input", "output", "total"]

export function checkRequest(request: ModelRequest): void {
  const { sessionID, model, system = [], messages = [] } = (request ?? {}) as Partial<ModelRequest>
  if (typeof sessionID !== "string" || sessionID === "") refuse("`sessionID` must be text")
  if (typeof model?.providerID !== "string" || typeof model.modelID !== "string")
    refuse("`model` must be { providerID, modelID }")
  if (!Array.isArray(system) || system.some((entry) => typeof entry !== "string"))
    refuse("`system` must be a list of strings")
  if (!Array.isArray(messages)) refuse("`messages` must be a list")
  // A model may use one id for several calls.
  const unansweredCounts = new Map<string, number>()
  for (let at = 0; at < messages.length; at++) {
    const message = messages[at]!
    const fault = messageFault(message)
    if (fault) refuse(`messages[${at}]${fault.text}`, fault.help)
    for (const part of message.content) {
      if (part.type === "tool-call") unansweredCounts.set(part.id, (unansweredCounts.get(part.id) ?? 0) + 1)
      if (part.type !== "tool-result" || message.role !== "tool") continue
      const unansweredCount = unansweredCounts.get(part.id)
      const location = () => `messages[${at}].content[${message.content.lastIndexOf(part)}]`
      if (!unansweredCount)
        refuse(`${location()} is a result for "${part.id}", and no earlier call waits for one`, TRIM_HELP)
      unansweredCounts.set(part.id, unansweredCount - 1)
    }
  }
}

export function checkReply(reply: ModelMessage): void {
  const fault = messageFault(reply)
  if (fault) refuse(`reply${fault.text}`, fault.help)
  if (reply.role !== "assistant") refuse('reply.role must be "assistant"')
}

/** A turn that did not recognise the calls in a reply would end as if the model had answered. */
export function checkCallsConverted(reply: ModelMessage): void {
  if (reply.content.some(({ type }) => type === "tool-call")) return
  const listed: unknown = Reflect.get(reply, "tool_calls") ?? Reflect.get(reply, "toolCalls")
  const hasCalls =
    (Array.isArray(listed) && listed.length > 0) || reply.content.some(({ type }) => PROVIDER_CALL_PARTS.includes(type))
  if (!hasCalls) return
  const help = 'Put each in `content` as { type: "tool-call", id, name, input }.'
  refuse("reply has tool calls in its provider's format", help)
}

/** Counts under other names would be stored as zero, and the session would never be compacted. */
export function checkTokens(tokens: unknown): void {
  if (tokens === undefined || tokens === null) return
  if (isRecord(tokens) && (Object.keys(tokens).length === 0 || TOKEN_FIELDS.some((field) => field in tokens))) return
  refuse("`tokens` must be { input, output }", "It may also have `reasoning` and `cache: { read, write }`.")
}

export function checkDelta(type: unknown): void {
  if (type !== "text" && type !== "reasoning")
    refuse('the first argument of `delta` must be "text" or "reasoning"', 'Call it as delta("text", piece).')
}

/** The returned `text` continues the message's name, such as `messages[2]`. */
function messageFault(message: ModelMessage): { text: string; help?: string } | undefined {
  if (!isRecord(message)) return { text: " must be { role, content }" }
  const { role, content } = message
  if (role !== "user" && role !== "assistant" && role !== "tool")
    return { text: '.role must be "user", "assistant" or "tool"', help: "A system prompt goes in `system`." }
  const id: unknown = message.id ?? ""
  if (typeof id !== "string" && typeof id !== "number") return { text: ".id must be text" }
  if (!Array.isArray(content))
    return { text: ".content must be a list of parts", help: 'Write text as [{ type: "text", text }].' }
  for (let index = 0; index < content.length; index++) {
    const fault = partFault(content[index], role)
    if (fault) return { text: `.content[${index}] ${fault}` }
  }
  return undefined
}

function partFault(part: unknown, role: string): string | undefined {
  if (!isRecord(part) || typeof part.type !== "string") return "must be an object with a `type`"
  const { type } = part
  // The commonest part by far, in a history that is checked at each request.
  if (type === "text" && role !== "tool" && typeof part.text === "string") return undefined
  if (MISPLACED_PARTS[role]!.includes(type)) return `is a ${type} part, which a ${role} message cannot hold`
  const missingField = TEXT_FIELDS.get(type)?.find((key) => typeof part[key] !== "string")
  if (missingField) return `is a ${type} part, whose \`${missingField}\` must be text`
  if (type === "media" && !(isRecord(part.media) && isRecord(part.media.source)))
    return "is a media part, which needs `media.source`"
  if (type === "tool-result" && !isResult(part.result))
    return 'is a tool-result part, whose `result` must be { type: "text", "json", "error" or "content", value }'
  return undefined
}

function isResult(result: unknown): boolean {
  if (!isRecord(result)) return false
  const { type, value } = result
  if (type === "content") return Array.isArray(value) && value.every(isContent)
  return type === "text" ? typeof value === "string" : type === "json" || type === "error"
}

function isContent(item: unknown): boolean {
  if (!isRecord(item)) return false
  if (item.type === "file") return typeof item.uri === "string" && typeof item.mime === "string"
  if (item.type === "text") return typeof item.text === "string"
  return true
}

function refuse(message: string, help?: string): never {
  throw hostError("request-invalid", message, help)
}
