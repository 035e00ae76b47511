import type { ToolInfo } from "../index.js"
import type { ModelReply } from "./turn.js"

/** A message as a model gets it, in OpenCode 2's shape. Other fields, and parts of other types, are passed on. */
export interface ModelMessage {
  /** Any id that is unique in the session. With one, the host need not recognise the message by its content. */
  id?: string
  role: "user" | "assistant" | "tool"
  content: ModelPart[]
}

/** One piece of a message. `providerMetadata` holds what only its provider can read, such as a signature. */
export type ModelPart = { providerMetadata?: Record<string, Record<string, unknown>> } & (
  | { type: "text"; text: string }
  | { type: "reasoning"; text: string }
  | { type: "media"; media: { source: MediaSource }; filename?: string }
  | { type: "tool-call"; id: string; name: string; input: unknown; providerExecuted?: boolean }
  | { type: "tool-result"; id: string; name: string; result: ToolResult }
)

/** Where a file's bytes are. */
export type MediaSource =
  | { type: "base64"; data: string; mediaType: string }
  | { type: "url"; url: string; mediaType?: string }

/** What came of a call. */
export type ToolResult =
  | { type: "text"; value: string }
  | { type: "json" | "error"; value: unknown }
  | { type: "content"; value: ToolContent[] }

/** One piece of a result. A `uri` may be a `data:` URL. */
export type ToolContent = { type: "text"; text: string } | { type: "file"; uri: string; mime: string; name?: string }

/** One request that your program is about to send to a model. */
export interface ModelRequest {
  /** Any id. An unknown one starts a session. */
  sessionID: string
  model: {
    providerID: string
    modelID: string
    /** What the provider calls it, if not `modelID`. */
    apiID?: string
    /** In tokens. Default: what the config's `provider` says. */
    limit?: { context: number; output: number }
  }
  /** Default: that of the last user message, or the project's default. */
  agent?: string
  /** Your program's own system prompt, which comes first. */
  system?: string[]
  /** What to send. New ones are added to the session. Without it, the session's stored messages since its last compaction. */
  messages?: ModelMessage[]
  /** Without `messages`: the stored user message to answer. Default: the last. */
  messageID?: string
  /** Where the settings start from. The configured agent, then the hooks, may change them. */
  settings?: ModelSettings
  /** Ends the wait for the hooks, and fires the prepared request's `signal`. */
  signal?: AbortSignal
}

/** `options` are the provider's own. */
export interface ModelSettings {
  temperature?: number
  topP?: number
  topK?: number
  maxOutputTokens?: number
  /** These four come only from a version 2 plugin. */
  seed?: number
  stopSequences?: string[]
  frequencyPenalty?: number
  presencePenalty?: number
  // oxlint-disable-next-line typescript/no-explicit-any -- as in the `chat.params` hook
  options?: Record<string, any>
}

/** What to send, after every hook. End it with `finish` or `fail`. */
export interface PreparedRequest {
  agent: string
  system: string[]
  /** For this request alone. Keep your own history as it was. */
  messages: ModelMessage[]
  /** Each under a name, and with a schema, that providers take. `callTool` and `authorize` know these names. */
  tools: ToolInfo[]
  settings: ModelSettings
  headers: Record<string, string>
  /** Set if a plugin sends the request to another base URL. `fetch` follows it. `from` is the config's, if it has one. */
  redirect?: { from?: string; to: string }
  /** The id that the reply is stored under. */
  messageID: string
  /** Give it to the model's client. It fires with the caller's signal, a session abort, a lost lock, or `close`. */
  signal: AbortSignal
  /** Give it to the model's client. It applies the provider's auth plugin and the HTTP hooks. */
  fetch: typeof fetch
  /** Shows plugins a piece of the reply as it streams. After an abort or a failure, the pieces so far are stored. */
  delta(type: "text" | "reasoning", text: string): void
  /**
   * Runs `experimental.text.complete`, stores the reply and gives it. If it calls no tool, the session goes idle.
   * If the database fails, it rejects and keeps the reply: call it again to wait for the next attempt to write.
   */
  finish(reply: ModelReply, usage?: Pick<ModelReply, "tokens" | "finish">): Promise<ModelMessage>
  /** Records that the request failed: `session.error`, then idle. */
  fail(error: unknown): Promise<void>
}

/** The part of its history that your program is about to summarise. */
export interface CompactionRequest extends Pick<ModelRequest, "sessionID" | "model" | "agent"> {
  messages: ModelMessage[]
}

/** What to summarise, after every hook. Give it to `compactionPrompt` with your own prompt. */
export interface PreparedCompaction {
  messages: ModelMessage[]
  /** What plugins add to the prompt. */
  context: string[]
  /** A plugin's replacement for the whole prompt. */
  prompt?: string
  /** A plugin has written the summary, so no request is needed. */
  summary?: string
}
