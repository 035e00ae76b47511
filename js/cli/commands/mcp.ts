// `mcp`: serves the project over the command's stdin and stdout, until the client closes them.
import { createMcpHost } from "../../integrations/mcp-server/index.ts"
import type { Context } from "../context.ts"

export async function mcp(context: Context): Promise<boolean> {
  const { flags } = context
  context.showLogs()
  const { createServer } = await context.openWith((defaults) =>
    // `watch` is left to the host, so that plugins get the file events that they would get in OpenCode.
    createMcpHost({ ...defaults, mcp: false, watch: undefined, hotReload: true, agent: flags.agent }),
  )
  const { serveStdio, StdioServerTransport } = await import("@modelcontextprotocol/server/stdio")

  const transport = new StdioServerTransport()
  const connection = serveStdio(createServer, { transport, onerror: (error) => context.fail(error) })
  const closed = new Promise<void>((resolve) => {
    const { onclose } = transport
    transport.onclose = () => resolve(onclose?.())
  })
  if (context.interactive)
    context.progress("Serving MCP over stdio, for a client that starts this command. Ctrl-C stops.")

  await Promise.race([closed, context.untilStopped()])
  await connection.close()
  return true
}
