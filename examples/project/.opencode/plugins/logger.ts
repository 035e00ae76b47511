import type { Plugin } from "@opencode-ai/plugin"

export const Logger: Plugin = async ({ client }) => ({
  event: async ({ event }) => {
    if (event.type !== "session.idle") return
    await client.app.log({
      body: { service: "logger", level: "info", message: `${event.properties.sessionID} is idle` },
    })
  },
})
