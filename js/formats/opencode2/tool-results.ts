// Converts a tool's result between the two versions. Version 2 has no title, so the title is kept in the metadata.
import { isAbsolute, relative } from "node:path"
import type { ToolContent, ToolOutput } from "../../../index.js"
import { isRecord } from "../../lib/plain.ts"
import { resultToText } from "../drafts.ts"
import { asJson } from "./json.ts"
import type { ToolCall } from "./names.ts"
import type * as V2 from "./types.ts"

export function contentToV2({ output, attachments = [] }: Pick<ToolOutput, "output" | "attachments">): ToolContent[] {
  const files = attachments.map(({ url, mime, filename }) => ({
    type: "file" as const,
    uri: url,
    mime,
    ...(filename && { name: filename }),
  }))
  return [{ type: "text", text: output }, ...files]
}

export function contentToAttachments(content: ToolContent[]): NonNullable<ToolOutput["attachments"]> {
  return content.flatMap((item) =>
    item.type === "file" ? { type: "file" as const, url: item.uri, mime: item.mime, filename: item.name } : [],
  )
}

export function toolResultToV2({ title, output, metadata, attachments }: ToolOutput): V2.ToolResult {
  return {
    content: contentToV2({ output: String(output ?? ""), attachments }),
    metadata: asJson({ ...metadata, title }),
  }
}

/** `call` has version 1's names. */
export function toolResultToV1(result: Partial<V2.ToolResult>, call: ToolCall, worktree: string): ToolOutput {
  const { content = [] } = result
  const args = isRecord(call.args) ? call.args : {}
  const { title = defaultTitle(args, worktree), ...metadata } = result.metadata ?? {}
  const attachments = contentToAttachments(content)
  return {
    title: String(title),
    output: resultToText({ type: "content", value: content }),
    metadata: { truncated: false, ...builtInMetadata(call.tool, args, { content, metadata }), ...metadata },
    ...(attachments.length > 0 && { attachments }),
  }
}

function defaultTitle({ filePath, command, pattern, url, description }: Record<string, unknown>, worktree: string) {
  if (typeof filePath === "string") return isAbsolute(filePath) ? relative(worktree, filePath) : filePath
  return command ?? pattern ?? url ?? description ?? ""
}

/** Rebuilds the metadata of version 1's built-in tools, from where version 2's tools put the same facts. */
function builtInMetadata(tool: string, args: Record<string, unknown>, result: Required<V2.ToolResult>): object {
  const { content, metadata } = result
  if (tool === "bash") return { output: content[0]?.type === "text" ? content[0].text : undefined }
  if (tool === "task") return { sessionId: metadata.sessionID }
  if (tool === "write") return { filepath: args.filePath }
  const fileDiff: unknown = Array.isArray(metadata.files) ? metadata.files[0] : undefined
  return tool === "edit" && isRecord(fileDiff) ? { diff: fileDiff.patch, filediff: fileDiff } : {}
}
