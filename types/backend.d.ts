import type { AuthHook } from "#plugin-sdk"
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { PermissionRequest, Reply } from "../index.js"

export type {
  AssistantMessage,
  Message,
  Part,
  Provider,
  Session,
  SessionStatus,
  Todo,
  UserMessage,
} from "@opencode-ai/sdk/v2"

/** A value, or the promise of one. */
export type Awaitable<Value> = Value | PromiseLike<Value>

/**
 * What only your program knows, for plugins that ask through their client. Every member is optional.
 *
 * ```ts
 * createHost({ backend: { prompt: ({ text }) => `You said: ${text}` } })
 * ```
 */
export interface Backend {
  /** Answers a prompt. The host does the bookkeeping: see {@link Sessions.prompt}. Without it, prompting is an error. */
  prompt?: Responder
  /** Runs a slash command in the host's stead. Default: fill its template, run `command.execute.before`, then prompt. */
  command?(sessionID: string, input: CommandInput): Awaitable<StoredMessage>
  /**
   * Compacts a session. The host then emits `session.compacted`, unless it gives `false` to say that it does so itself.
   * Without it, summarizing is an error.
   */
  summarize?(sessionID: string, input: { providerID?: string; modelID?: string; auto?: boolean }): Awaitable<unknown>
  /** One answer, outside any session, for a version 2 plugin's `generate.text`. Without it, that is an error. */
  generate?(request: {
    prompt: string
    /** Set if the prompt follows this session's history. Nothing is stored there. */
    sessionID?: string
    model?: { providerID: string; modelID: string }
  }): Awaitable<string>
  /** Told of an abort, after the turn's signal has fired. For work that runs outside a {@link Turn}. */
  abort?(sessionID: string): Awaitable<unknown>
  /** The providers that can be used now, with their models. Default: those in the config. */
  providers?(): Awaitable<Sdk.Provider[]>
  /** Keeps credentials. Default: the host's memory. The host never writes them to disk. */
  credentials?: CredentialStore
  /** Your program's own sessions. */
  sessions?: SessionStore
  /** The questions that your program itself has put to a person. `reply` returns whether the question was waiting. */
  permissions?: {
    list(): Awaitable<PermissionRequest[]>
    reply(requestID: string, reply: Reply, message?: string): Awaitable<boolean>
  }
}

/** Produces the reply of a turn. A throw becomes the reply's `error` and a `session.error` event. */
export type Responder = (turn: Turn) => Awaitable<Answer | void>

/** Text or parts to add to the turn's reply, perhaps with its usage. Nothing, if the responder stored them as it went. */
export type Answer =
  | string
  | ({ text?: string; parts?: PartDraft[] } & Partial<
      Pick<Sdk.AssistantMessage, "cost" | "tokens" | "finish" | "structured" | "providerID" | "modelID">
    >)

/** One prompt that is being answered. */
export interface Turn {
  sessionID: string
  /** The agent's name. */
  agent: string
  /** The prompt's, else the agent's, the session's last or the config's. Both ids are "unknown" if none names one. */
  model: { providerID: string; modelID: string }
  /** The text parts of `message` that are not `ignored`, and its subtasks' prompts, joined by line breaks. */
  text: string
  /** The user message, after the `chat.message` hooks. Already stored. `info` has the prompt's `system` and `tools`. */
  message: { info: Sdk.UserMessage; parts: Sdk.Part[] }
  /** The assistant message, already stored and still empty. Give its id to `callTool` and `putPart` as `messageID`. */
  reply: Sdk.AssistantMessage
  /** Fires when the session is aborted or removed, or the host closes. */
  abort: AbortSignal
}

/** How a turn joins its session. */
export interface TurnOptions {
  /** Start only when all that was asked of the session before has ended, so that no earlier turn sees this prompt. */
  queued?: boolean
  /** Ends this turn and, once it runs, the stored prompts that wait behind it. */
  abort?: AbortSignal
}

/** A message with its parts. */
export interface StoredMessage<Info extends Sdk.Message = Sdk.Message> {
  info: Info
  parts: Sdk.Part[]
}

/** A part whose ids the host fills in. */
export type PartDraft = Sdk.Part extends infer Each
  ? Each extends Sdk.Part
    ? Omit<Each, "id" | "sessionID" | "messageID"> & { id?: string }
    : never
  : never

/** The body of `client.session.prompt`. With `noReply` the message is stored and nothing answers it. */
export type PromptInput = NonNullable<Sdk.SessionPromptData["body"]>

/** The body of `client.session.command`. */
export type CommandInput = NonNullable<Sdk.SessionCommandData["body"]>

/** The body of `client.session.create`. Your program may choose the id. */
export type SessionInput = NonNullable<Sdk.SessionCreateData["body"]> & { id?: string; directory?: string }

/** What can change in a session. */
export type SessionChanges = Partial<Omit<Sdk.Session, "id" | "time">> & { time?: Partial<Sdk.Session["time"]> }

/**
 * Sessions that your program keeps itself. The client asks each member that is present first, and the host's store when
 * one is absent or gives `undefined`. Your program emits the events of what it keeps.
 */
export interface SessionStore {
  /** Every session. */
  list?(): Awaitable<Sdk.Session[] | undefined>
  /** One session. */
  get?(sessionID: string): Awaitable<Sdk.Session | undefined>
  /** Starts a session. */
  create?(input: SessionInput): Awaitable<Sdk.Session | undefined>
  /** Changes a session. */
  update?(sessionID: string, changes: SessionChanges): Awaitable<Sdk.Session | undefined>
  /** Deletes a session, and says whether there was one. */
  remove?(sessionID: string): Awaitable<boolean | undefined>
  /** A session's messages, oldest first. */
  messages?(sessionID: string): Awaitable<StoredMessage[] | undefined>
  /** A session's to-do list. */
  todos?(sessionID: string): Awaitable<Sdk.Todo[] | undefined>
  /** The sessions that are not idle, by id. */
  status?(): Awaitable<Record<string, Sdk.SessionStatus> | undefined>
  /**
   * Runs a whole turn in the host's stead, `chat.message` and the session's status included, and gives what
   * {@link Sessions.prompt} does. With it, the client cannot fork a session or edit its messages.
   */
  prompt?(sessionID: string, input: PromptInput): Promise<StoredMessage>
}

/**
 * The store that your program and the plugins share. Each change emits OpenCode's event for it. Read what it gives, and
 * change things only through its methods. Writing to a session id that it has not seen creates that session.
 *
 * It holds 1,000 sessions, 10,000 messages in each, and about 64 million characters in all. Past that it forgets the
 * idle sessions that were written to longest ago, then the oldest messages, with a warning.
 *
 * With a `database` those limits bound only a cache of whole sessions. Reading a session loads it from a file. From a
 * remote database, {@link Sessions.load} does, and until then a read of its messages or to-do list throws.
 */
export interface Sessions {
  /** Lays a back end's members over the present ones. Gives the function that takes them off again. */
  attach(backend: Backend): () => void
  /** Emits `session.created`. Gives the existing session if `id` names one. */
  create(input?: SessionInput): Sdk.Session
  /** One session. */
  get(sessionID: string): Sdk.Session | undefined
  /** Brings in a session as the `database` or `backend.sessions` has it now, with no event. Each turn does this. */
  load(sessionID: string): Promise<Sdk.Session | undefined>
  /** Every session, the one written to last first. Of a remote database, only those in the cache. */
  list(): Sdk.Session[]
  /** As `list`, but of a remote database too. With `parentID`, only that session's children. */
  loadList(parentID?: string): Promise<Sdk.Session[]>
  /** Resolves once the changes so far, to one session or to all, are in the `database`. A turn does this by itself. */
  flush(sessionID?: string): Promise<void>
  /** The sessions whose `parentID` this is. */
  children(sessionID: string): Sdk.Session[]
  /** Emits `session.updated`. */
  update(sessionID: string, changes: SessionChanges): Sdk.Session
  /** Aborts and removes a session and its descendants, with a `session.deleted` each. Says whether there was one. */
  remove(sessionID: string): boolean
  /** Oldest first. Empty for an unknown session. */
  messages(sessionID: string): StoredMessage[]
  /** The same from the other end, each found only when it is asked for. */
  newestFirst(sessionID: string): Iterable<StoredMessage>
  /** One message. */
  message(sessionID: string, messageID: string): StoredMessage | undefined
  /** Adds a message, or replaces the `info` of the one with its id. Emits `message.updated`. */
  putMessage(info: Sdk.Message): void
  /** Emits `message.removed`. Says whether there was one. */
  removeMessage(sessionID: string, messageID: string): boolean
  /**
   * Adds a part to its message, or replaces the one with its id, and emits `message.part.updated`. Emitting that event
   * does the same, so the tool parts of `callTool` land in the stored message that its `messageID` names.
   */
  putPart(part: PartDraft & { sessionID: string; messageID: string }): Sdk.Part
  /** Emits `message.part.removed`. Says whether there was one. */
  removePart(sessionID: string, messageID: string, partID: string): boolean
  /** The permission requests that were deferred in this session or by its subagents, and have no answer yet. */
  waiting(sessionID: string): PermissionRequest[]
  /** The to-do list. */
  todos(sessionID: string): Sdk.Todo[]
  /** Emits `todo.updated`. */
  setTodos(sessionID: string, todos: Sdk.Todo[]): void
  /** Idle for an unknown session. */
  status(sessionID: string): Sdk.SessionStatus
  /** Emits `session.status`, and `session.idle` after it if idle. {@link Sessions.prompt} does this by itself. */
  setStatus(sessionID: string, status: Sdk.SessionStatus): void
  /**
   * Runs one turn, as `client.session.prompt` does. `respond` defaults to the back end's `prompt`.
   *
   * The host runs `chat.message`, stores the user message, waits for the session's earlier turns, sets it busy, stores
   * an empty reply and calls `respond`. Then it adds the answer, completes the reply, and sets the session idle.
   * The responder stores nothing unless it wants to: parts as they stream, or further assistant messages.
   *
   * Gives the turn's last assistant message, or with `noReply` the user message. If `respond` throws or the turn is
   * aborted, that message has an `error` and `session.error` is emitted. Rejects only if the turn cannot start: there
   * is no responder, the input is malformed, or a `chat.message` hook throws. With a `database` it resolves once the
   * turn is stored, and rejects if that fails.
   */
  prompt(
    sessionID: string,
    input: PromptInput | string,
    respond?: Responder,
    options?: TurnOptions,
  ): Promise<StoredMessage>
  /** Runs a slash command, as `client.session.command` does. */
  command(sessionID: string, input: CommandInput, respond?: Responder, options?: TurnOptions): Promise<StoredMessage>
  /**
   * Runs other work, such as a turn of your own loop, in the session's queue. Meanwhile the session is busy.
   * An abort rejects without waiting for `work`, whose later changes to the session are ignored.
   */
  run<Result>(sessionID: string, work: (abort: AbortSignal) => Promise<Result>, options?: TurnOptions): Promise<Result>
  /** Ends the session's running and waiting turns, without waiting for their responders. */
  abort(sessionID: string): Promise<void>
}

/** An API key or OAuth tokens. */
export type Credential = Sdk.Auth

/** Where your program keeps credentials. */
export interface CredentialStore {
  /** A provider's credential. */
  get(provider: string): Awaitable<Credential | undefined>
  /** Stores one, or with `undefined` forgets it. Default: the host's memory, which is then read first. */
  set?(provider: string, credential: Credential | undefined): Awaitable<unknown>
}

/** A sign-in that waits for a person. */
export interface Authorization {
  /** Where the person must go. Absent for an API key. */
  url?: string
  /** What to tell them. */
  instructions?: string
  /** With "code", `complete` needs the code that they were shown. */
  method: "auto" | "code"
  /** Finishes, and stores the credential. Rejects if the plugin says that it failed. */
  complete(code?: string): Promise<Credential>
}

/** The plugins' ways to sign in to providers. */
export interface Auth {
  /** The plugins' `auth` entries, in load order. Of two for one provider, the later one is used. */
  list(): AuthHook[]
  /**
   * Starts a method, chosen by index or label; by default the first. `inputs` answers its prompts. An API method with
   * no `authorize` of its own takes the key as `inputs.key`.
   */
  authorize(provider: string, method?: number | string, inputs?: Record<string, string>): Promise<Authorization>
  /** Runs the provider's loader, and gives its options for the model's SDK. `undefined` without a loader or a credential. */
  load(provider: string, info?: Sdk.Provider): Promise<Record<string, unknown> | undefined>
  /** The stored credential. */
  get(provider: string): Promise<Credential | undefined>
  /** Stores a credential, or with `undefined` forgets it. */
  set(provider: string, credential: Credential | undefined): Promise<void>
}
