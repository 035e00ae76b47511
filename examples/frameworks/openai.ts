// A streaming agent on OpenAI's client and its Responses API. The host runs the turn, and `send` makes one request.
import type OpenAI from "openai"
import type { Host, ModelPart, ModelReply, RunTurnOptions, TurnRequest } from "opencode-plugin-host"

export function runTurn(host: Host, client: OpenAI, options: Omit<RunTurnOptions, "send">) {
  return host.runTurn({ ...options, send: (request) => send(client, options.model.modelID, request) })
}

async function send(client: OpenAI, model: string, request: TurnRequest): Promise<ModelReply> {
  const { system, messages, tools, settings, headers, signal, fetch } = request
  const functions = tools.map(({ id, description, parameters }) => ({ name: id, description, parameters }))
  const body: Omit<OpenAI.Responses.ResponseCreateParams, "stream"> = {
    model,
    max_output_tokens: settings.maxOutputTokens,
    store: false,
    include: ["reasoning.encrypted_content"],
    reasoning: { summary: "auto" },
    instructions: system.join("\n\n"),
    input: messages.flatMap(({ role, content }) => content.flatMap((part) => toItem(part, role))),
    tools: functions.map((tool) => ({ ...tool, type: "function", strict: false })),
    tool_choice: request.toolChoice,
  }
  const stream = client.withOptions({ fetch, maxRetries: 0 }).responses.stream(body, { headers, signal })
  stream.on("response.output_text.delta", ({ delta }) => request.delta("text", delta))
  stream.on("response.reasoning_summary_text.delta", ({ delta }) => request.delta("reasoning", delta))
  const { output, status, incomplete_details, error, usage } = await stream.finalResponse()
  if (error) throw new Error(error.message, { cause: error })
  // The client resolves even if the stream ends before the reply does.
  if (status === "in_progress" || status === "queued")
    throw Object.assign(new Error("The stream ended before the reply was complete."), { isRetryable: true })
  const isRefused = output.some((item) => item.type === "message" && item.content.some((part) => "refusal" in part))
  const finish = isRefused ? "refusal" : (incomplete_details?.reason ?? (status === "completed" ? undefined : "error"))
  const cache = { read: usage?.input_tokens_details.cached_tokens ?? 0, write: 0 }
  const tokens = usage && { input: usage.input_tokens - cache.read, output: usage.output_tokens, reasoning: 0, cache }
  return { role: "assistant", content: output.flatMap(toParts), finish, tokens }
}

function toItem(part: ModelPart, role: string): OpenAI.Responses.ResponseInputItem | [] {
  if (part.type === "text") return { role: role === "assistant" ? role : "user", content: part.text }
  if (part.type === "tool-call")
    return { type: "function_call", call_id: part.id, name: part.name, arguments: JSON.stringify(part.input) }
  if ("result" in part) return { type: "function_call_output", call_id: part.id, output: String(part.result.value) }
  if (part.type === "reasoning") {
    const { itemId, reasoningEncryptedContent: data } = part.providerMetadata?.openai ?? {}
    return data ? { type: "reasoning", id: String(itemId), encrypted_content: String(data), summary: [] } : []
  }
  const { source } = part.media
  if (!source.mediaType?.startsWith("image/")) return { role: "user", content: "[A file that is not a picture]" }
  const image_url = source.type === "url" ? source.url : `data:${source.mediaType};base64,${source.data}`
  return { role: "user", content: [{ type: "input_image", image_url, detail: "auto" }] }
}

function toParts(item: OpenAI.Responses.ResponseOutputItem): ModelPart | ModelPart[] {
  if (item.type === "message") return item.content.map((p) => ({ type: "text", text: "text" in p ? p.text : "" }))
  if (item.type === "function_call")
    return { type: "tool-call", id: item.call_id, name: item.name, input: item.arguments }
  if (item.type !== "reasoning") return []
  const openai = { itemId: item.id, reasoningEncryptedContent: item.encrypted_content }
  return { type: "reasoning", text: item.summary.map(({ text }) => text).join(""), providerMetadata: { openai } }
}
