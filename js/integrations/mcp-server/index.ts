// Serves a host's tools and skills as an MCP server. Every call goes through `host.callTool`.
import type {
  CallToolRequestParams,
  CreateMcpHandlerOptions,
  McpHttpHandler,
  Server,
  ServerContext,
} from "@modelcontextprotocol/server"
import type { McpHost, McpHostOptions } from "../../../types/mcp.js"
import { version } from "../../../package.json"
import { createHost } from "../../host/index.ts"
import { REQUEST_HOOKS } from "../../requests/hooks.ts"
import { chooseAgent } from "./agent.ts"
import { Calls } from "./calls.ts"
import { Clients } from "./clients.ts"
import { listTools } from "./content.ts"
import { importSdk } from "./sdk.ts"

export async function createMcpHost({ agent: requestedAgent, ...options }: McpHostOptions = {}): Promise<McpHost> {
  const sdk = await importSdk()
  const calls = new Calls(sdk, options.onPermission)
  const host = await createHost({ ...options, onPermission: (request, askOptions) => calls.ask(request, askOptions) })
  const agent = () => chooseAgent(host, requestedAgent)
  const clients = new Clients()
  const servers = new Set<Server>()
  const handlers = new Set<McpHttpHandler>()

  function createServer(): Server {
    const server = new sdk.Server(
      { name: "opencode-plugin-host", version },
      // A tool may ask once for each file that it touches.
      { capabilities: { tools: { listChanged: true } }, inputRequired: { maxRounds: 1000 } },
    )
    server.setRequestHandler("tools/list", async () => ({ tools: await listTools(host, agent()) }))
    server.setRequestHandler("tools/call", ({ params }, context) => callTool(server, params, context))
    server.onclose = () => servers.delete(server)
    servers.add(server)
    return server
  }

  /** Over HTTP a server lasts for one request, so only the handler can reach the clients that listen for changes. */
  function createHandler(handlerOptions?: CreateMcpHandlerOptions): McpHttpHandler {
    const handler = sdk.createMcpHandler(createServer, handlerOptions)
    handlers.add(handler)
    return handler
  }

  async function announceToolsChanged(): Promise<void> {
    for (const handler of handlers) handler.notify.toolsChanged()
    await Promise.allSettled([...servers].map((server) => server.sendToolListChanged()))
  }

  function callTool(server: Server, { name, arguments: args = {} }: CallToolRequestParams, context: ServerContext) {
    const { mcpReq } = context
    const { sessionID, mayApproveAlways } = clients.identify(server, context)
    const envelope: Record<string, unknown> = mcpReq.envelope ?? {}
    const capabilities = envelope[sdk.CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities()
    return calls.serve(
      mcpReq,
      { capabilities, mayApproveAlways, isHttp: context.http?.req !== undefined },
      (callID, abort) => {
        host.sessions.create({ id: sessionID, title: "MCP" })
        return host.callTool(name, args, { sessionID, callID, abort, agent: agent() })
      },
    )
  }

  async function close(): Promise<void> {
    calls.abortAll()
    await Promise.allSettled([...servers, ...handlers].map((endpoint) => endpoint.close()))
    await host.close()
  }

  try {
    agent()
  } catch (error) {
    await close()
    throw error
  }
  host.on("host.reloaded", announceToolsChanged)
  host.on("message.part.updated", ({ properties: { part } }) => {
    if (part.type === "tool" && part.state.status === "running" && (part.state.title ?? part.state.metadata))
      calls.progress(part.callID, part.state.title)
  })
  host.reportUnfired(REQUEST_HOOKS, "an MCP server")
  return { host, createServer, createHandler, close, [Symbol.asyncDispose]: close }
}
