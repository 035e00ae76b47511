// Lists a server's resources, and reads one into the parts of a prompt.
import type { FilePartInput, ResourceSource } from "@opencode-ai/sdk/v2"
import type { McpResource, PromptInput } from "../../index.js"
import { base64ToAttachment } from "./content.ts"
import type { McpServer } from "./server.ts"

export async function listResources(server: McpServer): Promise<McpResource[]> {
  const { resources } = await server.request((client, options) => client.listResources(undefined, options))
  return resources.map(({ name, uri, description, mimeType }) => ({
    client: server.name,
    name,
    uri,
    description,
    mimeType,
  }))
}

/** Text becomes text parts, as in OpenCode, so that plugins which read or redact a prompt see it. */
export async function readResource(
  server: McpServer,
  { filename }: FilePartInput,
  source: ResourceSource,
  signal: AbortSignal | undefined,
): Promise<PromptInput["parts"]> {
  const { uri } = source
  const { contents } = await server.request((client, options) => client.readResource({ uri }, options), signal)
  const heading = `Reading MCP resource: ${oneLine(filename ?? uri)} (${oneLine(uri)})`
  return [
    { type: "text", synthetic: true, text: heading, metadata: { source } },
    ...contents.flatMap((content): PromptInput["parts"] => {
      if ("text" in content) return content.text ? [{ type: "text", synthetic: true, text: content.text }] : []
      return [{ ...base64ToAttachment(content.blob, content.mimeType), filename, source }]
    }),
  ]
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, " ")
}
