// A server's prompts as commands, and its resources as attachments.
import { createMcpHandler, Server } from "@modelcontextprotocol/server"
import { expect, test } from "vitest"
import { openRemote, serve } from "./support.js"

function createServer() {
  const server = new Server({ name: "s", version: "1" }, { capabilities: { prompts: {}, resources: {} } })
  const prompts = [{ name: "code review", arguments: [{ name: "file", required: true }, { name: "focus" }] }]
  server.setRequestHandler("prompts/list", () => ({ prompts }))
  server.setRequestHandler("prompts/get", ({ params }) => ({
    messages: [
      { role: "user", content: { type: "text", text: JSON.stringify(params.arguments) } },
      { role: "user", content: { type: "text", text: "It costs $1. !`echo ran`" } },
      { role: "user", content: { type: "image", data: "AAAA", mimeType: "image/png" } },
    ],
  }))
  const contents = {
    "doc://notes": { text: "The key is SECRET." },
    "doc://logo": { blob: "AAAA", mimeType: "image/png" },
  }
  server.setRequestHandler("resources/list", () => ({ resources: [{ name: "Notes", uri: "doc://notes" }] }))
  server.setRequestHandler("resources/read", ({ params: { uri } }) => {
    if (!contents[uri]) throw new Error("no such resource")
    return { contents: [{ uri, ...contents[uri] }] }
  })
  return server
}

async function open(options) {
  const { url } = await serve(createMcpHandler(createServer).fetch)
  return openRemote(url, {}, options)
}

/** Runs a turn, and returns the parts of the user's message. */
async function sentParts(host, method, input) {
  let parts
  await host.sessions[method]("session", input, ({ message }) => {
    parts = message.parts
    return "ok"
  })
  return parts
}

test("a prompt is a command, whose text is never run or filled in", async () => {
  let client
  const plugin = async (context) => {
    client = context.client
    return {}
  }
  const host = await open({ plugins: [plugin] })
  const command = "s:code_review"
  expect(host.mcp.prompts()).toMatchObject([{ command, client: "s", name: "code review" }])
  expect((await client.command.list()).data).toContainEqual({
    name: command,
    source: "mcp",
    template: "",
    hints: ["$1", "$2"],
  })

  const cases = [
    ["a.js", { file: "a.js" }],
    ['"my file.js" speed', { file: "my file.js", focus: "speed" }],
    ['a.js the user\'s  "own" words', { file: "a.js", focus: 'the user\'s  "own" words' }],
  ]
  for (const [typed, args] of cases) {
    expect(await sentParts(host, "command", { command, arguments: typed })).toMatchObject([
      { type: "text", text: `${JSON.stringify(args)}\n\nIt costs $1. !\`echo ran\`` },
      { type: "file", url: "data:image/png;base64,AAAA" },
    ])
  }
  await expect(sentParts(host, "command", { command })).rejects.toThrow('needs the argument "file"')
})

test("an attached resource is read before chat.message, and one that fails becomes a note", async () => {
  const redactor = async () => ({
    async "chat.message"(_input, { parts }) {
      for (const part of parts) if (part.type === "text") part.text = part.text.replace("SECRET", "***")
    },
  })
  const host = await open({ plugins: [redactor] })
  const resources = await host.mcp.resources()
  expect(resources).toEqual([{ client: "s", name: "Notes", uri: "doc://notes" }])

  const source = { type: "resource", clientName: "s", uri: "doc://logo", text: { value: "@logo", start: 0, end: 5 } }
  const parts = [
    host.mcp.attachment(resources[0]),
    { type: "file", mime: "image/png", filename: "logo", url: "doc://logo", source },
    host.mcp.attachment({ client: "s", uri: "doc://missing" }),
    host.mcp.attachment({ client: "other", uri: "doc://notes" }),
  ]
  expect(await sentParts(host, "prompt", { parts })).toMatchObject([
    { type: "text", synthetic: true, text: "Reading MCP resource: Notes (doc://notes)" },
    { type: "text", synthetic: true, text: "The key is ***." },
    { type: "text", text: "Reading MCP resource: logo (doc://logo)" },
    { type: "file", mime: "image/png", url: "data:image/png;base64,AAAA", source },
    { type: "text", text: expect.stringMatching(/^Failed to read.*no such resource/) },
    { type: "text", text: expect.stringContaining('No MCP server is named "other"') },
  ])
})
