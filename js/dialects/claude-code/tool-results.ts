// Converts a tool's result to the shape that Claude Code's tool has, and a hook's replacement back to text.
import { isRecord } from "../../lib/plain.ts"
import type { ClaudeCall } from "./tool-calls.ts"

export interface Result {
  output: string
  metadata?: Record<string, unknown>
}

export function toResponse({ name, input }: ClaudeCall, { output, metadata = {} }: Result): unknown {
  const filePath = input.file_path
  const unchanged = { structuredPatch: [], originalFile: null, userModified: false }
  switch (name) {
    case "Bash":
      return { stdout: output.replace(/\n$/, ""), stderr: "", interrupted: false, isImage: false }
    case "Read": {
      const content = withoutLineNumbers(output)
      const numLines = content.split("\n").length
      return { type: "text", file: { filePath, content, numLines, startLine: input.offset ?? 1, totalLines: numLines } }
    }
    case "Write":
      return { type: metadata.exists ? "update" : "create", filePath, content: input.content, ...unchanged }
    case "Edit": {
      const { old_string: oldString, new_string: newString, replace_all: replaceAll } = input
      return { filePath, oldString, newString, replaceAll, ...unchanged }
    }
    case "Glob": {
      const filenames = metadata.count === 0 ? [] : output.split("\n").filter(Boolean)
      return { filenames, numFiles: filenames.length, truncated: metadata.truncated === true }
    }
    case "Grep":
      return { mode: "content", content: output, filenames: [], numFiles: 0, numLines: output.split("\n").length }
    case "Skill":
      return { success: true, commandName: input.skill }
    case "Agent":
      return { status: "completed", prompt: input.prompt, agentType: input.subagent_type, content: toBlocks(output) }
    case "WebFetch":
      return { url: input.url, result: output }
    default:
      return name.startsWith("mcp__") ? toBlocks(output) : output
  }
}

/** As in Claude Code, the replacement for a built-in tool counts only if it has that tool's shape. */
export function fromResponse({ name }: ClaudeCall, response: unknown): string | undefined {
  const fields = isRecord(response) ? response : {}
  const asText = (value: unknown) => (typeof value === "string" ? value : undefined)
  switch (name) {
    case "Bash":
      return asText(fields.stdout) === undefined ? undefined : [fields.stdout, fields.stderr].filter(Boolean).join("\n")
    case "Read":
      return isRecord(fields.file) ? asText(fields.file.content) : undefined
    case "Glob":
      return Array.isArray(fields.filenames) ? fields.filenames.join("\n") : undefined
    case "Grep":
      return asText(fields.content)
    case "WebFetch":
      return asText(fields.result)
    case "Write":
    case "Edit":
      return isRecord(response) ? `Wrote ${String(fields.filePath)}.` : undefined
    default: {
      const blocks = fields.content ?? response
      if (!Array.isArray(blocks)) return asText(blocks) ?? JSON.stringify(response)
      return blocks.map((block: unknown) => (isRecord(block) && asText(block.text)) || "").join("\n")
    }
  }
}

function toBlocks(text: string): object[] {
  return [{ type: "text", text }]
}

/** OpenCode's `read` frames a file and numbers its lines. Any other tool's text is taken as it is. */
function withoutLineNumbers(output: string): string {
  if (!/^(<path>|Read file )/.test(output)) return output
  const lines = output.split("\n").flatMap((line) => /^\d+: ?(.*)$/s.exec(line)?.[1] ?? [])
  return lines.length > 0 ? lines.join("\n") : output
}
