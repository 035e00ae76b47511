// Removes invalid entries from a server's lists before the SDK sees them, since it rejects a whole list for one entry.
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client"
import { isRecord } from "../lib/plain.ts"
import type { Sdk } from "./sdk.ts"

export type OnInvalid = (kind: "tool" | "prompt" | "resource", name: string) => void

/** Call this once the client has connected, because connecting sets `onmessage`. */
export function filterListings(sdk: Sdk, transport: Transport, onInvalid: OnInvalid): void {
  const deliver = transport.onmessage
  transport.onmessage = (message, extra) => {
    removeInvalidEntries(sdk, message, onInvalid)
    deliver?.(message, extra)
  }
}

function removeInvalidEntries({ isSpecType }: Sdk, message: JSONRPCMessage, onInvalid: OnInvalid): void {
  if (!("result" in message)) return
  const { result } = message
  const keepValid = (kind: Parameters<OnInvalid>[0], entries: unknown[], isValid: (entry: unknown) => boolean) =>
    entries.filter((entry) => {
      if (isValid(entry)) return true
      onInvalid(kind, isRecord(entry) && typeof entry.name === "string" ? entry.name : "(unnamed)")
      return false
    })
  if (Array.isArray(result.tools)) result.tools = keepValid("tool", result.tools.map(normalizeTool), isSpecType.Tool)
  if (Array.isArray(result.prompts)) result.prompts = keepValid("prompt", result.prompts, isSpecType.Prompt)
  if (Array.isArray(result.resources)) result.resources = keepValid("resource", result.resources, isSpecType.Resource)
}

/** Only a model reads a result, so the output schema is dropped: a faulty one would make the tool unusable. */
function normalizeTool(tool: unknown): unknown {
  if (!isRecord(tool)) return tool
  const { outputSchema: _outputSchema, ...rest } = tool
  const fields = Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== null))
  const { inputSchema = {} } = fields
  return { ...fields, inputSchema: isRecord(inputSchema) ? { type: "object", ...inputSchema } : inputSchema }
}
