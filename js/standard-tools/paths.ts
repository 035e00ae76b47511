// The paths that the tools use and show.
import { dirname, relative, resolve } from "node:path"
import type { ToolCallContext } from "../../index.js"
import type { FileTool } from "../tools/file-tool.ts"
import { followLinks } from "./text-file.ts"

/** Outside a repository the worktree is the disk's root, so the path starts at the opened directory. */
export function shownPath({ worktree, directory }: ToolCallContext, path: string): string {
  return relative(dirname(worktree) === worktree ? directory : worktree, path)
}

/** For a tool that only reads the file or folder which this argument names. */
export function readsArgument(name: "path" | "filePath"): FileTool<{ path?: string; filePath?: string }> {
  return { paths: (args, directory) => [followLinks(resolve(directory, args[name] ?? "."))] }
}
