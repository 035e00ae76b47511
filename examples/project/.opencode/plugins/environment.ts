import type { Plugin } from "@opencode-ai/plugin"

export const Environment: Plugin = async () => ({
  "shell.env": async (_, { env }) => {
    env.STAGE = "development"
  },
})
