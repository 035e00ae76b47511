// The `write` tool, which creates a file or replaces its content.
import { resolve } from "node:path"
import type { ToolCallContext, ToolDefinition } from "../../index.js"
import { changingTool, type PlannedChange } from "./changing-tool.ts"
import { exactDiff } from "../lib/diff.ts"
import { announceChanges } from "./file-events.ts"
import { shownPath } from "./paths.ts"
import { BYTE_ORDER_MARK, readTextFile, replaceFile } from "./text-file.ts"

interface Args {
  content: string
  filePath: string
}

export function writeTool(): ToolDefinition {
  return changingTool<Args>({
    description: "Create a file and its folders, or replace all that a file holds. To change part of a file, edit it.",
    args: {
      type: "object",
      properties: {
        content: { type: "string", description: "The whole text of the file" },
        filePath: { type: "string", description: "The file, absolute or from the working directory" },
      },
      required: ["content", "filePath"],
    },
    paths: ({ filePath }, directory) => [resolve(directory, filePath)],
    plan: planWrite,
  })
}

async function planWrite({ content, filePath }: Args, context: ToolCallContext): Promise<PlannedChange> {
  const file = resolve(context.directory, filePath)
  const before = await readTextFile(file)
  const givenMark = content.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : ""
  const text = withEndingsOf(before?.text ?? "", content.slice(givenMark.length))
  return {
    diff: () => exactDiff(before && { path: file, text: before.text }, { path: file, text }),
    async apply() {
      await replaceFile(file, (before?.mark || givenMark) + text, before?.stats)
      announceChanges(context, [{ file, event: before ? "change" : "add" }])
      return {
        title: shownPath(context, file),
        output: "Wrote file successfully.",
        metadata: { diagnostics: {}, filepath: file, exists: before !== undefined },
      }
    },
  }
}

/** `read` hides carriage returns, so a model cannot know that a file has them on every line. */
function withEndingsOf(old: string, text: string): string {
  const isAllCrLf = old.includes("\r\n") && !/(?<!\r)\n/.test(old)
  return isAllCrLf && !text.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text
}
