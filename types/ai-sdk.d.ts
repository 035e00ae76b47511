import type { FilePartInput } from "@opencode-ai/sdk/v2"
import type { LanguageModelMiddleware, streamText, TextStreamPart, ToolSet, wrapLanguageModel } from "ai"
import type { Host, HostOptions, PermissionAnswer, ToolDefinition, TurnResult } from "../index.js"

export type { TurnResult } from "../index.js"

/**
 * Loads a project's plugins, tools, skills and permissions around a model of the AI SDK, version 6 or 7.
 *
 * ```ts
 * await using agent = await createAgent({ model: openai("gpt-5"), tools: { weather } })
 * const { text, sessionID } = await agent.generate("Will it rain in Oslo?")
 * ```
 */
export function createAgent(options: AgentOptions): Promise<Agent>

/** A provider's model object. For a gateway id, use `gateway(id)`. */
export type Model = Parameters<typeof wrapLanguageModel>[0]["model"]

/** A model as OpenCode names it. */
export interface ModelName {
  providerID: string
  modelID: string
}

/** Options of {@link createAgent}: the host's, and these. */
export interface AgentOptions extends Omit<HostOptions, "tools"> {
  /** Answers every prompt for which `resolveModel` gives no other. With that, it may be left out. */
  model?: Model
  /**
   * Finds the model that a prompt, a configured agent, a command, a plugin or the config's `model` names. If it takes
   * `settings`, it is also asked for `model`'s own name when a plugin signs, edits or redirects those requests.
   */
  resolveModel?(name: ModelName, settings: ProviderSettings): Model | undefined | PromiseLike<Model | undefined>
  /** The size of `model`, in tokens. Default: what the config's `provider` says. Without one, nothing compacts itself. */
  limit?: { context: number; output: number }
  /** Your program's own tools, as the AI SDK or OpenCode writes them. */
  tools?: Record<string, ToolSet[string] | ToolDefinition>
  /** Opens the system prompt of a turn. A list always does, and a string unless the configured agent has a `prompt`. */
  system?: string[] | string
  /** Where each model request of a turn starts from. A configured agent, then the hooks, may change it. */
  settings?: Pick<
    Parameters<typeof streamText>[0],
    "temperature" | "topP" | "topK" | "maxOutputTokens" | "seed" | "maxRetries" | "headers" | "providerOptions"
  >
  /** The most model requests in a turn, unless the configured agent has `steps`. Default: 100. */
  maxSteps?: number
  /** Gives each new session a title, at the cost of one more request. Default: false. */
  titles?: boolean
}

/** A model with a project's plugins around it. */
export interface Agent extends AsyncDisposable {
  /** Its config, events, diagnostics and sessions. */
  readonly host: Host
  /** Runs one turn. Rejects with the model's own error, a plugin's, or the reason for an abort. */
  generate(prompt: string | Prompt | Resumption): Promise<TurnResult>
  /** Runs one turn, and shows it as it happens. The turn runs whether or not anything reads it. */
  stream(prompt: string | Prompt | Resumption): TurnStream
  /** Replaces what the model sees of a session with a summary, once its running turn has ended. Gives the summary. */
  compact(sessionID: string): Promise<string>
  /** For a loop of your own: your program's tools and the project's, each behind the hooks and permissions. */
  tools(scope?: Scope): Promise<ToolSet>
  /** For a loop of your own, through `wrapLanguageModel`: all that `host.prepareRequest` does, for each request. */
  middleware(scope?: Scope): LanguageModelMiddleware
  /** Aborts running turns, and closes the host. */
  close(): Promise<void>
}

/** On whose behalf something runs. */
export interface Scope {
  /** Any id; an unknown one starts a session. Default: a new session for a turn, and one shared id for the rest. */
  sessionID?: string
  /** A built-in or configured agent, which brings its prompt and permissions. Default: the project's default. */
  agent?: string
}

/** What a user says. */
export interface Prompt extends Scope {
  /** A leading `/name` runs that command, if the project has it. `@name` mentions a subagent, and `@path` a file. */
  prompt: string
  /** Attachments, each with a `data:` URL or one that the model can fetch. */
  files?: Pick<FilePartInput, "url" | "mime" | "filename">[]
  /** For `resolveModel`. Default: the configured agent's. */
  model?: ModelName
  abortSignal?: AbortSignal
}

/** Answers to the permission requests of a turn that waits. */
export interface Resumption {
  sessionID: string
  /** By the ids of the requests in `waiting`. */
  replies: Record<string, PermissionAnswer>
  abortSignal?: AbortSignal
}

/** What a model's provider needs so that auth plugins and the HTTP hooks take effect. */
export interface ProviderSettings {
  fetch: typeof fetch
  /** From the provider's auth plugin, or its stored key. */
  apiKey?: string
  /** From the provider's auth plugin. */
  baseURL?: string
}

/** A running turn. Each stream can be read once, and throws at its end if the turn failed. */
export interface TurnStream {
  sessionID: string
  /** The text as the model writes it, so before `experimental.text.complete`. */
  textStream: AsyncIterable<string>
  /**
   * The AI SDK's parts, from `start-step` to `finish-step` for each step, with the tools' results and errors. A `raw`
   * part with the value `{ type: "retry" }` says to discard the step so far.
   */
  fullStream: AsyncIterable<TextStreamPart<ToolSet>>
  result: Promise<TurnResult>
}
