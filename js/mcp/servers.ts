// The registry of the config's MCP servers. They start in parallel, and one that fails does not affect the others.
import type { FilePartInput, ResourceSource } from "@opencode-ai/sdk/v2"
import type { AuthHook, McpResource, McpServerStatus, PromptInput, ToolDefinition } from "../../index.js"
import { describeThrown, type Diagnostic } from "../diagnostics/error.ts"
import type { Journal } from "../diagnostics/journal.ts"
import type { HostCommands } from "../tools/host-commands.ts"
import type { DynamicTools } from "../tools/dynamic.ts"
import { sanitizeName } from "./content.ts"
import { type Credentials, signInHelp } from "./oauth.ts"
import { type PromptCommand, promptToCommand } from "./prompts.ts"
import { listResources, oneLine, readResource } from "./resources.ts"
import { McpServer } from "./server.ts"
import { toolToDefinition } from "./tools.ts"

export interface ServersDeps {
  directory: string
  env: Record<string, string>
  dynamicTools: DynamicTools
  credentials: Credentials
  journal: Journal
}

/** What one load of the config says. */
export interface Settings {
  servers: [name: string, entry: unknown][]
  defaultTimeout: unknown
  hostCommands: HostCommands
  mask(text: string): string
  locate(name: string): { file?: string; line?: number }
}

export class McpServers {
  readonly #deps: ServersDeps
  /** In the config's order. The key holds the name and the settings, so a reload keeps a server that has not changed. */
  #servers = new Map<string, McpServer>()
  readonly #failures = new Map<McpServer, Diagnostic>()
  readonly #lastResources = new WeakMap<McpServer, McpResource[]>()
  #settings: Settings
  #stopping: Promise<unknown> = Promise.resolve()
  #removeTools: (() => void) | undefined

  constructor(deps: ServersDeps, settings: Settings) {
    this.#deps = deps
    this.#settings = settings
  }

  /** Resolves once each server has listed its tools or has failed. */
  async configure(settings: Settings): Promise<void> {
    this.#settings = settings
    const previous = this.#servers
    this.#servers = new Map(
      settings.servers.map(([name, entry]) => {
        const key = JSON.stringify([name, entry, settings.defaultTimeout])
        return [key, previous.get(key) ?? this.#create(name, entry)]
      }),
    )
    const removed = [...previous].flatMap(([key, server]) => (this.#servers.has(key) ? [] : server))
    if (removed.length > 0) this.#publishTools()
    for (const server of removed) this.#retractFailure(server)
    // A server's successor may need its port or its lock file.
    await this.#stop(removed)
    await Promise.all(this.#all().map((server) => server.start()))
  }

  async close(): Promise<void> {
    const servers = this.#all()
    this.#servers = new Map()
    await this.#stop(servers)
  }

  status(): McpServerStatus[] {
    return this.#all().map(({ name, status, error }) => ({ name, status, ...(error && { error }) }))
  }

  authHooks(): AuthHook[] {
    return this.#all().flatMap(({ authHook }) => authHook ?? [])
  }

  commands(): PromptCommand[] {
    const commands = new Map<string, PromptCommand>()
    for (const server of this.#all()) {
      for (const prompt of server.lists.prompts) {
        const command = promptToCommand(server, prompt)
        if (!commands.has(command.info.command)) commands.set(command.info.command, command)
      }
    }
    return [...commands.values()]
  }

  async resources(): Promise<McpResource[]> {
    const available = this.#all().filter(({ mayAnswer }) => mayAnswer)
    const lists = available.map(async (server) => {
      try {
        this.#lastResources.set(server, await listResources(server))
      } catch (error) {
        const reason = describeThrown(error)
        this.#log(server.name, "warn", `Its resources could not be listed, so the previous list stays: ${reason}`)
      }
      return this.#lastResources.get(server) ?? []
    })
    return (await Promise.all(lists)).flat()
  }

  /** As in OpenCode, a resource that cannot be read becomes a note to the model, and the prompt goes on. */
  async readResource(part: FilePartInput, source: ResourceSource, signal?: AbortSignal): Promise<PromptInput["parts"]> {
    try {
      const server = this.#all().find(({ name }) => name === source.clientName)
      if (!server) throw new Error(`No MCP server is named ${JSON.stringify(source.clientName)}.`)
      return await readResource(server, part, source, signal)
    } catch (error) {
      const note = oneLine(`Failed to read MCP resource ${part.filename ?? source.uri}: ${describeThrown(error)}`)
      this.#log(source.clientName, "warn", note)
      return [{ type: "text", synthetic: true, text: this.#settings.mask(note), metadata: { source } }]
    }
  }

  #all(): McpServer[] {
    return [...this.#servers.values()]
  }

  /** Also waits for the servers that an earlier reload is still stopping. */
  async #stop(servers: McpServer[]): Promise<void> {
    this.#stopping = Promise.all([this.#stopping, ...servers.map((server) => server.close())]).then(() => {})
    await this.#stopping
  }

  #create(name: string, entry: unknown): McpServer {
    const { directory, env, credentials } = this.#deps
    const server: McpServer = new McpServer(name, entry, this.#settings.defaultTimeout, {
      directory,
      env,
      credentials,
      admit: (command, workdir) => this.#settings.hostCommands.admit({ command, workdir }),
      mask: (text) => this.#settings.mask(text),
      log: (level, message) => this.#log(name, level, message),
      onListsChanged: () => this.#publishTools(),
      onStatusChanged: () => this.#reportStatus(server),
      onInvalid: (kind, item) => {
        if (kind === "tool") this.#reportTool(name, item, "its definition is not valid")
        else this.#log(name, "warn", `The ${kind} ${JSON.stringify(item)} is left out: its definition is not valid.`)
      },
    })
    return server
  }

  /** Of two tools with one id, the second is left out. Under another id it would escape the rules written for it. */
  #publishTools(): void {
    const tools = new Map<string, ToolDefinition>()
    for (const server of this.#all()) {
      const names = new Set(server.lists.tools.map(({ name }) => name))
      for (const tool of server.lists.tools) {
        const id = sanitizeName(`${server.name}_${tool.name}`)
        // A tool whose name needs no change has the first claim to its id.
        const sanitized = sanitizeName(tool.name)
        const isOutranked = sanitized !== tool.name && names.has(sanitized)
        if (tools.has(id) || isOutranked) this.#reportTool(server.name, tool.name, `another tool has the id "${id}"`)
        else tools.set(id, toolToDefinition(server, tool))
      }
    }
    const removePrevious = this.#removeTools
    this.#removeTools = this.#deps.dynamicTools.add({ source: "mcp", tools: Object.fromEntries(tools) })
    removePrevious?.()
  }

  #reportTool(server: string, tool: string, reason: string): void {
    const message = `the tool ${JSON.stringify(tool)} of the MCP server "${server}" is left out: ${reason}`
    this.#deps.journal.report({ severity: "warning", code: "tool-invalid", message, ...this.#settings.locate(server) })
  }

  #reportStatus(server: McpServer): void {
    const { name, status, error } = server
    this.#retractFailure(server)
    if (error === undefined) return
    const failure: Diagnostic = {
      severity: "error",
      code: "mcp-failed",
      message: `the MCP server "${name}" is unavailable: ${error}`,
      ...this.#settings.locate(name),
      help: status === "needs_auth" ? signInHelp(name) : 'Fix it and reload, or set its "enabled" to false.',
    }
    this.#failures.set(server, failure)
    this.#deps.journal.report(failure)
  }

  #retractFailure(server: McpServer): void {
    const failure = this.#failures.get(server)
    this.#failures.delete(server)
    if (failure) this.#deps.journal.forget(failure)
  }

  #log(server: string, level: "info" | "warn", message: string): void {
    this.#deps.journal.log({ service: `mcp.${server}`, level, message: this.#settings.mask(message) })
  }
}
