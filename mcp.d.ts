import type { Server } from "@modelcontextprotocol/server"
import type { Host, HostOptions } from "./index.js"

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

/** A host, and the means to serve it. */
export interface McpHost extends AsyncDisposable {
  readonly host: Host
  /** A server for one connection, in either era of the protocol. Fits wherever the SDK takes a server factory. */
  createServer(this: void): Server
  /** Aborts the running calls, then closes the servers and the host. */
  close(): Promise<void>
}
