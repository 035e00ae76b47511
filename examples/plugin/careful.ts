// An example plugin. It keeps secrets from being read, tells of uncommitted work, and takes notes that outlive compaction.
import { type Plugin, tool } from "@opencode-ai/plugin"

export const Careful: Plugin = async ({ client, $ }, options) => {
  const secret = new RegExp(String(options?.secret ?? "\\.pem$"))
  const notes: string[] = []

  return {
    async "tool.execute.before"(input, output) {
      if (input.tool !== "read" || !secret.test(output.args.filePath)) return
      await client.app.log({ body: { service: "careful", level: "warn", message: `refused ${output.args.filePath}` } })
      throw new Error("That file holds a secret")
    },

    async event({ event }) {
      if (event.type !== "session.idle") return
      const changes = (await $`git status --porcelain`.text()).split("\n").filter(Boolean)
      if (changes.length === 0) return
      await client.tui.showToast({ body: { message: `Uncommitted files: ${changes.length}`, variant: "warning" } })
    },

    async "experimental.session.compacting"(_input, output) {
      output.context.push(...notes)
    },

    tool: {
      note: tool({
        description: "Keeps a note through compaction",
        args: { text: tool.schema.string().describe("What to remember") },
        async execute({ text }, context) {
          await context.ask({ permission: "notes", patterns: [text], always: ["*"], metadata: {} })
          return `Kept note ${notes.push(text)}`
        },
      }),
    },
  }
}
