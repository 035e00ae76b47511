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

/** What one call does with files. */
export interface FileUse {
  paths: string[]
  isChange: boolean
}

interface OpenCall {
  messageID: string
  use: FileUse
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
    use: FileUse | undefined,
    messageID: string,
    call: (earlier?: Promise<unknown>) => Promise<Result>,
  ): Promise<Result> {
    if (!use) return call()
    const earlier = [...this.#open].filter((other) => other.messageID === messageID && conflicts(use, other.use))
    const result = call(earlier.length > 0 ? Promise.all(earlier.map(({ ended }) => ended)) : undefined)
    const forget = (): boolean => this.#open.delete(open)
    const open: OpenCall = { messageID, use, ended: result.then(forget, forget) }
    this.#open.add(open)
    return result
  }
}

/** Returns nothing for a tool that does not declare its paths. */
export function findFileUse(tool: FileTool | undefined, args: unknown, directory: string): FileUse | undefined {
  try {
    return tool && { paths: tool.paths(args as object, directory), isChange: tool.preview !== undefined }
  } catch {
    // The arguments have not been validated yet. The call itself reports what is wrong with them.
    return undefined
  }
}

export function conflicts(use: FileUse, other: FileUse): boolean {
  if (!use.isChange && !other.isChange) return false
  return use.paths.some((path) => other.paths.some((each) => isWithin(path, each) || isWithin(each, path)))
}

function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder + sep)
}
