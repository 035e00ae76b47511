import { tool } from "@opencode-ai/plugin"

export const add = tool({
  description: "Add two numbers",
  args: { a: tool.schema.number(), b: tool.schema.number().optional() },
  execute: async ({ a, b = 1 }) => String(a + b),
})
