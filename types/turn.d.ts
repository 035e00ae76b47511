import type { PermissionRequest, Reply, ToolOutput } from "../index.js"
import type { AssistantMessage, StoredMessage } from "./backend.js"
import type { ModelMessage, ModelRequest, PreparedRequest } from "./model.js"

/** What a request used, as OpenCode counts: cached and reasoning tokens apart from the rest. */
export type Tokens = AssistantMessage["tokens"]

/** A person's answer to a permission request. The model gets the `message` of a rejection. */
export type PermissionAnswer = Reply | { reply: "reject"; message: string }

/** Options of `host.runTurn`. Give a `prompt`, or `replies` to resume a turn that waits. */
export interface RunTurnOptions {
  /** The model behind `send`. It also answers for subagents, summaries and titles. */
  model: ModelRequest["model"]
  /** Sends one request to the model. Throw the client's own errors, and turn its retries off: the turn retries. */
  send(request: TurnRequest): Promise<ModelReply>
  /** A leading `/name` runs that command. `@name` mentions a subagent, and `@path` attaches a file. */
  prompt?: string
  /** Attachments, each with a `data:` URL or one that the model can fetch. */
  files?: { url: string; mime: string; filename?: string }[]
  /** Answers to the requests in an earlier result's `waiting`, by their ids. */
  replies?: Record<string, PermissionAnswer>
  /** Any id. An unknown one starts a session. Default: a new session. */
  sessionID?: string
  /**
   * A built-in or configured agent. It holds for this prompt only. Default: the agent that a plugin has switched
   * the session to, or else the project's default.
   */
  agent?: string
  /** Your own system prompt, which comes first. */
  system?: string[]
  /** Where each request's settings start from. */
  settings?: ModelRequest["settings"]
  signal?: AbortSignal
  /** The most model requests, unless the configured agent has `steps`. Default: 100. */
  maxSteps?: number
  /** How often a request is sent again after a failure that may pass. Default: 2. */
  maxRetries?: number
  /** Gives a new session a title, at the cost of one more request. Default: false. */
  titles?: boolean
  /** Shows the turn as it happens, without its subagents, summaries and titles. */
  onEvent?(event: TurnEvent): void
}

/** One request of a turn. The turn stores the reply, so `send` need not call `finish` or `fail`. */
export interface TurnRequest extends PreparedRequest {
  /** A subagent's request has the id of its child session. */
  sessionID: string
  kind: "step" | "compaction" | "title" | "generate"
  /** "none" at the last step. The tools are still listed, since the history has calls of them. */
  toolChoice: "auto" | "none"
}

/** What the model said. A call's `input` may be JSON text. */
export interface ModelReply extends ModelMessage {
  /** Why it stopped, in the provider's own word or the AI SDK's. A reply that was cut off or refused fails the turn. */
  finish?: string | undefined
  /** A count that you leave out is zero. */
  tokens?: (Pick<Tokens, "input" | "output"> & Partial<Tokens>) | undefined
}

/** A call that the model asked for. */
export interface TurnCall {
  id: string
  name: string
  input: unknown
}

/** What happens in a turn. */
export type TurnEvent =
  | { type: "text" | "reasoning"; text: string }
  /** The request failed and is sent again. Discard the text and reasoning of this step. */
  | { type: "retry"; error: unknown }
  | { type: "tool-call"; call: TurnCall }
  | { type: "tool-result"; call: TurnCall; output: ToolOutput }
  | { type: "tool-error"; call: TurnCall; error: unknown }
  | { type: "step-end" }

/** A turn that has ended, or that waits for a person. */
export interface TurnResult {
  /** Give it to the next prompt to go on with the conversation. */
  sessionID: string
  /** The answer, after `experimental.text.complete`, without what was said on the way to a tool call. */
  text: string
  /** One message for each step, with its parts, tokens and finish reason. */
  messages: StoredMessage<AssistantMessage>[]
  /** The requests that `onPermission` deferred. Answer them with `replies`. */
  waiting: PermissionRequest[]
}
