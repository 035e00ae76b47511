import type { ToolDefinition } from "../index.js"

export type StandardToolName = "bash" | "read" | "write" | "edit" | "apply_patch" | "grep" | "glob" | "todowrite"

export interface StandardToolsOptions {
  /** The program that runs the commands of `bash`. Default: `bash`, or `sh` without it, and PowerShell on Windows. */
  shell?: string
  /** How long a command may run, in milliseconds, if its call names no `timeout`. Default: 120,000. */
  timeout?: number
}

/**
 * OpenCode's tools, with the arguments, results and events that plugins expect.
 *
 * ```ts
 * const host = await createHost({ tools: standardTools() })
 * ```
 */
export function standardTools(options?: StandardToolsOptions): Record<StandardToolName, ToolDefinition>
