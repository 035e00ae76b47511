// An example of one plugin for OpenCode 1 and OpenCode 2. It keeps key files from being read, and tells the model so.
import type { Plugin } from "@opencode-ai/plugin"

/** The part of OpenCode 2's context that this plugin uses. `@opencode/plugin` has the whole type. */
interface Context {
  tool?: { hook(name: "execute.before", hook: (call: { tool: string; input: { path?: string } }) => void): unknown }
  session: { hook(name: "context", hook: (request: { system: { type: "text"; text: string }[] }) => void): unknown }
}

const RULE = "Files that end in .pem may not be read."

function refuseKey(path = ""): void {
  if (path.endsWith(".pem")) throw new Error("That file holds a secret")
}

const server: Plugin = async () => ({
  async "tool.execute.before"({ tool }, { args }) {
    if (tool === "read") refuseKey(args.filePath)
  },
  async "experimental.chat.system.transform"(_input, { system }) {
    system.push(RULE)
  },
})

async function setup(ctx: Context): Promise<void> {
  // OpenCode 1 calls `setup` too, with a context that has no `tool`.
  if (!ctx.tool) return
  await ctx.tool.hook("execute.before", ({ tool, input }) => {
    if (tool === "read") refuseKey(input.path)
  })
  await ctx.session.hook("context", ({ system }) => {
    system.push({ type: "text", text: RULE })
  })
}

export default { id: "no-keys", server, setup }
