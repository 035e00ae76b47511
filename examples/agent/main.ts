// Chats with the agent in a terminal, about the working directory.
import { createInterface } from "node:readline"
import { openAgent } from "./agent.ts"

const [baseURL, model] = process.argv.slice(2)
if (!baseURL || !model) {
  console.error("usage: [API_KEY=...] node main.ts BASE_URL MODEL")
  process.exit(2)
}

const terminal = createInterface({ input: process.stdin, output: process.stdout })
const lines = terminal[Symbol.asyncIterator]()
let open = true
terminal.on("close", () => (open = false))

// Calls that run side by side may each need a permission, so questions take turns.
let asking: Promise<string | undefined> = Promise.resolve(undefined)
function ask(question: string): Promise<string | undefined> {
  return (asking = asking.then(async () => {
    terminal.setPrompt(question)
    if (open) terminal.prompt()
    return (await lines.next()).value?.trim()
  }))
}

const agent = await openAgent(
  { baseURL, model, apiKey: process.env.API_KEY },
  {
    async onPermission({ permission, patterns }) {
      const answer = await ask(`Allow ${permission} ${JSON.stringify(patterns)}? [y]es, [a]lways, [N]o: `)
      return answer === "y" ? "once" : answer === "a" ? "always" : "reject"
    },
  },
)
for (const { severity, message } of agent.host.diagnostics) console.error(`${severity}: ${message}`)

const { id: sessionID } = agent.host.sessions.create()
terminal.on("SIGINT", () => {
  if (agent.host.sessions.status(sessionID).type === "idle") terminal.close()
  else void agent.host.sessions.abort(sessionID)
})

while (true) {
  const prompt = await ask("> ")
  if (prompt === undefined) break
  try {
    if (prompt === "/compact") console.log(await agent.compact(sessionID))
    else if (prompt !== "") await show(prompt)
  } catch (error) {
    console.error(String(error))
  }
}
await agent.close()
// Some plugins leave timers running.
process.exit()

async function show(prompt: string): Promise<void> {
  for await (const part of agent.stream({ prompt, sessionID }).fullStream) {
    if (part.type === "text-delta") process.stdout.write(part.text)
    if (part.type === "text-end") console.log()
    if (part.type === "tool-call") console.log(`[${part.toolName}] ${JSON.stringify(part.input)}`)
    if (part.type === "tool-error") console.log(`[${part.toolName}] ${String(part.error)}`)
  }
}
