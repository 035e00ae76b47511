// A chat service. It keeps nothing itself, so it can be restarted, and any replica can take any request.
import { createServer, type IncomingMessage } from "node:http"
import type { AddressInfo } from "node:net"
import { homedir } from "node:os"
import { join } from "node:path"
import { json, text } from "node:stream/consumers"
import { createOpenAICompatible } from "@ai-sdk/openai-compatible"
import { type Database, HostError, type PermissionAnswer } from "opencode-plugin-host"
import { createAgent } from "opencode-plugin-host/ai-sdk"
import { postgres } from "opencode-plugin-host/postgres"

const [baseURL, model] = process.argv.slice(2)
if (!baseURL || !model) {
  console.error("usage: [API_KEY=...] [DATABASE=file or postgres://...] [PORT=3000] node main.ts BASE_URL MODEL")
  process.exit(2)
}
// Inside the project, a tool could read every conversation from the file.
const defaultDatabase = join(homedir(), ".local/share/chat-service/sessions.db")
const { API_KEY: apiKey, DATABASE = defaultDatabase, PORT = "3000" } = process.env

const agent = await createAgent({
  model: createOpenAICompatible({ name: "endpoint", baseURL, apiKey })(model),
  database: /^postgres(ql)?:/.test(DATABASE) ? await onPostgres(DATABASE) : DATABASE,
  // Nobody is at a terminal. The turn pauses, and a later request to any replica answers.
  onPermission: () => "defer",
})

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request).catch(failure)
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body))
}).listen(Number(PORT), "127.0.0.1", () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`))

process.once("SIGTERM", () => server.close(() => agent.close().then(() => process.exit())))

async function answer(request: IncomingMessage): Promise<[number, object]> {
  const [, sessionID, approvals] = /^\/sessions\/([\w-]{1,100})(\/approvals)?$/.exec(request.url ?? "") ?? []
  if (!sessionID) return [404, { error: "Use /sessions/NAME." }]
  if (request.method === "POST") {
    // This resolves once the turn is stored.
    const result = approvals
      ? await agent.generate({ sessionID, replies: (await json(request)) as Record<string, PermissionAnswer> })
      : await agent.generate({ sessionID, prompt: await text(request) })
    return [200, { text: result.text, waiting: result.waiting }]
  }
  const { sessions } = agent.host
  if (!(await sessions.load(sessionID))) return [404, { error: "There is no such session." }]
  return [200, approvals ? sessions.waiting(sessionID) : sessions.messages(sessionID)]
}

function failure(error: unknown): [number, object] {
  console.error(error)
  const code = error instanceof HostError ? error.code : "failed"
  if (error instanceof SyntaxError) return [400, { error: "The body is not JSON." }]
  if (code === "prompt-invalid" || code === "permission-reply") return [400, { error: code }]
  return [code === "not-found" ? 404 : code.startsWith("database-") ? 503 : 500, { error: code }]
}

async function onPostgres(connectionString: string): Promise<Database> {
  const { default: pg } = await import("pg")
  const pool = new pg.Pool({ connectionString, connectionTimeoutMillis: 5000, query_timeout: 30_000 })
  // Without a listener, an idle connection that breaks ends the process.
  pool.on("error", console.error)
  return postgres(pool, { project: "chat" })
}
