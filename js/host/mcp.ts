// The host's side of the MCP client. It imports js/mcp only if the `mcp` option is on and the config has a server.
import type { FilePartInput } from "@opencode-ai/sdk/v2"
import type { AuthHook, McpClient, PromptInput } from "../../index.js"
import type { Journal } from "../diagnostics/journal.ts"
import { checkShape } from "../diagnostics/refusal.ts"
import type { PromptCommand } from "../mcp/prompts.ts"
import type { McpServers, ServersDeps, Settings } from "../mcp/servers.ts"
import { isRecord } from "../lib/plain.ts"
import type { Generation } from "./generation.ts"

export class ConfiguredServers {
  /** `host.mcp`. */
  readonly api: McpClient = {
    status: () => this.#servers?.status() ?? [],
    prompts: () => this.commands().map(({ info }) => info),
    resources: async () => this.#servers?.resources() ?? [],
    attachment: resourceToPart,
  }
  readonly #isEnabled: boolean | undefined
  readonly #deps: ServersDeps
  #servers: McpServers | undefined
  #isClosed = false

  constructor(isEnabled: boolean | undefined, journal: Journal, deps: Omit<ServersDeps, "journal">) {
    this.#isEnabled = isEnabled
    this.#deps = { ...deps, journal }
  }

  /** Starts and stops servers until they match the generation's config. */
  async follow(generation: Generation): Promise<void> {
    if (this.#isEnabled === false) return
    const settings = generationToSettings(generation)
    if (!this.#isEnabled) return this.#warnNotStarted(settings)
    if (settings.servers.length === 0 && !this.#servers) return
    const { McpServers } = await import("../mcp/servers.ts")
    if (this.#isClosed) return
    this.#servers ??= new McpServers(this.#deps, settings)
    await this.#servers.configure(settings)
  }

  authHooks(): AuthHook[] {
    return this.#servers?.authHooks() ?? []
  }

  commands(): PromptCommand[] {
    return this.#servers?.commands() ?? []
  }

  /** Replaces each part that names a resource with its contents. A part that holds its own data stays as it is. */
  async readResources(parts: PromptInput["parts"], signal?: AbortSignal): Promise<PromptInput["parts"]> {
    // With `mcp: false`, the embedding program runs the servers and reads their resources itself.
    if (this.#isEnabled === false) return parts
    const expanded = parts.map(async (part): Promise<PromptInput["parts"]> => {
      if (part.type !== "file" || part.source?.type !== "resource" || part.url?.startsWith("data:")) return [part]
      if (this.#servers) return this.#servers.readResource(part, part.source, signal)
      const text = `Failed to read MCP resource ${JSON.stringify(part.source.uri)}: no MCP server is running.`
      return [{ type: "text", synthetic: true, text, metadata: { source: part.source } }]
    })
    return (await Promise.all(expanded)).flat()
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await this.#servers?.close()
  }

  #warnNotStarted({ servers }: Settings): void {
    const { journal } = this.#deps
    journal.forgetCode("mcp-off")
    if (servers.length === 0) return
    const names = servers.map(([name]) => name).join(", ")
    journal.report({
      severity: "warning",
      code: "mcp-off",
      message: `the config's MCP servers are not started, so their tools are absent: ${names}`,
      help: "Give createHost `mcp: true` to run them, or `mcp: false` to turn this warning off.",
    })
  }
}

function generationToSettings({ config, plan, policy, executor }: Generation): Settings {
  const { experimental } = config
  return {
    servers: Object.entries(config.mcp ?? {}).filter(
      ([name, server]) => server && server.enabled !== false && !policy.forbids("mcp.use", name),
    ),
    defaultTimeout: isRecord(experimental) ? Reflect.get(experimental, "mcp_timeout") : undefined,
    hostCommands: executor.hostCommands,
    mask: (text) => plan.native.mask(text),
    locate(name) {
      const [setting] = policy.explain(`mcp.${name}`)
      return setting ? { file: setting.file, ...(setting.line && { line: setting.line }) } : {}
    },
  }
}

function resourceToPart(resource: Parameters<McpClient["attachment"]>[0]): FilePartInput {
  checkShape("A resource", resource, { client: "string", uri: "string", name: "string?", mimeType: "string?" })
  const { client, uri, name = uri, mimeType = "text/plain" } = resource
  const source = { type: "resource" as const, clientName: client, uri, text: { value: "", start: 0, end: 0 } }
  return { type: "file", mime: mimeType, filename: name, url: uri, source }
}
