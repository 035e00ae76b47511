// Declares the parts of pi 1.11's API that the extension uses. pi is not a dependency, so its own types are not
// available.

export type Args = Record<string, unknown>
export type Text = { type: "text"; text: string }
export type Image = { type: "image"; data: string; mimeType: string }
export type Content = Text | Image
export type ToolCall = { type: "toolCall"; id: string; name: string; arguments: Args }
export type Block = Content | ToolCall | { type: "thinking"; thinking: string }

export interface AssistantMessage {
  role: "assistant"
  content: Block[]
  api: string
  provider: string
  model: string
  usage: {
    input: number
    output: number
    cacheRead: number
    cacheWrite: number
    totalTokens: number
    reasoning?: number
  }
  stopReason: string
  errorMessage?: string
  timestamp: number
}

export interface SystemMessage {
  role: "system"
  content: string | Text[]
  sections?: Record<string, string | null>
  toolsAdded?: ToolDeclaration[]
  toolsRemoved?: { name: string }[]
  timestamp: number
}

/** A message that a provider can take. */
export type LlmMessage =
  | AssistantMessage
  | SystemMessage
  | { role: "user"; content: string | Content[]; timestamp: number }
  | {
      role: "toolResult"
      toolCallId: string
      toolName: string
      content: Content[]
      isError: boolean
      timestamp: number
    }

export type Message =
  | LlmMessage
  | { role: "custom" | "bashExecution" | "branchSummary" | "compactionSummary"; timestamp: number }

/** One line of a session's file. */
export interface Entry {
  type: string
  customType?: string
  data?: unknown
  message?: Message
}

export interface Model {
  id: string
  provider: string
  api: string
  contextWindow: number
  maxTokens: number
}

export interface ToolDeclaration {
  name: string
  description: string
  parameters: object
}

export interface Tool extends ToolDeclaration {
  label: string
  execute(
    callID: string,
    args: Args,
    signal: AbortSignal | undefined,
    onUpdate: unknown,
    context: Context,
  ): Promise<{ content: Content[]; details: unknown }>
}

export type Level = "info" | "warning" | "error"

export interface Context {
  cwd: string
  mode: "tui" | "rpc" | "json" | "print"
  hasUI: boolean
  model: Model | undefined
  thinkingLevel?: string
  signal: AbortSignal | undefined
  ui: {
    select(title: string, options: string[], dialogOptions?: { signal?: AbortSignal }): Promise<string | undefined>
    notify(message: string, level?: Level): void
    pasteToEditor(text: string): void
  }
  sessionManager: {
    getSessionId(): string
    getSessionFile(): string | undefined
    getSessionName(): string | undefined
    getBranch(): Entry[]
  }
  modelRegistry: { hasConfiguredAuth(model: Model): boolean; streamSimple(...args: unknown[]): unknown }
  isProjectTrusted(): boolean
  abort(): void
  compact(options: { onComplete(): void; onError(error: Error): void }): void
}

export interface CommandContext extends Context {
  reload(): Promise<void>
}

export interface Preparation {
  messagesToSummarize: Message[]
  turnPrefixMessages: Message[]
  firstKeptEntryId: string
  tokensBefore: number
}

interface Events {
  session_start: object
  session_shutdown: object
  session_info_changed: { name: string | undefined }
  session_before_compact: { preparation: Preparation; customInstructions?: string; signal: AbortSignal }
  session_compact: object
  session_before_tree: { preparation: { entriesToSummarize: Entry[]; userWantsSummary: boolean } }
  session_tree: object
  before_agent_start: { systemPromptOptions: { contextFiles: { content: string }[]; skills: { name: string }[] } }
  context_with_system: { messages: Message[] }
  before_provider_headers: { headers: Record<string, string | null> }
  before_provider_request: { payload: Args }
  message_update: { assistantMessageEvent: { type: string; delta?: string } }
  message_end: { message: Message }
  agent_before_settle: { outcome: string; entries: object[] }
  agent_settled: { aborted: boolean }
  tool_call: { toolCallId: string; toolName: string; input: Args }
  tool_result: { toolCallId: string; toolName: string; input: Args; content: Content[]; isError: boolean }
  tool_execution_end: { toolCallId: string }
}

export interface Settings {
  defaultProjectTrust?: "ask" | "always" | "never"
  shellPath?: string
  shellCommandPrefix?: string
  opencodePluginHost?: unknown
}

/** What pi hands to an extension. */
export interface Pi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Context) => unknown): void
  registerTool(tool: Tool): void
  registerCommand(
    name: string,
    command: { description?: string; handler(typedArguments: string, context: CommandContext): Promise<void> },
  ): void
  getAllTools(): (ToolDeclaration & { sourceInfo: { source: string } })[]
  getCommands(): { name: string }[]
  getSettings(): Settings
  sendUserMessage(content: Content[], options: { deliverAs: "followUp" }): void
  sendMessage(
    message: { customType: string; content: Content[]; display: boolean },
    options: { triggerTurn: false },
  ): void
  appendEntry(customType: string, data: unknown): void
}

/** What pi's package exports. */
export interface Sdk {
  getAgentDir(): string
  parseArgs(args: string[]): { projectTrustOverride?: boolean; noContextFiles?: boolean; offline?: boolean }
  convertToLlm(messages: Message[]): LlmMessage[]
  sessionEntryToContextMessages(entry: Entry): Message[]
  createBashToolDefinition(
    cwd: string,
    options: {
      shellPath?: string
      commandPrefix?: string
      spawnHook(spawn: { env: NodeJS.ProcessEnv }): object
    },
  ): Tool
  compact(
    preparation: Preparation,
    model: Model,
    apiKey: undefined,
    headers: undefined,
    instructions: string,
    signal: AbortSignal,
    thinkingLevel: string | undefined,
    stream: (...args: unknown[]) => unknown,
  ): Promise<object>
}
