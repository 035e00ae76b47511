// Converts the caller's tools to host tools, and host tools to AI SDK tools.
import { AsyncLocalStorage } from "node:async_hooks"
import { asSchema, jsonSchema, type Tool, type ToolSet } from "ai"
import type { AgentOptions, Scope } from "../../../types/ai-sdk.js"
import type { Host, ToolDefinition, ToolInfo, ToolOutput } from "../../../index.js"
import { describeThrown, hostError } from "../../diagnostics/error.ts"
import { sendableTool } from "../../requests/sendable.ts"
import { toModelOutput } from "./messages.ts"

type ExecutionOptions = Parameters<NonNullable<Tool["execute"]>>[1]

/** Carries the AI SDK's `messages` and context past the host, to a tool that was written for the AI SDK. */
export const execution = new AsyncLocalStorage<Partial<ExecutionOptions>>()

export async function toHostTools(callerTools: AgentOptions["tools"] = {}): Promise<Record<string, ToolDefinition>> {
  const entries = Object.entries(callerTools).map(async ([id, tool]) => {
    if (typeof tool?.execute !== "function") {
      const help = "Give it one, or pass it to `generateText` beside `await agent.tools()`."
      throw hostError(
        "tool-invalid",
        `The tool "${id}" has no \`execute\` function, so no hook or rule could guard it.`,
        help,
      )
    }
    return [id, "inputSchema" in tool ? await toHostTool(id, tool) : tool] as const
  })
  return Object.fromEntries(await Promise.all(entries))
}

async function toHostTool(id: string, tool: Tool): Promise<ToolDefinition> {
  if (tool.needsApproval) {
    const help = `Remove it, set \`"permission": { "${id}": "ask" }\` in the config, and answer in \`onPermission\`.`
    throw hostError("tool-invalid", `The tool "${id}" has \`needsApproval\`, which the host would not honour.`, help)
  }
  if (tool.type === "provider") {
    const help = "Write it as a tool with a description and a schema of your own."
    throw hostError(
      "tool-invalid",
      `The tool "${id}" is defined by a provider, and the host can send only its own tools.`,
      help,
    )
  }
  const schema = asSchema(tool.inputSchema)
  return {
    description: typeof tool.description === "string" ? tool.description : "",
    args: undefined,
    parameters: { ...(await schema.jsonSchema) },
    async execute(args, { callID: toolCallId, abort: abortSignal }) {
      const validation = (await schema.validate?.(args)) ?? { success: true, value: args }
      if (!validation.success) {
        throw hostError(
          "tool-arguments",
          `Invalid arguments for "${id}": ${describeThrown(validation.error)}`,
          "Call it again with arguments that fit its schema.",
        )
      }
      const input = validation.value
      const output = await lastOf(
        tool.execute!(input, { messages: [], ...execution.getStore(), toolCallId, abortSignal }),
      )
      return tool.toModelOutput
        ? fromModelOutput(await tool.toModelOutput({ toolCallId, input, output }))
        : asText(output)
    },
  }
}

/** A tool that is a generator yields its progress, then its result. */
async function lastOf(result: unknown): Promise<unknown> {
  if (typeof result !== "object" || result === null || !(Symbol.asyncIterator in result)) return result
  let last: unknown
  for await (const value of result as AsyncIterable<unknown>) last = value
  return last
}

function asText(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "")
}

function fromModelOutput(result: Awaited<ReturnType<NonNullable<Tool["toModelOutput"]>>>): Partial<ToolOutput> {
  if (result.type === "execution-denied") throw new Error(result.reason ?? "The tool refused.")
  if (result.type === "error-text" || result.type === "error-json") throw new Error(asText(result.value))
  if (result.type !== "content") return { output: asText(result.value) }
  const attachments = result.value.flatMap((item) => {
    // AI SDK 7 nests a file's data or URL under `data`. Version 6 has them on the item itself.
    const file = item as { mediaType?: string; data?: unknown }
    const { data, url } = (typeof file.data === "object" ? file.data : file) as {
      data?: string | Uint8Array
      url?: string | URL
    }
    const mime = file.mediaType ?? (item.type === "image-url" ? "image/*" : "application/octet-stream")
    const base64 = typeof data === "object" ? Buffer.from(data).toString("base64") : data
    return url || base64 ? [{ type: "file" as const, mime, url: String(url ?? `data:${mime};base64,${base64}`) }] : []
  })
  return { output: result.value.flatMap((item) => (item.type === "text" ? [item.text] : [])).join("\n"), attachments }
}

/** Declares a tool without a validator, because the host validates the arguments after the hooks have run. */
export function declare({ description, parameters }: ToolInfo): Tool {
  return { description, inputSchema: jsonSchema(parameters) }
}

export function toToolSet(host: Host, toolInfos: ToolInfo[], { sessionID, agent }: Scope, onCall: () => void): ToolSet {
  const entries = toolInfos.map(sendableTool).map((info) => {
    const execute = (args: unknown, options: ExecutionOptions): Promise<ToolOutput> => {
      onCall()
      const context = { sessionID, agent, callID: options.toolCallId, abort: options.abortSignal }
      return execution.run(options, () => host.callTool(info.id, args, context))
    }
    return [
      info.id,
      { ...declare(info), execute, toModelOutput: ({ output }: { output: ToolOutput }) => toModelOutput(output) },
    ]
  })
  return Object.fromEntries(entries)
}
