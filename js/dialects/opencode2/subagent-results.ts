// OpenCode 2 names a subagent's session in its result, and plugins that track subagents read it there. The wrapper is
// only for the after hook: the model gets the text as the `task` tool returned it.
import { isRecord } from "../../lib/plain.ts"
import { fromHook, type Output, type Result } from "./results.ts"

const WRAPPER = /^<subagent sessionID="[^"]*" state="completed">\n(.*)\n<\/subagent>/s

export function findChildSession(tool: string, { metadata, attachments }: Output): string | undefined {
  const childSessionID: unknown = tool === "task" && !attachments?.length && isRecord(metadata) && metadata.sessionId
  return typeof childSessionID === "string" ? childSessionID : undefined
}

export function wrapSubagentResult(sessionID: string, { output, metadata }: Output): Result {
  return {
    output: { sessionID, status: "completed", output },
    content: [{ type: "text", text: `<subagent sessionID="${sessionID}" state="completed">\n${output}\n</subagent>` }],
    metadata: { ...metadata, sessionID, status: "completed" },
  }
}

export function unwrapSubagentResult(result: Result): Output {
  const { output, metadata, attachments } = fromHook(result)
  return { output: output.replace(WRAPPER, "$1"), metadata, attachments }
}
