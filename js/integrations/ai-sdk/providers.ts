// What each of the AI SDK's provider packages needs in a request.
import { type Identity, isResponsesApi, type Options, optionsKey, readOptions } from "./provider-options.ts"

interface Part {
  type: string
  providerOptions?: Options
  providerExecuted?: boolean
}

/** A message as `generateText` takes it, or as a model does. */
interface Message {
  role: string
  content: string | Part[]
  providerOptions?: Options
}

const CACHE_MARKS: Options = {
  anthropic: { cacheControl: { type: "ephemeral" } },
  openrouter: { cacheControl: { type: "ephemeral" } },
  bedrock: { cachePoint: { type: "default" } },
}

/** Bedrock's package leaves out the tools for "none", and Bedrock takes no history of calls without them. */
export function rejectsToolChoice({ provider }: Identity): boolean {
  return !provider.includes("bedrock")
}

/** As in OpenCode, cache marks go on the first two system messages and the last two others, unless the caller has set its own. */
export function withCacheMarks<PromptMessage extends Message>(
  language: Identity,
  prompt: PromptMessage[],
  callOptions: Options = {},
): PromptMessage[] {
  const key = optionsKey(language)
  const mark = CACHE_MARKS[key]
  const isClaude = key === "anthropic" || /claude|anthropic/.test(language.modelId)
  if (!mark || !isClaude) return prompt
  const isMarked = ({ providerOptions }: Pick<Message, "providerOptions">) =>
    ["cacheControl", "cache_control", "cachePoint"].some((name) => readOptions(language, providerOptions)?.[name])
  const holders = prompt.flatMap((message) => [message, ...(Array.isArray(message.content) ? message.content : [])])
  if ([{ providerOptions: callOptions }, ...holders].some(isMarked)) return prompt
  const system = prompt.filter(({ role }) => role === "system").slice(0, 2)
  const messagesToMark = new Set([...system, ...prompt.filter(({ role }) => role !== "system").slice(-2)])
  return prompt.map((message) => {
    const providerOptions = { ...message.providerOptions, [key]: { ...message.providerOptions?.[key], ...mark } }
    return messagesToMark.has(message) ? { ...message, providerOptions } : message
  })
}

/** With its id, an item of the Responses API is sent as a reference, which would undo a hook's edit of it. */
export function withoutItemIds<PromptMessage extends Message>(
  language: Identity,
  prompt: PromptMessage[],
): PromptMessage[] {
  if (!isResponsesApi(language)) return prompt
  return prompt.map((message) => {
    const { content } = message
    if (!Array.isArray(content)) return message
    return {
      ...message,
      content: content.map((part, index) => (needsItemId(content, index) ? part : withoutItemId(part))),
    }
  })
}

/** A call that the provider ran can only be sent as a reference, and is refused without the reasoning before it. */
function needsItemId(content: Part[], index: number): boolean {
  const item = content.slice(index).find(({ type }) => type !== "reasoning")
  return item?.providerExecuted === true || item?.type === "tool-result"
}

function withoutItemId(part: Part): Part {
  if (!part.providerOptions) return part
  const entries = Object.entries(part.providerOptions).map(([key, { itemId: _id, ...rest } = {}]) => [key, rest])
  return { ...part, providerOptions: Object.fromEntries(entries) }
}
