// Remote servers: both protocols, and reconnecting after a restart, a dropped stream or an expired session.
import { createMcpHandler, Server } from "@modelcontextprotocol/server"
import { expect, onTestFinished, test } from "vitest"
import { eventually, mcpToolIds, openRemote, outputOf, serve, textResult } from "./support.js"

const eventStream = (body) => new Response(body, { headers: { "content-type": "text/event-stream" } })
const toEvent = (message) => `data: ${JSON.stringify(message)}\n\n`

/** The reply of a server of the 2025 protocol that has one tool, `look`. The id comes last, as from the SDK. */
function reply({ id, method, params }) {
  const results = {
    initialize: () => ({
      protocolVersion: params.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "s", version: "1" },
    }),
    "tools/list": () => ({ tools: [{ name: "look", inputSchema: { type: "object" } }] }),
    "tools/call": () => textResult("ran".padEnd(params.arguments.bytes ?? 0)),
  }
  return { result: results[method](), jsonrpc: "2.0", id }
}

/** `intercept` may answer a message in the server's place. */
function serveLegacy(intercept, headers = () => ({})) {
  return serve(async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 })
    const message = await request.json()
    if (message.id === undefined) return new Response(null, { status: 202 })
    return intercept(message, request) ?? Response.json(reply(message), { headers: headers() })
  })
}

test.each([404, 400])("calls that meet an expired session (%i) run once, in one new session", async (status) => {
  let session = "first"
  const received = []
  const intercept = ({ method }, { headers }) => {
    if (method !== "initialize" && headers.get("mcp-session-id") !== session)
      return new Response("No valid session ID", { status })
    received.push(method)
  }
  const { url } = await serveLegacy(intercept, () => ({ "mcp-session-id": session }))
  const host = await openRemote(url)
  session = "second"
  received.length = 0
  expect(await Promise.all([1, 2, 3].map(() => outputOf(host, "s_look")))).toEqual(["ran", "ran", "ran"])
  expect(received).toEqual(["initialize", "tools/list", "tools/call", "tools/call", "tools/call"])
  expect(host.diagnostics).toEqual([])
})

test("a dropped or oversized reply fails its own call, which is not repeated", async () => {
  let calls = 0
  const { url } = await serveLegacy((message) => {
    if (message.method !== "tools/call") return undefined
    calls += 1
    const { drop, stream } = message.params.arguments
    if (drop) return eventStream("")
    return stream ? eventStream(toEvent(reply(message))) : undefined
  })
  const host = await openRemote(url)
  await expect(host.callTool("s_look", { drop: true })).rejects.toThrow("dropped before it replied")
  await expect(host.callTool("s_look", { bytes: 34e6 })).rejects.toThrow("limit of 32 MiB")
  await expect(host.callTool("s_look", { bytes: 34e6, stream: true })).rejects.toThrow("limit of 32 MiB")
  expect(await outputOf(host, "s_look", { stream: true })).toBe("ran")
  expect(calls).toBe(4)
})

test("a server that is down at the start is connected when it comes up", async () => {
  let isUp = false
  const { url } = await serveLegacy(() => (isUp ? undefined : new Response("starting", { status: 503 })))
  const host = await openRemote(url)
  expect(host.diagnostics).toMatchObject([{ code: "mcp-failed" }])
  isUp = true
  await eventually(() => expect(host.diagnostics).toEqual([]))
  expect(await outputOf(host, "s_look")).toBe("ran")
})

test("when an SSE stream drops, the new session is initialised before it is used", async () => {
  const sessions = []
  const { url } = await serve(async (request) => {
    const session = sessions[new URL(request.url).searchParams.get("session")]
    if (request.method === "GET") {
      const start = (stream) => {
        stream.enqueue(`event: endpoint\ndata: /mcp?session=${sessions.length}\n\n`)
        sessions.push({ stream, methods: [] })
      }
      return eventStream(new ReadableStream({ start }).pipeThrough(new TextEncoderStream()))
    }
    if (!session) return new Response(null, { status: 405 })
    const message = await request.json()
    session.methods.push(message.method)
    if (message.id !== undefined) session.stream.enqueue(toEvent(reply(message)))
    return new Response(null, { status: 202 })
  })
  const host = await openRemote(url)
  sessions[0].stream.close()
  await eventually(() => expect(sessions).toHaveLength(2))
  expect(await outputOf(host, "s_look")).toBe("ran")
  expect(sessions[1].methods).toEqual(["initialize", "notifications/initialized", "tools/list", "tools/call"])
})

test.each([undefined, "auto", "2026-07-28"])(
  "a server of the 2026 protocol is followed through changes and a restart (protocol: %s)",
  async (protocol) => {
    const names = ["first"]
    const createServer = () => {
      const server = new Server({ name: "s", version: "1" }, { capabilities: { tools: { listChanged: true } } })
      const tools = names.map((name) => ({ name, inputSchema: { type: "object" } }))
      server.setRequestHandler("tools/list", () => ({ tools }))
      server.setRequestHandler("tools/call", () => textResult("ran"))
      return server
    }
    let handler = createMcpHandler(createServer, { legacy: "reject" })
    onTestFinished(() => handler.close())
    const { url } = await serve((request) => handler.fetch(request))
    const host = await openRemote(url, { protocol })
    expect(await outputOf(host, "s_first")).toBe("ran")

    names.push("second")
    handler.notify.toolsChanged()
    await eventually(async () => expect(await mcpToolIds(host)).toContain("s_second"))

    names.push("third")
    const stopped = handler
    handler = createMcpHandler(createServer, { legacy: "reject" })
    await stopped.close()
    await eventually(async () => expect(await mcpToolIds(host)).toContain("s_third"))
  },
)
