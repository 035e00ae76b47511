// A model's answer, whole or streamed, on its way through `finish` to a loop that the AI SDK runs.
import type { Model } from "../../../types/ai-sdk.js"
import type { AssistantMessage, ModelPart, PreparedRequest } from "../../../index.js"
import { resolveToolName } from "../../formats/tool-names.ts"
import type { Params } from "./prompt.ts"

type Generated = Awaited<ReturnType<Model["doGenerate"]>>
type Content = Generated["content"][number]
type Stream = Awaited<ReturnType<Model["doStream"]>>["stream"]
type Chunk = Stream extends ReadableStream<infer Item> ? Item : never

export async function finishGenerated(
  prepared: PreparedRequest,
  params: Params,
  result: Generated,
): Promise<Generated> {
  const content = result.content.map((part) => withOfferedName(part, params))
  const parts = content.map(toPart) as ModelPart[]
  const reply = await prepared.finish({ role: "assistant", content: parts }, toUsage(result))
  const withStoredText = (part: Content, index: number): Content => {
    const stored = reply.content[index]
    return part.type === "text" && stored?.type === "text" ? { ...part, text: stored.text } : part
  }
  return { ...result, content: content.map(withStoredText) }
}

/**
 * A tool starts as soon as its call is seen, so calls are held until the reply is stored. Text that a hook may change
 * is held too.
 */
export function finishStream(prepared: PreparedRequest, params: Params, stream: Stream, holdsText: boolean): Stream {
  const content: Content[] = []
  const openParts = new Map<string, { type: "text" | "reasoning"; text: string }>()
  let hasFailed = false
  /** A "held" entry stands for a whole text. It is released as one delta, with the text of the part `content[at]`. */
  const heldChunks: (Chunk | { type: "held"; id: string; at: number })[] = []

  async function* chunks(): AsyncGenerator<Chunk> {
    try {
      for await (const modelChunk of stream) {
        const chunk = withOfferedName(modelChunk, params)
        if (chunk.type === "error") await prepared.fail(chunk.error)
        if (chunk.type === "finish" && !hasFailed) {
          const result = await finishGenerated(prepared, params, { ...chunk, content, warnings: [] })
          yield* release(result)
        }
        if (chunk.type === "error" || chunk.type === "finish") {
          if (chunk.type === "error") hasFailed = true
          yield chunk
          continue
        }
        const isHeld = heldChunks.length > 0 || chunk.type === "tool-call" || (holdsText && chunk.type === "text-start")
        if (isHeld && (chunk.type !== "text-delta" || !holdsText)) heldChunks.push(chunk)
        collect(chunk)
        if (!isHeld) yield chunk
      }
    } catch (error) {
      await prepared.fail(error)
      throw error
    } finally {
      // `fail` does nothing once the request has ended.
      await prepared.fail(new DOMException("The answer was not read to its end.", "AbortError"))
    }
  }

  function collect(chunk: Chunk): void {
    if (chunk.type === "tool-call" || chunk.type === "file") content.push(chunk)
    if (chunk.type === "text-delta" || chunk.type === "reasoning-delta") {
      const part = openParts.get(chunk.type.replace("delta", chunk.id))
      if (part) part.text += chunk.delta
    }
    if (chunk.type !== "text-start" && chunk.type !== "reasoning-start") return
    const part = { type: chunk.type === "text-start" ? ("text" as const) : ("reasoning" as const), text: "" }
    openParts.set(`${part.type}-${chunk.id}`, part)
    if (holdsText && part.type === "text") heldChunks.push({ type: "held", id: chunk.id, at: content.length })
    content.push(part)
  }

  function release(finished: Generated): Chunk[] {
    return heldChunks.splice(0).map((chunk) => {
      if (chunk.type !== "held") return chunk
      const part = finished.content[chunk.at]
      return { type: "text-delta", id: chunk.id, delta: part?.type === "text" ? part.text : "" }
    })
  }

  const source = chunks()
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await source.next()
      if (done) controller.close()
      else controller.enqueue(value)
    },
    cancel: async () => void (await source.return(undefined)),
  })
}

function withOfferedName<Part extends Content | Chunk>(part: Part, { tools = [] }: Params): Part {
  if (part.type !== "tool-call") return part
  return {
    ...part,
    toolName:
      resolveToolName(
        tools.map(({ name }) => name),
        part.toolName,
      ) ?? part.toolName,
  }
}

/** A part that the host does not store still keeps its position, by which the edited texts are found. */
function toPart(part: Content): ModelPart | { type: "other" } {
  if (part.type === "text" || part.type === "reasoning") return { type: part.type, text: part.text }
  if (part.type !== "tool-call") return { type: "other" }
  const { toolCallId: id, toolName: name, providerExecuted } = part
  return { type: "tool-call", id, name, input: parseInput(part.input), providerExecuted }
}

/** The AI SDK tells the model if its arguments are not JSON. */
function parseInput(input: string): unknown {
  try {
    return JSON.parse(input)
  } catch {
    return {}
  }
}

function toUsage({ usage, finishReason }: Generated): Pick<AssistantMessage, "tokens" | "finish"> {
  const { total: input = 0, cacheRead: read = 0, cacheWrite: write = 0 } = usage.inputTokens ?? {}
  const { total: output = 0, reasoning = 0 } = usage.outputTokens ?? {}
  return { finish: finishReason.unified, tokens: splitTokenUsage(input, output, reasoning, { read, write }) }
}

/** OpenCode counts cached and reasoning tokens apart from the rest. */
export function splitTokenUsage(
  input: number,
  output: number,
  reasoning: number,
  cache: { read: number; write: number },
): AssistantMessage["tokens"] {
  const plainTokens = { input: Math.max(input - cache.read - cache.write, 0), output: Math.max(output - reasoning, 0) }
  return { total: input + output, ...plainTokens, reasoning, cache }
}
