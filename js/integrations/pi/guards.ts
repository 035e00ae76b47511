// Applies the tool hooks and the permission rules to the tools that pi runs: its own, and those of other extensions.
import { resolve } from "node:path"
import type { AuthorizedCall, ToolOutput } from "opencode-plugin-host"
import type { Args, Content } from "./api.ts"
import { FILE_TOOLS, resolveToolPath, toOpenCodeMatches } from "./files.ts"
import { errorToMessage } from "./interface.ts"
import type { ExtensionState } from "./state.ts"
import { outputToContent, contentToText } from "./messages.ts"
import { openCodeName, toOpenCodeArgs, toPiArgs } from "./tool-names.ts"
import type { Tools } from "./tools.ts"

export function connectGuards({ pi, host, sessionID }: ExtensionState, tools: Tools): void {
  /** The authorized calls, by pi's tool call id. An `edit` becomes one call for each replacement. */
  const running = new Map<string, AuthorizedCall[]>()

  async function failAll(id: string, error: unknown): Promise<void> {
    const calls = running.get(id) ?? []
    running.delete(id)
    for (const call of calls) await call.fail(error)
  }

  pi.on("tool_call", async ({ toolCallId, toolName, input }, { cwd, signal }) => {
    if (tools.isHostTool(toolName)) return undefined
    const calls: AuthorizedCall[] = []
    running.set(toolCallId, calls)
    try {
      const path =
        FILE_TOOLS.includes(toolName) && typeof input.path === "string" && resolveToolPath(toolName, input.path, cwd)
      const args = toOpenCodeArgs(toolName, { ...input, ...(path && { path }) })
      for (const [index, callArgs] of splitEdits(toolName, args).entries()) {
        const callID = index === 0 ? toolCallId : `${toolCallId}-${index}`
        calls.push(await host.authorize(openCodeName(toolName), callArgs, { sessionID, callID, abort: signal }))
      }
      const approved = approvedInput(toolName, calls)
      for (const key of Object.keys(input)) delete input[key]
      Object.assign(input, approved)
      return undefined
    } catch (error) {
      await failAll(toolCallId, error)
      return { block: true, reason: errorToMessage(error) }
    }
  })

  pi.on("tool_result", async ({ toolCallId, toolName, input, content, isError }, { cwd }) => {
    const calls = running.get(toolCallId)
    if (!calls) return undefined
    // In OpenCode, a shell command that fails still has a result, so its after hooks run.
    if (isError && openCodeName(toolName) !== "bash") return failAll(toolCallId, new Error(contentToText(content)))
    try {
      const original = contentToOutput(content)
      let result = original
      if (toolName === "grep")
        result = { ...original, output: toOpenCodeMatches(original.output, resolve(cwd, String(input.path ?? "."))) }
      for (const call of calls.toReversed()) result = await call.finish(result, { truncate: false })
      running.delete(toolCallId)
      const finalContent = outputToContent(result)
      const originalContent = outputToContent(contentToOutput(content))
      const isUnchanged = JSON.stringify(finalContent) === JSON.stringify(originalContent)
      return isUnchanged ? undefined : { content: finalContent }
    } catch (error) {
      // pi would ignore a throw, and send the result that the hook refused.
      return { content: [{ type: "text", text: errorToMessage(error) }], details: {}, isError: true }
    }
  })

  pi.on("tool_execution_end", ({ toolCallId }) => failAll(toolCallId, new Error("The call did not run.")))
}

function splitEdits(tool: string, args: Args): Args[] {
  const { filePath, edits } = args
  if (tool !== "edit" || !Array.isArray(edits) || edits.length === 0) return [args]
  return edits.map((edit: Args) => ({ ...edit, filePath }))
}

function approvedInput(tool: string, calls: AuthorizedCall[]): Args {
  const inputs = calls.map(({ args }) => toPiArgs(tool, args as Args))
  const [first = {}] = inputs
  if (openCodeName(tool) === "bash") return withWorkdir(tool, first)
  if (inputs.length === 1) return first
  if (inputs.some(({ path }) => path !== first.path))
    throw new Error("A plugin sent these edits to different files. Make each edit in a call of its own.")
  return { path: first.path, edits: inputs.flatMap(({ edits }) => edits) }
}

/** pi's shell tools have no argument for the directory. */
function withWorkdir(tool: string, { workdir, ...input }: Args): Args {
  if (typeof workdir !== "string") return input
  if (tool !== "bash") throw new Error(`The tool "${tool}" cannot run in another directory.`)
  return { ...input, command: `cd -- '${workdir.replaceAll("'", "'\\''")}' || exit\n${input.command}` }
}

function contentToOutput(content: Content[]): ToolOutput {
  const attachments = content
    .filter((item) => item.type === "image")
    .map(({ mimeType, data }) => ({ type: "file" as const, mime: mimeType, url: `data:${mimeType};base64,${data}` }))
  return { title: "", output: contentToText(content), metadata: {}, ...(attachments.length > 0 && { attachments }) }
}
