// Applies the MCP servers that `config` hooks add, change or remove. OpenCode runs them.
import { setTimeout as sleep } from "node:timers/promises"
import { mcpServerToV2 } from "../../formats/opencode2/mcp.ts"
import type { Bridge } from "./bridge.ts"
import { changedKeys } from "./config-changes.ts"
import type { Context } from "./api.ts"

const CONNECT_TIMEOUT_MS = 10_000
const TOOL_LIST_TIMEOUT_MS = 1000

export async function connectMcp({ opencode, config, transforms }: Bridge): Promise<void> {
  const changed = changedKeys(config.before.mcp, config.after.mcp)
  if (changed.length === 0) return
  await transforms.add("mcp", (editor) => {
    for (const name of changed) {
      const server = config.after.mcp?.[name]
      // The tools are offered directly and not through code mode, as a version 1 plugin's prompts expect.
      if (server && "type" in server) editor.set(name, { ...mcpServerToV2(server), codemode: false })
      else if (!server?.enabled) editor.remove(name)
    }
  })
  transforms.afterSettled(() => waitForTools(opencode, changed))
}

/** Version 1 waits for the servers' tools before its first request, and OpenCode 2 does not. */
async function waitForTools({ mcp, tool }: Context, names: string[]): Promise<void> {
  const serversWith = async (status: string) =>
    (await mcp.list()).data.filter((server) => names.includes(server.name) && server.status.status === status)
  await poll(CONNECT_TIMEOUT_MS, async () => (await serversWith("pending")).length === 0)
  const prefixes = (await serversWith("connected")).map(({ name }) => `${name.replace(/[^\w-]/g, "_")}_`)
  await poll(TOOL_LIST_TIMEOUT_MS, async () => {
    const tools = await tool.list()
    return prefixes.every((prefix) => tools.some(({ id }) => id.startsWith(prefix)))
  })
}

async function poll(timeoutMs: number, isDone: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + timeoutMs
  while (Date.now() < deadline && !(await isDone())) await sleep(25)
}
