// Orders the file tools' calls within one model reply. A standard tool declares which paths a call uses, and calls that
// conflict run in turn.
import { sep } from "node:path"
import type { ToolCallContext } from "../../index.js"

/** A key of a tool's definition. It survives when the definition is copied to wrap the tool. */
export const FILE_TOOL: unique symbol = Symbol("file tool")

export interface FileTool<Args = object> {
  /** The real paths of the files or folders that a call uses. */
  paths(args: Args, directory: string): string[]
  /** The unified diff of what a call would change now. Only a tool that changes files has it. */
  preview?(args: Args, context: ToolCallContext): Promise<string>
}

export interface MaybeFileTool {
  [FILE_TOOL]?: FileTool
}

interface OpenCall {
  messageID: string
  paths: string[]
  isChange: boolean
  ended: Promise<unknown>
}

/**
 * A model expects each of its calls to see what its earlier ones did, however long their hooks and approvals take.
 * Calls of other replies do not wait, since one open question would then hold up every session.
 */
export class FileCallOrder {
  readonly #open = new Set<OpenCall>()

  /** `call` gets a promise for the end of the earlier calls that it conflicts with, if there are any. */
  run<Result>(
    tool: FileTool | undefined,
    args: unknown,
    { messageID, directory }: ToolCallContext,
    call: (earlier?: Promise<unknown>) => Promise<Result>,
  ): Promise<Result> {
    if (!tool) return call()
    const use = { messageID, paths: findPaths(tool, args, directory), isChange: tool.preview !== undefined }
    const earlier = [...this.#open].filter((other) => conflicts(use, other)).map(({ ended }) => ended)
    const result = call(earlier.length > 0 ? Promise.all(earlier) : undefined)
    const forget = (): boolean => this.#open.delete(open)
    const open: OpenCall = { ...use, ended: result.then(forget, forget) }
    this.#open.add(open)
    return result
  }
}

function findPaths(tool: FileTool, args: unknown, directory: string): string[] {
  try {
    return tool.paths(args as object, directory)
  } catch {
    // The arguments have not been validated yet. The call itself reports what is wrong with them.
    return []
  }
}

function conflicts(call: Omit<OpenCall, "ended">, other: OpenCall): boolean {
  if (call.messageID !== other.messageID || !(call.isChange || other.isChange)) return false
  return call.paths.some((path) => other.paths.some((each) => isWithin(path, each) || isWithin(each, path)))
}

function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder + sep)
}
