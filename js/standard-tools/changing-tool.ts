// What `write`, `edit` and `apply_patch` share. One plan gives both the diff that a person approves and the change.
import type { ToolCallContext, ToolDefinition } from "../../index.js"
import { FILE_TOOL, type FileTool, type MaybeFileTool } from "../tools/file-tool.ts"
import { getServices } from "../tools/services.ts"
import { followLinks, inOrder } from "./text-file.ts"

export interface PlannedChange {
  diff(): string
  /** Makes the change, and returns the tool's result. */
  apply(): Promise<object>
}

interface ChangingToolSpec<Args> extends Pick<ToolDefinition, "description" | "args"> {
  /** Absolute paths. */
  paths(args: Args, directory: string): string[]
  /** Changes nothing. Rejects if the change cannot be made. */
  plan(args: Args, context: ToolCallContext): Promise<PlannedChange>
}

export function changingTool<Args extends object>(spec: ChangingToolSpec<Args>): ToolDefinition & MaybeFileTool {
  const { paths, plan, ...definition } = spec
  const fileTool: FileTool<Args> = {
    paths: (args, directory) => paths(args, directory).map(followLinks),
    preview: async (args, context) => (await plan(args, context)).diff(),
  }
  return {
    ...definition,
    [FILE_TOOL]: fileTool,
    async execute(args: Args, context) {
      const review = getServices(context).review?.()
      for (;;) {
        const attempt = await inOrder(paths(args, context.directory), context.abort, async () => {
          const change = await plan(args, context)
          if (review && !review.covers(change.diff())) return { unapproved: change.diff() }
          return { result: await change.apply() }
        })
        if (attempt.unapproved === undefined) return attempt.result
        // This is outside `inOrder`, so that other changes of the file do not wait for the person.
        await review?.askAgain(attempt.unapproved)
      }
    },
  }
}
