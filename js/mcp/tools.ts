// Converts a server's tools and their results to the host's.
import { isDeepStrictEqual } from "node:util"
import type { CallToolResult, Progress, Tool } from "@modelcontextprotocol/client"
import type { ToolDefinition, ToolOutput } from "../../index.js"
import { isRecord } from "../lib/plain.ts"
import { blockToAttachments, blockToTexts } from "./content.ts"
import type { McpServer } from "./server.ts"

/** Each progress update is stored and announced, so after this many they are thinned out. */
const PROGRESS_BURST = 50
const PROGRESS_INTERVAL_MS = 100

export function toolToDefinition(server: McpServer, tool: Tool): ToolDefinition {
  const { name, description = "", inputSchema, annotations } = tool
  return {
    description,
    annotations,
    args: undefined,
    parameters: { properties: {}, ...inputSchema },
    async execute(args, { abort, metadata }) {
      const onprogress = throttle(({ message, ...progress }) => metadata({ title: message, metadata: progress }))
      const result = await server.request(
        (client, options) =>
          client.callTool({ name, arguments: args }, { ...options, onprogress, resetTimeoutOnProgress: true }),
        abort,
      )
      return resultToOutput(result)
    },
  }
}

function throttle(report: (progress: Progress) => void): (progress: Progress) => void {
  let count = 0
  let reportedAt = 0
  return (progress) => {
    count += 1
    if (count > PROGRESS_BURST && performance.now() - reportedAt < PROGRESS_INTERVAL_MS) return
    reportedAt = performance.now()
    report(progress)
  }
}

function resultToOutput({ content = [], structuredContent, isError }: CallToolResult): Partial<ToolOutput> {
  const texts = content.flatMap(blockToTexts).filter(Boolean)
  if (addsInformation(structuredContent, texts)) texts.push(JSON.stringify(structuredContent))
  const output = texts.join("\n\n")
  if (isError) throw new Error(output || "The tool failed, and its server did not say why.")
  const attachments = content.flatMap(blockToAttachments)
  return { output, ...(attachments.length > 0 && { attachments }) }
}

/** Many servers repeat the data as text, or wrap their text as `{ result }`. The model should read it once. */
function addsInformation(data: unknown, texts: string[]): boolean {
  if (data === undefined || data === null) return false
  if (texts.length > 0 && holdsNoValue(data)) return false
  const isWrapper = isRecord(data) && Object.keys(data).join() === "result"
  const candidates = isWrapper ? [data, data.result] : [data]
  return !texts.some((text) => {
    const parsed = parseJson(text)
    return candidates.some((candidate) => candidate === text || isDeepStrictEqual(candidate, parsed))
  })
}

/** An empty list counts as a value, since it says that nothing was found. */
function holdsNoValue(data: unknown): boolean {
  return isRecord(data) && Object.values(data).every(holdsNoValue)
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}
