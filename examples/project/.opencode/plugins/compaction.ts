import type { Plugin } from "@opencode-ai/plugin"

export const Compaction: Plugin = async () => ({
  "experimental.session.compacting": async (_, { context }) => {
    context.push("Keep the list of files being edited.")
  },
})
