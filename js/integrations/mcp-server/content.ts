// Converts the host's tools, results and permission requests to MCP's types.
import type { CallToolResult, ContentBlock, ElicitRequestFormParams, Tool } from "@modelcontextprotocol/server"
import type { ToolAttachment } from "@opencode-ai/plugin"
import type { Host, PermissionRequest, ToolOutput } from "../../../index.js"
import { dataUrlToBase64 } from "../../lib/data-url.ts"
import { sendableTool } from "../../requests/sendable.ts"

/** An MCP server cannot change the system prompt, so the description of the `skill` tool lists the skills. */
export async function listTools(host: Host, agent: string | undefined): Promise<Tool[]> {
  const skills = host.skillsPrompt({ agent })
  return (await host.tools({ agent })).map(sendableTool).map(({ id, description, parameters, annotations }) => ({
    name: id,
    description: id === "skill" && skills ? `${description}\n\nThese skills are available:\n${skills}` : description,
    inputSchema: { ...parameters, type: "object" },
    ...(annotations && { annotations }),
  }))
}

export function success({ output, attachments = [] }: ToolOutput): CallToolResult {
  return { content: [{ type: "text", text: output }, ...attachments.map(attachment)] }
}

/** A result rather than a protocol error, so that the model reads the reason. */
export function failure(reason: string): CallToolResult {
  return { isError: true, content: [{ type: "text", text: reason }] }
}

function attachment({ mime: mimeType, url, filename: name = "attachment" }: ToolAttachment): ContentBlock {
  const data = dataUrlToBase64(url)
  if (data === undefined) return { type: "resource_link", uri: url, name, mimeType }
  if (mimeType.startsWith("image/")) return { type: "image", data, mimeType }
  if (mimeType.startsWith("audio/")) return { type: "audio", data, mimeType }
  return { type: "resource", resource: { uri: `attachment:${encodeURIComponent(name)}`, blob: data, mimeType } }
}

export function describeRequest({ permission, patterns }: PermissionRequest): string {
  return `${JSON.stringify(permission)} for ${quote(patterns)}`
}

/** Accepting allows the call. Ticking the checkbox allows later calls too. */
export function permissionForm(request: PermissionRequest): ElicitRequestFormParams {
  const title = `Always allow ${quote(request.always)}`
  const properties: ElicitRequestFormParams["requestedSchema"]["properties"] = {}
  if (request.always.length > 0) properties.always = { type: "boolean", title, default: false }
  return { message: `Allow ${describeRequest(request)}?`, requestedSchema: { type: "object", properties } }
}

function quote(patterns: string[]): string {
  return patterns.map((pattern) => JSON.stringify(pattern)).join(", ")
}
