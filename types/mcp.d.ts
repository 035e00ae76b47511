import type { CreateMcpHandlerOptions, McpHttpHandler, Server } from "@modelcontextprotocol/server"
import type { Host, HostOptions } from "../index.js"

/**
 * Opens a host whose tools and skills are served to MCP clients, with hooks and permissions applied.
 * Needs the optional peer `@modelcontextprotocol/server`.
 *
 * ```ts
 * await using mcp = await createMcpHost({ directory, hotReload: true })
 * await mcp.createServer().connect(transport)
 * ```
 *
 * Plugins share this process's stdin and stdout. To serve over those, run `opencode-plugin-host mcp`.
 */
export function createMcpHost(options?: McpHostOptions): Promise<McpHost>

/** Options of {@link createMcpHost}. `onPermission` gets the questions that no client can be asked. */
export interface McpHostOptions extends HostOptions {
  /** Whose tools, skills and rules apply. Default: the default agent's. */
  agent?: string
}

/** A host, with the functions that serve it. */
export interface McpHost extends AsyncDisposable {
  readonly host: Host
  /** A server for one connection, with its own session and "always" approvals. For HTTP, use `createHandler`. */
  createServer(this: void): Server
  /** The SDK's HTTP handler for this host. It tells clients of the 2026 protocol when the list of tools changes. */
  createHandler(this: void, options?: CreateMcpHandlerOptions): McpHttpHandler
  /** Aborts the running calls, then closes the servers, the handlers and the host. */
  close(): Promise<void>
}
