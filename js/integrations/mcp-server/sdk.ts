// The MCP SDK is an optional peer, so it is imported on first use. If it is missing, the error says how to install it.
import { hostError } from "../../diagnostics/error.ts"

export type Sdk = typeof import("@modelcontextprotocol/server")

export async function importSdk(): Promise<Sdk> {
  try {
    return await import("@modelcontextprotocol/server")
  } catch (error) {
    if (!String((error as { code?: unknown }).code).endsWith("MODULE_NOT_FOUND")) throw error
    throw hostError(
      "mcp-sdk-missing",
      "serving MCP needs the package @modelcontextprotocol/server, which is not installed",
      "Install it beside opencode-plugin-host: npm install @modelcontextprotocol/server@2",
    )
  }
}
