// A streaming agent on Anthropic's client. The host runs the turn, and `send` makes one request.
import type Anthropic from "@anthropic-ai/sdk"
import type { Host, ModelPart, ModelReply, RunTurnOptions, TurnRequest } from "opencode-plugin-host"

export function runTurn(host: Host, client: Anthropic, options: Omit<RunTurnOptions, "send">) {
  return host.runTurn({ ...options, send: (request) => send(client, options.model.modelID, request) })
}

async function send(client: Anthropic, model: string, request: TurnRequest): Promise<ModelReply> {
  const { system, messages, tools, settings, headers, signal, fetch } = request
  const body: Anthropic.MessageStreamParams = {
    model,
    max_tokens: settings.maxOutputTokens ?? 32_000,
    tool_choice: tools.length > 0 ? { type: request.toolChoice } : undefined,
    thinking: { type: "adaptive" },
    system: system.map((text) => ({ type: "text", text })),
    messages: messages.map((m) => ({ role: m.role === "tool" ? "user" : m.role, content: m.content.flatMap(toBlock) })),
    tools: tools.map((t) => ({
      name: t.id,
      description: t.description,
      input_schema: { ...t.parameters, type: "object" },
    })),
  }
  // The host retries, and tells the plugins when it does.
  const stream = client.withOptions({ fetch, maxRetries: 0 }).messages.stream(body, { headers, signal })
  stream.on("text", (text) => request.delta("text", text)).on("thinking", (text) => request.delta("reasoning", text))
  const { content, stop_reason, usage } = await stream.finalMessage()
  const cache = { read: usage.cache_read_input_tokens ?? 0, write: usage.cache_creation_input_tokens ?? 0 }
  const tokens = { input: usage.input_tokens, output: usage.output_tokens, reasoning: 0, cache }
  return { role: "assistant", content: content.flatMap(toPart), finish: stop_reason ?? "error", tokens }
}

function toBlock(part: ModelPart): Anthropic.ContentBlockParam | [] {
  if (part.type === "text") return { type: "text", text: part.text }
  if (part.type === "tool-call") return { type: "tool_use", id: part.id, name: part.name, input: part.input }
  if (part.type === "tool-result") {
    const { type, value } = part.result
    return { type: "tool_result", tool_use_id: part.id, content: String(value), is_error: type === "error" }
  }
  if (part.type === "reasoning") {
    const { signature, redactedData } = part.providerMetadata?.anthropic ?? {}
    if (typeof redactedData === "string") return { type: "redacted_thinking", data: redactedData }
    return typeof signature === "string" ? { type: "thinking", thinking: part.text, signature } : []
  }
  const { source } = part.media
  if (!source.mediaType?.startsWith("image/")) return { type: "text", text: "[A file that is not a picture]" }
  if (source.type === "url") return { type: "image", source: { type: "url", url: source.url } }
  return { type: "image", source: { type: "base64", data: source.data, media_type: source.mediaType as "image/png" } }
}

function toPart(block: Anthropic.ContentBlock): ModelPart | [] {
  if (block.type === "text") return { type: "text", text: block.text }
  if (block.type === "tool_use") return { type: "tool-call", id: block.id, name: block.name, input: block.input }
  if (block.type === "thinking")
    return { type: "reasoning", text: block.thinking, providerMetadata: { anthropic: { signature: block.signature } } }
  if (block.type !== "redacted_thinking") return []
  return { type: "reasoning", text: "", providerMetadata: { anthropic: { redactedData: block.data } } }
}
