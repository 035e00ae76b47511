import type { FilePartInput } from "@opencode-ai/sdk/v2"

/** The config's MCP servers. Without the option `mcp`, each list is empty. */
export interface McpClient {
  /** The state of each enabled server, in the config's order. */
  status(): McpServerStatus[]
  /** The servers' prompts. Each is a command. */
  prompts(): McpPrompt[]
  /** Asks the servers for their resources. One that fails is logged and left out. */
  resources(): Promise<McpResource[]>
  /** A file part for a prompt. The resource is read when the prompt is sent, and need not be a listed one. */
  attachment(resource: Pick<McpResource, "client" | "uri"> & Partial<McpResource>): FilePartInput
}

/** The state of an MCP server. */
export interface McpServerStatus {
  /** Its key in the config. */
  name: string
  /** With "needs_auth", call `host.auth.authorize("mcp:<name>")`. */
  status: "connecting" | "connected" | "needs_auth" | "failed"
  /** Why it is unavailable. */
  error?: string
}

/** A prompt of an MCP server. */
export interface McpPrompt {
  /** The name to give `sessions.command`: `<server>:<prompt>`. */
  command: string
  /** The server's key in the config. */
  client: string
  /** The server's own name for it. */
  name: string
  /** What it is for. */
  description?: string
  /** In the order in which the command takes them. */
  arguments: { name: string; description?: string; required?: boolean }[]
}

/** A resource of an MCP server, in OpenCode's shape. */
export interface McpResource {
  /** The server's key in the config. */
  client: string
  /** A name to show. */
  name: string
  /** Its address on that server. */
  uri: string
  /** What it holds. */
  description?: string
  /** Its media type, if the server says. */
  mimeType?: string
}
