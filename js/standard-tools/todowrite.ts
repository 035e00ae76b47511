// The `todowrite` tool, which replaces a session's to-do list.
import type { Todo, ToolDefinition } from "../../index.js"
import { getServices } from "../tools/services.ts"

export function todoWriteTool(): ToolDefinition {
  return {
    description:
      "Keep a to-do list for work of several steps. Each call replaces the whole list. " +
      "Have one item in progress at a time, and mark it completed as soon as it is done.",
    args: {
      type: "object",
      properties: {
        todos: {
          type: "array",
          description: "The whole list",
          items: {
            type: "object",
            properties: {
              content: { type: "string", description: "What is to be done" },
              status: { type: "string", description: "pending, in_progress, completed or cancelled" },
              priority: { type: "string", description: "high, medium or low" },
            },
            required: ["content", "status", "priority"],
          },
        },
      },
      required: ["todos"],
    },
    execute({ todos }: { todos: Todo[] }, context) {
      getServices(context).sessions.setTodos(context.sessionID, structuredClone(todos))
      const open = todos.filter(({ status }) => status !== "completed")
      return { title: `${open.length} todos`, output: JSON.stringify(todos, null, 2), metadata: { todos } }
    },
  }
}
