// Converts MCP's content blocks to text and attachments.
import type { ContentBlock } from "@modelcontextprotocol/client"
import type { ToolAttachment } from "@opencode-ai/plugin"

export function blockToTexts(block: ContentBlock): string[] {
  if (block.type === "resource_link") return [`${block.name}: ${block.uri}`]
  const content = block.type === "resource" ? block.resource : block
  return "text" in content ? [content.text] : []
}

export function blockToAttachments(block: ContentBlock): ToolAttachment[] {
  if (block.type === "image" || block.type === "audio") return [base64ToAttachment(block.data, block.mimeType)]
  if (block.type !== "resource" || !("blob" in block.resource)) return []
  const { blob, mimeType, uri } = block.resource
  return [{ ...base64ToAttachment(blob, mimeType), filename: uri }]
}

export function base64ToAttachment(data: string, mime = "application/octet-stream"): ToolAttachment {
  // A comma in a parameter of the type would end the URL's header.
  const [essence] = mime.split(/[;,]/)
  return { type: "file", mime, url: `data:${essence};base64,${data}` }
}

/** Replaces the characters that OpenCode replaces in the names of servers, tools and prompts. */
export function sanitizeName(name: string): string {
  return name.replace(/[^\w-]/g, "_")
}
