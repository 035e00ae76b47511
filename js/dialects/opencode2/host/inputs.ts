// The input of each call, as OpenCode 2 types it. It arrives as JSON, so a call still checks what it relies on.
import type { Credential, Reply } from "../../../../index.js"
import type * as V2 from "../../../formats/opencode2/types.ts"
import type { HostServices } from "../../services.ts"

export type CallInputs = ContextInputs & ProviderInputs & RepositoryInputs & SessionInputs
export type CallName = keyof CallInputs

/**
 * Handlers by the call's name. `id` is the plugin's. A table uses this type with `satisfies`, so that each handler keeps
 * its own result type.
 */
export type Calls<Inputs> = { [Name in keyof Inputs]: (host: HostServices, input: Inputs[Name], id: string) => unknown }

type None = object
type InSession<More = object> = { sessionID: string } & More
type SessionFields = Pick<V2.Session, "title" | "metadata" | "permissions">

export type PromptCall = InSession<
  V2.Prompt & { skills?: unknown[]; id?: string; resume?: boolean; delivery?: "steer" | "queue" }
>

export interface SessionQuery {
  parentID?: string | null
  search?: string
  archived?: boolean
  directory?: string
  project?: string
  subpath?: string
  order?: "asc" | "desc"
  limit?: number
  cursor?: string
}

export interface SessionInputs {
  "host.runningSubagents": InSession
  "session.command": InSession<{ name: string; command?: string } & Partial<PromptCall>>
  "session.compact": InSession
  "session.context": InSession
  "session.create": SessionFields & Partial<Pick<V2.Session, "id" | "parentID" | "agent" | "model">>
  "session.generate": InSession<{ prompt: string }>
  "session.get": InSession
  "session.instructions.entry.list": InSession
  "session.instructions.entry.put": InSession<{ key: string; value: unknown }>
  "session.instructions.entry.remove": InSession<{ key: string }>
  "session.interrupt": InSession
  "session.list": SessionQuery
  "session.move": InSession<{ directory: string }>
  "session.prompt": PromptCall
  "session.remove": InSession
  "session.switchAgent": InSession<{ agent: string }>
  "session.switchModel": InSession<{ model: V2.ModelRef }>
  "session.synthetic": PromptCall
  "session.update": InSession<SessionFields & { archived?: boolean }>
  "session.wait": InSession
}

export interface ProviderInputs {
  "credential.activate": { credentialID: string }
  "host.agentModels": None
  "host.storeCredential": { integrationID: string; credential: Credential }
  "host.requireConnectable": { integrationID: string }
  "integration.connect.key": { integrationID: string; key: string; answer?: Record<string, string> }
  "integration.connection.active": { integrationID: string }
  "integration.connection.resolve": V2.Connection
  "integration.connection.status": { integrationID: string; status?: { message: string } }
  "integration.get": { integrationID: string }
  "integration.list": None
  "model.default": None
  "model.list": None
  "provider.get": { providerID: string }
  "provider.list": None
}

export interface RepositoryInputs {
  "host.folders": None
  "host.gitWorktrees": None
  "reference.list": None
  "vcs.base": None
  "vcs.branch.list": { search?: string; limit?: number }
  "vcs.diff": { mode: "working" | "branch" | "committed"; base?: string; context?: number }
  "vcs.get": None
  "vcs.status": None
}

export interface ContextInputs {
  "agent.get": { agentID: string }
  "agent.list": None
  "command.list": None
  "generate.text": { prompt: string; model?: V2.ModelRef }
  "host.builtInAgents": None
  "host.forbidden": { action: string; names: string[] }
  "host.ownerOfCommand": { name: string }
  "host.reconfigure": None
  "host.variables": None
  "host.websearchProvider": None
  "host.warn": { code: string; message: string; help?: string }
  "mcp.list": None
  "permission.assert": Omit<V2.PermissionRequest, "id"> & { agent?: string }
  "permission.get": { requestID: string }
  "permission.list": InSession
  "permission.reply": { requestID: string; decision: Reply; reply?: Reply; message?: string }
  "plugin.list": None
  "skill.list": None
  "storage.get": { key: string }
  "storage.remove": { key: string }
  "storage.scan": { prefix?: string; after?: string; limit?: number }
  "storage.set": { key: string; value: unknown }
  "tool.list": None
}
