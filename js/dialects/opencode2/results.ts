// Converts a tool's result between the host's form and version 2's. The host's form keeps the original in
// `dialectResult`, for later wrappers and hooks.
import type { ToolContent, ToolOutput } from "../../../index.js"
import { isRecord } from "../../lib/plain.ts"
import { contentToAttachments, contentToV2 } from "../../formats/opencode2/tool-results.ts"

export interface Result {
  content?: string | ToolContent[]
  output?: unknown
  metadata?: object
}

export type Output = Pick<ToolOutput, "output" | "metadata" | "attachments"> & {
  /** `returned` is as the tool gave it, and `result` as the next after hook gets it. */
  dialectResult?: { returned?: Result; result: Result }
}

export function fromTool(id: string, returned: unknown, declaresOutput: boolean): Output {
  if (!isRecord(returned)) throw new TypeError(`The tool "${id}" must return an object, such as { content }.`)
  if ("output" in returned !== declaresOutput)
    throw new TypeError(`The tool "${id}" must return \`output\` if it declares that schema, and only then.`)
  const result = { ...returned, content: resultToContent(returned) }
  return { ...toHostOutput(result), dialectResult: { returned, result } }
}

export function fromHook(result: Result): Output {
  return { ...toHostOutput(result), dialectResult: { result } }
}

/** Returns the stored version 2 result, unless a version 1 hook has since changed the host's form. */
export function resultIn({ output, metadata, attachments, dialectResult }: Output): Result {
  const isCurrent =
    dialectResult &&
    JSON.stringify(toHostOutput(dialectResult.result)) === JSON.stringify({ output, metadata, attachments })
  return isCurrent ? dialectResult.result : { content: contentToV2({ output, attachments }), metadata }
}

function resultToContent({ output, content }: Result): ToolContent[] {
  if (Array.isArray(content) && content.length > 0) return content
  if (typeof content === "string") return [{ type: "text", text: content }]
  const text = typeof output === "string" ? output : JSON.stringify(output)
  return [{ type: "text", text: text ?? "" }]
}

function toHostOutput(result: Result = {}): Output {
  const parts = resultToContent(result)
  const texts = parts.flatMap((part) => (part.type === "text" ? part.text : []))
  const attachments = contentToAttachments(parts)
  return { output: texts.join("\n"), metadata: result.metadata ?? {}, ...(attachments.length > 0 && { attachments }) }
}
