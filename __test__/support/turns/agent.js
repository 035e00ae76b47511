// The agent that a turn is played to on the host: `createAgent`, with three tools in version 1's form.
import { execFile } from "node:child_process"
import { readFile, writeFile } from "node:fs/promises"
import { promisify } from "node:util"
import { createOpenAICompatible } from "@ai-sdk/openai-compatible"
import { createAgent } from "opencode-plugin-host/ai-sdk"

const { baseURL, prompt, command, required, titles } = JSON.parse(process.argv[2])
const standard = process.env.STANDARD_TOOLS === "1" ? await import("opencode-plugin-host/tools") : undefined
const text = { type: "string" }
const connect = (modelID, settings) =>
  createOpenAICompatible({ name: "scripted", baseURL, includeUsage: true, ...settings })(modelID)

const agent = await createAgent({
  model: connect("model"),
  resolveModel: ({ modelID }, settings) => connect(modelID, settings),
  watch: false,
  required,
  titles,
  isolate: process.env.ISOLATE === "1",
  tools: standard?.standardTools() ?? {
    read: { description: "Reads", args: { filePath: text }, execute: ({ filePath }) => readFile(filePath, "utf8") },
    write: {
      description: "Writes",
      args: { filePath: text, content: text },
      execute: ({ filePath, content }) => writeFile(filePath, content),
    },
    bash: {
      description: "Runs",
      args: { command: text },
      async execute(args, { directory: cwd, sessionID, callID }) {
        const { env } = await agent.host.trigger("shell.env", { cwd, sessionID, callID }, { env: {} })
        return (await promisify(execFile)("bash", ["-c", args.command], { env: { ...process.env, ...env } })).stdout
      },
    },
  },
})
const { sessions } = agent.host
await (command ? sessions.command(sessions.create().id, { command, arguments: prompt }) : agent.generate(prompt))
await agent.close()
for (const { message } of agent.host.diagnostics) console.error(message)
