// Lets `generateText` make a streamed request. `streamText` builds a long chain of web streams for each call and sends
// every token through it, which costs more than all the rest of a step.
import type * as Api from "../../../types/ai-sdk.js"
import { onAbort } from "../../lib/abort.ts"
import type { Params } from "./prompt.ts"
import type { StreamPart } from "./stream.ts"

type Generated = Awaited<ReturnType<Api.Model["doGenerate"]>>
type Streamed = Awaited<ReturnType<Api.Model["doStream"]>>
type Chunk = Streamed["stream"] extends ReadableStream<infer Item> ? Item : never
type Prose = Extract<Generated["content"][number], { type: "text" | "reasoning" }>
type ProseChunk = Extract<Chunk, { type: `${Prose["type"]}-${string}` }>

/**
 * A model whose `doGenerate` reads the stream of `language`, and gives `onPart` each piece as it arrives. The request has
 * `headers` as they are, because `generateText` adds a user agent that would replace the provider's own.
 */
export function streamedModel(
  language: Api.Model,
  headers: Params["headers"],
  onPart: (part: StreamPart) => void,
): Api.Model {
  return {
    specificationVersion: language.specificationVersion,
    provider: language.provider,
    modelId: language.modelId,
    supportedUrls: language.supportedUrls,
    doStream: (params) => language.doStream(params),
    async doGenerate(params) {
      const { stream, ...details } = await language.doStream({ ...params, headers })
      const reader = stream.getReader()
      const cancel = () => void reader.cancel().catch(() => {})
      // A model may ignore the signal, and its stream may be silent for a long time.
      const stopListening = params.abortSignal && onAbort(params.abortSignal, cancel)
      try {
        return await readStream(reader, details, params, onPart)
      } finally {
        stopListening?.()
        cancel()
      }
    },
  }
}

async function readStream(
  reader: ReadableStreamDefaultReader<Chunk>,
  { request = {}, response }: Omit<Streamed, "stream">,
  { abortSignal, toolChoice }: Params,
  onPart: (part: StreamPart) => void,
): Promise<Generated> {
  const content: Generated["content"] = []
  const openProse = new Map<string, Prose>()
  let warnings: Generated["warnings"] = []
  let metadata: Generated["response"]
  let end: Extract<Chunk, { type: "finish" }> | undefined
  let hasStarted = false

  function addProse(type: Prose["type"], chunk: ProseChunk): void {
    const key = `${type} ${chunk.id}`
    const prose: Prose = openProse.get(key) ?? { type, text: "" }
    if (!openProse.has(key)) content.push(prose)
    if (chunk.type.endsWith("-end")) openProse.delete(key)
    else openProse.set(key, prose)
    // Any of the chunks may carry metadata, such as a signature.
    if (chunk.providerMetadata) prose.providerMetadata = chunk.providerMetadata
    if (chunk.type !== "text-delta" && chunk.type !== "reasoning-delta") return onPart(chunk)
    const { delta: text, ...fields } = chunk
    prose.text += text
    if (text !== "" || chunk.providerMetadata) onPart({ ...fields, text })
  }

  while (true) {
    const { done, value: chunk } = await reader.read()
    abortSignal?.throwIfAborted()
    if (done) break
    if (chunk.type === "stream-start") {
      warnings = chunk.warnings
      continue
    }
    if (!hasStarted) onPart({ type: "start-step", request, warnings })
    hasStarted = true
    // Some models call a tool though told not to. The call does not run, and need not fail the turn.
    if (toolChoice?.type === "none" && chunk.type.startsWith("tool-")) continue
    switch (chunk.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
        addProse("text", chunk)
        break
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end":
        addProse("reasoning", chunk)
        break
      case "tool-input-start":
      case "tool-input-delta":
      case "tool-input-end":
        onPart(chunk)
        break
      case "response-metadata":
        metadata = {
          id: chunk.id ?? metadata?.id,
          modelId: chunk.modelId ?? metadata?.modelId,
          timestamp: chunk.timestamp ?? metadata?.timestamp,
        }
        break
      case "finish":
        end = chunk
        break
      case "error":
        throw chunk.error
      case "raw":
        break
      default:
        content.push(chunk)
    }
  }
  if (!end) throw endedEarly()
  const { finishReason, usage, providerMetadata } = end
  return { content, finishReason, usage, providerMetadata, warnings, request, response: { ...metadata, ...response } }
}

export function endedEarly(): Error {
  return Object.assign(new Error("The model's response ended before it was complete."), { isRetryable: true })
}
