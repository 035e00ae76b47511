// A coding agent for any OpenAI-compatible endpoint, with the project's OpenCode plugins around it.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible"
import type { HostOptions } from "opencode-plugin-host"
import { type Agent, createAgent } from "opencode-plugin-host/ai-sdk"
import { standardTools } from "opencode-plugin-host/tools"

export interface Endpoint {
  baseURL: string
  model: string
  apiKey?: string
}

export function openAgent({ model, ...endpoint }: Endpoint, options?: HostOptions): Promise<Agent> {
  return createAgent({
    ...options,
    model: createOpenAICompatible({ name: "endpoint", includeUsage: true, ...endpoint })(model),
    system: "You are a coding agent. Work in the user's project with your tools, and answer briefly.",
    tools: standardTools(),
  })
}
