// Converts whatever a tool returns to the text and fields that a model and the after hooks expect.
import { inspect } from "../diagnostics/error.ts"
import type { ToolOutput } from "../../index.js"
import { isRecord } from "../lib/plain.ts"
import type { Progress } from "./part.ts"

const RESULT_FIELDS = ["output", "title", "metadata", "attachments"]

export function toOutput(returned: unknown, reported: Progress): ToolOutput {
  const { title, output, metadata, attachments, dialectResult } = isResult(returned)
    ? returned
    : ({ output: returned } as Record<string, unknown>)
  return {
    title: toText(title ?? reported.title),
    output: toText(output),
    metadata: { ...(!dialectResult && reported.metadata), ...(isRecord(metadata) && metadata) },
    ...(Array.isArray(attachments) && { attachments }),
    // A dialect's own form of the result, for that dialect's after hooks.
    ...(isRecord(dialectResult) && { dialectResult }),
  }
}

/** Data that merely has an `output` field, such as `{ output: [], code: 1 }`, is kept whole. */
function isResult(value: unknown): value is Record<string, unknown> {
  if (!isRecord(value) || !("output" in value)) return false
  return typeof value.output === "string" || Object.keys(value).every((key) => RESULT_FIELDS.includes(key))
}

export function toText(value: unknown): string {
  if (value === undefined) return ""
  if (typeof value !== "object" || value === null || value instanceof Error) return String(value)
  if (value instanceof Uint8Array) return new TextDecoder().decode(value)
  try {
    return JSON.stringify(value, jsonForm) ?? ""
  } catch {
    return inspect(value, { depth: 8, maxArrayLength: null, maxStringLength: null })
  }
}

function jsonForm(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value)
  if (value instanceof Map) return Object.fromEntries(value)
  return value instanceof Set ? [...value] : value
}
