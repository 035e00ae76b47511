// What the MCP client's tests share.
import { once } from "node:events"
import { createServer } from "node:http"
import { buffer } from "node:stream/consumers"
import { onTestFinished, vi } from "vitest"
import { project } from "../support/project.js"

export const eventually = (check) => vi.waitFor(check, { timeout: 20_000 })

export const textResult = (text) => ({ content: [{ type: "text", text }] })

export async function mcpToolIds(host) {
  const tools = await host.tools()
  return tools.filter(({ source }) => source === "mcp").map(({ id }) => id)
}

export async function outputOf(host, tool, args = {}) {
  const { output } = await host.callTool(tool, args)
  return output
}

/** Opens a host with one remote server, named `s`. */
export function openRemote(url, entry, options) {
  return project({ "opencode.json": { mcp: { s: { type: "remote", url, ...entry } } } }).open({ mcp: true, ...options })
}

/** Serves a fetch handler on loopback until the test ends. */
export async function serve(handle) {
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming
    const body = method === "POST" ? await buffer(incoming) : undefined
    const response = await handle(new Request(`http://${headers.host}${incoming.url}`, { method, headers, body }))
    outgoing.writeHead(response.status, { ...Object.fromEntries(response.headers), connection: "close" })
    outgoing.flushHeaders()
    try {
      for await (const chunk of response.body ?? []) outgoing.write(chunk)
      outgoing.end()
    } catch {
      outgoing.destroy()
    }
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })
  const origin = `http://127.0.0.1:${server.address().port}`
  return { origin, url: `${origin}/mcp` }
}
