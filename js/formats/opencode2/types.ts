// The data of OpenCode 2.2.5, as far as we convert it. The official types come in a package of 191 MB.
import type { Action, ToolContent } from "../../../index.js"

type Fields = Record<string, unknown>

export interface Rule {
  action: string
  resource: string
  effect: Action
}

export interface ModelRef {
  providerID: string
  id: string
  variant?: string
}

export interface AgentInfo {
  id: string
  name: string
  model?: ModelRef
  request: { settings: Record<string, unknown>; headers: Record<string, string>; body: Record<string, unknown> }
  system?: string
  description?: string
  mode: "primary" | "subagent" | "all"
  hidden: boolean
  steps?: number
  permissions: Rule[]
}

export interface Prompt {
  text: string
  files?: { uri: string; name?: string }[]
  agents?: { name: string }[]
  metadata?: Record<string, unknown>
}

export type Tokens = { input: number; output: number; reasoning: number; cache: { read: number; write: number } }
export type Failure = { type: string; message: string; status?: number; response?: { body: string } }

export interface Session {
  id: string
  parentID?: string
  projectID: string
  title?: string
  agent?: string
  model?: ModelRef
  metadata?: Fields
  permissions?: Rule[]
  cost: number
  tokens: Tokens
  time: { created: number; updated: number; archived?: number }
  location: { directory: string }
}

interface MessageBase {
  id: string
  time: { created: number; completed?: number }
  metadata?: Fields
}

export interface UserMessage extends MessageBase {
  type: "user" | "synthetic" | "skill"
  text: string
  files?: { data: string; mime: string; name?: string; source: { uri?: string } }[]
  agents?: { name: string }[]
}

export interface AssistantMessage extends MessageBase {
  type: "assistant"
  agent: string
  model: ModelRef
  content: ({ type: "text" | "reasoning"; text: string } | ToolUse)[]
  finish?: string
  cost?: number
  tokens?: Tokens
  error?: Failure
}

export interface Compaction extends MessageBase {
  type: "compaction"
  status: "running" | "completed" | "failed"
  reason: "auto" | "manual"
  summary: string
}

/** OpenCode 2 has more kinds of message, but they have no equivalent in version 1. */
export type Message = UserMessage | AssistantMessage | Compaction

export interface ToolUse {
  type: "tool"
  id: string
  name: string
  time: MessageBase["time"]
  state: {
    status: "streaming" | "running" | "completed" | "error"
    input?: unknown
    content?: ToolContent[]
    metadata?: Fields
    error?: Failure
  }
}

export interface ToolResult {
  content: ToolContent[]
  metadata?: Fields
}

export interface PermissionRequest {
  id: string
  sessionID: string
  action: string
  resources: string[]
  save?: string[]
  metadata?: Fields
  source?: { type: "tool"; messageID: string; id: string }
}

export type Credential = { metadata?: Fields } & (
  | { type: "key"; key: string }
  | { type: "oauth"; methodID: string; refresh: string; access: string; expires: number }
)

/** What a provider, a model or a variant adds to each request. */
interface RequestSettings {
  settings?: Fields
  headers?: Record<string, string>
  body?: Fields
}

export interface ProviderInfo extends RequestSettings {
  id: string
  name: string
  activation: "auto" | "enabled" | "disabled"
  package?: string
}

export interface ModelInfo extends RequestSettings {
  id: string
  modelID: string
  providerID: string
  name: string
  family?: string
  capabilities?: { tools: boolean; input: string[]; output: string[] }
  limit: { context: number; input?: number; output: number }
  cost?: { input: number; output: number; cache?: { read: number; write: number } }[]
  status: "alpha" | "beta" | "deprecated" | "active"
  enabled: boolean
  variants?: (RequestSettings & { id: string })[]
}

export type IntegrationMethod =
  | { type: "env"; names: string[] }
  | { type: "key"; label?: string }
  | { type: "oauth" | "command" | "external"; id: string; label: string }

export interface Integration {
  id: string
  name: string
  methods: IntegrationMethod[]
}

export type Connection =
  | { type: "env"; name: string }
  | { type: "credential"; id: string; label: string; method: "key" | "oauth" | "external" }
