// Converts a server's prompts to slash commands.
import type { Prompt } from "@modelcontextprotocol/client"
import type { ToolAttachment } from "@opencode-ai/plugin"
import type { McpPrompt } from "../../index.js"
import { badRequest } from "../diagnostics/refusal.ts"
import { blockToAttachments, blockToTexts, sanitizeName } from "./content.ts"
import type { McpServer } from "./server.ts"

export interface PromptCommand {
  info: McpPrompt
  /** Asks the server for the prompt, with what the user typed after the command. */
  expand(typed: string): Promise<{ text: string; files: ToolAttachment[] }>
}

export function promptToCommand(server: McpServer, prompt: Prompt): PromptCommand {
  const info: McpPrompt = {
    command: `${sanitizeName(server.name)}:${sanitizeName(prompt.name)}`,
    client: server.name,
    name: prompt.name,
    description: prompt.description,
    arguments: prompt.arguments ?? [],
  }
  return {
    info,
    async expand(typed) {
      const params = { name: prompt.name, arguments: bindArguments(info, typed) }
      const { messages } = await server.request((client, options) => client.getPrompt(params, options))
      const blocks = messages.map(({ content }) => content)
      const texts = blocks.flatMap(blockToTexts)
      // As with a template that has no placeholder, what was typed follows the prompt.
      if (info.arguments.length === 0 && typed.trim()) texts.push(typed)
      return { text: texts.join("\n\n"), files: blocks.flatMap(blockToAttachments) }
    },
  }
}

/** Each argument takes a word or a quoted phrase, and the last one takes the rest as it was typed. */
function bindArguments(prompt: McpPrompt, typed: string): Record<string, string> {
  const words = [...typed.matchAll(/"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g)]
  const values: [string, string][] = []
  for (const [index, { name, required }] of prompt.arguments.entries()) {
    const word = words[index]
    if (word) {
      const takesRest = index === prompt.arguments.length - 1 && index < words.length - 1
      values.push([name, takesRest ? typed.slice(word.index).trimEnd() : (word[1] ?? word[2] ?? word[0])])
    } else if (required) {
      throw badRequest(`The command "${prompt.command}" needs the argument "${name}".`, `Usage: ${usage(prompt)}`)
    }
  }
  return Object.fromEntries(values)
}

function usage(prompt: McpPrompt): string {
  const placeholders = prompt.arguments.map(({ name, required }) => (required ? `<${name}>` : `[${name}]`))
  return [`/${prompt.command}`, ...placeholders].join(" ")
}
