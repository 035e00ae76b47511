// The `edit` tool, which replaces text in one file.
import { resolve } from "node:path"
import type { ToolCallContext, ToolDefinition } from "../../index.js"
import { changingTool, type PlannedChange } from "./changing-tool.ts"
import { diffFile, exactDiff } from "../lib/diff.ts"
import { announceChanges } from "./file-events.ts"
import { toLineFeeds } from "./lines.ts"
import { shownPath } from "./paths.ts"
import { replaceText } from "./replace.ts"
import { readTextFile, replaceFile, type TextFile } from "./text-file.ts"

interface Args {
  filePath: string
  oldString: string
  newString: string
  replaceAll?: boolean
}

export function editTool(): ToolDefinition {
  return changingTool<Args>({
    description:
      "Replace text in a file. Read the file first, and copy oldString from it without the line numbers. " +
      "It must occur once, unless replaceAll is set. An empty oldString creates a new file.",
    args: {
      type: "object",
      properties: {
        filePath: { type: "string", description: "The file, absolute or from the working directory" },
        oldString: { type: "string", description: "The text to replace" },
        newString: { type: "string", description: "The text to put in its place" },
        replaceAll: { type: "boolean", description: "Replace every occurrence. Default: false" },
      },
      required: ["filePath", "oldString", "newString"],
    },
    paths: ({ filePath }, directory) => [resolve(directory, filePath)],
    plan: planEdit,
  })
}

async function planEdit(args: Args, context: ToolCallContext): Promise<PlannedChange> {
  if (args.oldString === args.newString) throw new Error("No changes to apply: oldString and newString are identical.")
  const file = resolve(context.directory, args.filePath)
  const before = await readTextFile(file)
  const text = applyEdit(file, before, args)
  if (!text.isWellFormed()) throw new Error("oldString or newString has half of a character, such as an emoji.")
  return {
    diff: () => exactDiff(before && { path: file, text: before.text }, { path: file, text }),
    async apply() {
      await replaceFile(file, (before?.mark ?? "") + text, before?.stats)
      announceChanges(context, [{ file, event: before ? "change" : "add" }])
      const diff = diffFile(file, toLineFeeds(before?.text ?? ""), toLineFeeds(text))
      return {
        title: shownPath(context, file),
        output: "Edit applied successfully.",
        metadata: { diagnostics: {}, diff: diff.patch, filediff: { file, ...diff } },
      }
    },
  }
}

function applyEdit(file: string, before: TextFile | undefined, args: Args): string {
  const { oldString, newString, replaceAll = false } = args
  if (oldString !== "") {
    if (!before) throw new Error(`File ${file} not found`)
    return replaceText(before.text, oldString, newString, replaceAll)
  }
  if (!before?.text) return newString
  throw new Error(
    "oldString cannot be empty when editing an existing file. " +
      "Provide the exact text to replace, or use write for an intentional full-file replacement.",
  )
}
