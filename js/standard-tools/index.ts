// The entry of `opencode-plugin-host/tools`. Nothing else in the package imports this folder.
import type * as Api from "../../types/tools.js"
import { hostError } from "../diagnostics/error.ts"
import { applyPatchTool } from "./apply-patch.ts"
import { bashTool } from "./bash.ts"
import { editTool } from "./edit.ts"
import { readTool } from "./read.ts"
import { globTool, grepTool } from "./search.ts"
import { todoWriteTool } from "./todowrite.ts"
import { writeTool } from "./write.ts"

export const standardTools: typeof Api.standardTools = (options = {}) => {
  const { shell, timeout } = options
  if (shell !== undefined && (typeof shell !== "string" || shell === ""))
    throw hostError("option-invalid", "`shell` is not a program", 'Pass a name or a path, such as "/bin/zsh".')
  if (timeout !== undefined && !(typeof timeout === "number" && timeout > 0))
    throw hostError("option-invalid", `\`timeout\` is ${String(timeout)}`, "Pass a number of milliseconds above 0.")
  return {
    bash: bashTool(options),
    read: readTool(),
    write: writeTool(),
    edit: editTool(),
    apply_patch: applyPatchTool(),
    grep: grepTool(),
    glob: globTool(),
    todowrite: todoWriteTool(),
  }
}
