import { tool } from "@opencode-ai/plugin"

export const add = tool({
  description: "Add two numbers",
  args: { a: tool.schema.number(), b: tool.schema.number().default(1) },
  execute: async ({ a, b }) => String(a + b),
})
