// The part of OpenCode 2.2.5's plugin API that the bridge uses. The official types come in a package of 191 MB.
import type { Action, JsonSchema, ModelMessage, Reply } from "../../../index.js"
import type {
  Credential,
  Failure,
  Message,
  ModelRef,
  PermissionRequest,
  Prompt,
  Rule,
  Session,
  Tokens,
  ToolResult,
} from "../../formats/opencode2/types.ts"

export type * from "../../formats/opencode2/types.ts"

type Fields = Record<string, unknown>

export interface Call {
  sessionID: string
  messageID: string
  id: string
  agent: string
}

export interface Tool {
  name: string
  description: string
  input: object
  options: { codemode: boolean; permission?: string }
  execute(input: unknown, call: Call & { signal: AbortSignal; progress(update: Fields): Promise<void> }): unknown
}

export type RequestMessage = ModelMessage & { id?: string; metadata?: Fields }

/** A request for a title has no agent and no tools. Every other request has both. */
export interface ModelRequest {
  sessionID: string
  model: ModelRef
  agent?: string
  system: { type: "text"; text: string }[]
  messages: RequestMessage[]
  options: Fields
  tools?: Record<string, { description: string; input: JsonSchema }>
}

interface OutgoingRequest {
  sessionID: string
  agent: string
  model: ModelRef
}

export interface Agent {
  id: string
  system?: string
  description?: string
  model?: ModelRef
  mode: string
  hidden: boolean
  color?: string
  steps?: number
  permissions: Rule[]
}

export interface Provider {
  id: string
  name: string
  activation: string
  package?: string
  settings?: Fields
  headers?: Record<string, string>
}

export interface Model {
  id: string
  modelID: string
  providerID: string
  name: string
  family?: string
  package?: string
  settings?: Fields
  headers?: Record<string, string>
  capabilities: { tools: boolean; input: string[]; output: string[]; temperature?: boolean }
  variants: { id: string; settings?: Fields }[]
  cost: { input: number; output: number; cache: Tokens["cache"] }[]
  limit: { context: number; input?: number; output: number }
}

export interface SignIn {
  integrationID: string
  method: { type: "key" | "oauth"; id?: string; label: string; form?: object[] }
  authorize?(answers: Record<string, string>): Promise<{
    url: string
    instructions: string
    mode: "auto" | "code"
    callback: Promise<Credential> | ((code: string) => Promise<Credential>)
  }>
}

type InSession<More = object> = { sessionID: string } & More
type InReply<More = object> = InSession<{ assistantMessageID: string } & More>

/** `ordinal` counts the reply's texts, or its reasoning blocks. */
export type TextEvent = InReply<{ ordinal: number }>
export type StepEndEvent = InReply<{ finish?: string; error?: Failure; cost?: number; tokens?: Tokens }>
export type ToolEvent = InReply<{ id: string; name?: string; input?: unknown; error?: Failure } & Partial<ToolResult>>

/** The data of each event about a session, by the event's type. */
export interface SessionEvents {
  "session.created": InSession
  "session.forked": InSession
  "session.renamed": InSession
  "session.agent.selected": InSession
  "session.model.selected": InSession
  "session.revert.committed": InSession<{ to: string }>
  "session.inbox.enqueued": InSession<{
    inboxID: string
    item: { type: "user" | "synthetic" | "skill"; payload: { text: string } }
  }>
  "session.inbox.delivered": InSession<{ inboxID: string }>
  "session.inbox.cancelled": InSession<{ inboxID: string }>
  "session.execution.started": InSession
  "session.execution.succeeded": InSession
  "session.execution.failed": InSession<{ error: Failure }>
  "session.execution.interrupted": InSession<{ reason: string }>
  "session.retry.scheduled": InSession<{ attempt: number; at: number; error: Failure }>
  "session.step.started": InReply<{ agent: string; model: ModelRef }>
  "session.step.ended": StepEndEvent
  "session.step.failed": StepEndEvent
  "session.text.started": TextEvent
  "session.text.delta": TextEvent & { delta: string }
  "session.text.ended": TextEvent & { text: string }
  "session.reasoning.started": TextEvent
  "session.reasoning.delta": TextEvent & { delta: string }
  "session.reasoning.ended": TextEvent & { text: string }
  "session.tool.input.started": ToolEvent
  "session.tool.called": ToolEvent
  "session.tool.failed": ToolEvent
  "session.tool.success": ToolEvent
  "session.compaction.ended": InSession
}

export interface Events extends SessionEvents {
  "session.deleted": InSession
  "permission.asked": PermissionRequest
  "permission.replied": InSession<{ requestID: string; reply: Reply }>
  "credential.updated": { integrationID: string }
  "credential.switched": { integrationID: string }
  "provider.updated": object
  "model.updated": object
  "plugin.updated": object
  "filesystem.changed": object
  "vcs.branch.updated": object
  "installation.updated": object
  "installation.update-available": object
}

export interface Event<Type extends keyof Events = keyof Events> {
  type: Type
  location?: { directory: string }
  data: Events[Type]
}

/** The editor that a transform gets, by domain. `update` creates the item if it does not exist. */
export interface Editors {
  tool: { add(tool: Tool): void; remove(id: string): void }
  agent: {
    list(): Agent[]
    update(id: string, change: (agent: Agent) => void): void
    remove(id: string): void
    default(id: string): void
  }
  command: {
    add(command: {
      name: string
      description?: string
      execute(invocation: { sessionID: string; prompt: Prompt }): Promise<void>
    }): void
  }
  skill: {
    list(): { path: string }[]
    add(skill: { id: string; name: string; description?: string; path: string; content: string }): void
  }
  mcp: { set(name: string, server: object): void; remove(name: string): void }
  provider: {
    update(id: string, change: (provider: Provider) => void): void
    models: { update(providerID: string, id: string, change: (model: Model) => void): void }
  }
  model: {
    update(providerID: string, id: string, change: (model: Model) => void): void
    remove(providerID: string, id: string): void
    default: { set(providerID: string, id: string): void }
  }
  integration: { method: { update(signIn: SignIn): void } }
}

export interface Registration {
  dispose(): Promise<void>
}

interface Hooks<Payloads> {
  hook<Name extends keyof Payloads>(
    name: Name,
    listener: (event: Payloads[Name]) => Promise<void> | void,
    filter?: { providerID: string },
  ): Promise<Registration>
}

export type Domains = {
  [Domain in keyof Editors]: {
    transform(edit: (editor: Editors[Domain]) => void): Promise<Registration>
    reload(): Promise<void>
  }
}

export interface PromptEvent {
  sessionID: string
  messageID: string
  prompt: Prompt
  metadata?: Fields
}

interface SessionHooks {
  prompt: PromptEvent
  context: ModelRequest
  generate: ModelRequest
  title: ModelRequest
  "experimental.idle": InSession
  compaction: ModelRequest & { result?: { summary: string } }
  "model.request": OutgoingRequest & { baseURL?: string; headers: Record<string, string> }
  "http.request": OutgoingRequest & { request: Request }
  "http.response": OutgoingRequest & { request: Request; response: Response }
}

export type CallEvent = Call & { tool: string; input: unknown }
type Connection = { id?: string; name?: string }

interface SessionApi extends Hooks<SessionHooks> {
  list(query: { directory: string; cursor?: string }): Promise<{ data: Session[]; cursor: { next?: string | null } }>
  get(input: InSession): Promise<Session>
  create(input: Partial<Session>): Promise<Session>
  update(input: InSession<Partial<Session>>): Promise<void>
  remove(input: InSession): Promise<void>
  /** The messages since the last compaction. */
  context(input: InSession): Promise<Message[]>
  prompt(input: InSession<Prompt & { id?: string; metadata?: Fields; resume?: boolean }>): Promise<{ id: string }>
  synthetic(input: InSession<{ text: string; description?: string; resume?: boolean }>): Promise<unknown>
  generate(input: InSession<{ prompt: string }>): Promise<{ text: string }>
  switchAgent(input: InSession<{ agent: string }>): Promise<void>
  switchModel(input: InSession<{ model: ModelRef }>): Promise<void>
  compact(input: InSession): Promise<unknown>
  interrupt(input: InSession): Promise<unknown>
  wait(input: InSession): Promise<void>
}

export interface ListedPlugin {
  /** Absent if its module could not be read as a plugin. */
  id?: string
  /** A local plugin has a `path`, and a package has a `target`. */
  source: { path?: string; target?: string }
  state: { status: string; error?: string }
}

export type Context = Domains & {
  app: { name: string; version: string }
  location: { directory: string; project: { directory: string } }
  options: Fields
  session: SessionApi
  event: { subscribe(options: { signal: AbortSignal }): AsyncIterable<Event> }
  storage: {
    get(key: string): Promise<unknown>
    set(key: string, value: unknown): Promise<void>
    remove(key: string): Promise<void>
  }
  shell: Hooks<{ "create.before": { command: string; cwd: string; env: Record<string, string | undefined> } }>
  tool: Hooks<{
    "execute.before": CallEvent
    "execute.after": CallEvent & { result?: ToolResult; error?: { message: string } }
  }> & {
    list(): Promise<{ id: string }[]>
  }
  mcp: { list(): Promise<{ data: { name: string; status: { status: string } }[] }> }
  permission: Hooks<{ evaluate: Omit<PermissionRequest, "id"> & { effect: Action; message?: string } }> & {
    assert(request: Omit<PermissionRequest, "id"> & { agent?: string }): Promise<void>
    list(input: InSession): Promise<PermissionRequest[]>
    reply(input: InSession<{ requestID: string; decision: Reply; message?: string }>): Promise<void>
  }
  plugin: { list(): Promise<{ data: ListedPlugin[] }> }
  provider: { list(): Promise<{ data: Provider[] }> }
  model: { list(): Promise<{ data: Model[] }>; default(): Promise<{ data?: Model | null }> }
  integration: {
    connection: {
      active(id: string): Promise<Connection | undefined>
      resolve(connection: Connection): Promise<Credential | undefined>
    }
  }
}
