// Imports the official client, which is an optional peer. Bundlers accept a missing package only inside `try`.
import { describeThrown } from "../diagnostics/error.ts"

export type Sdk = typeof import("@modelcontextprotocol/client") & typeof import("@modelcontextprotocol/client/stdio")

export async function importSdk(): Promise<Sdk> {
  try {
    return {
      ...(await import("@modelcontextprotocol/client")),
      ...(await import("@modelcontextprotocol/client/stdio")),
    }
  } catch (cause) {
    throw new Error(`it needs the package @modelcontextprotocol/client@2: ${describeThrown(cause)}`, { cause })
  }
}
