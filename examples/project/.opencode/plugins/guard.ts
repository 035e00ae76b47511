import type { Plugin } from "@opencode-ai/plugin"

export const Guard: Plugin = async () => ({
  "tool.execute.before": async ({ tool }, { args }) => {
    if (tool === "read" && /(^|[\\/])\.env($|\.)/.test(args.filePath)) throw new Error("Do not read .env files")
  },
})
