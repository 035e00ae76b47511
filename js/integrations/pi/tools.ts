// Gives pi the plugins' tools, and tells the host about pi's, so that rules and `tool.definition` cover both.
import type { ToolDefinition, ToolInfo } from "opencode-plugin-host"
import type { ToolDeclaration } from "./api.ts"
import type { ExtensionState } from "./state.ts"
import { outputToContent } from "./messages.ts"
import { openCodeName } from "./tool-names.ts"

export class Tools {
  readonly #state: ExtensionState
  /** The schemas that were registered. A name alone proves nothing, since another extension may take it later. */
  readonly #schemas = new WeakSet<object>()
  #announced: { key: string; names: string[]; remove(): void } | undefined

  constructor(state: ExtensionState) {
    this.#state = state
  }

  /** Whether the host runs this tool, with its hooks and rules. */
  isHostTool(name: string): boolean {
    return this.hostTools().has(name)
  }

  hostTools(): Set<string> {
    const hostTools = this.#state.pi.getAllTools().filter(({ parameters }) => this.#schemas.has(parameters))
    return new Set(hostTools.map(({ name }) => name))
  }

  /** As in OpenCode, a plugin's tool replaces a built-in one of the same name. */
  async register(): Promise<void> {
    const { pi, host, ui, sessionID } = this.#state
    const piTools = pi.getAllTools()
    for (const { id, description, parameters, source } of await host.tools({ forModel: true })) {
      if (source === "builtin" && this.#announced?.names.includes(id)) continue
      if (id === "skill" && source === "builtin" && host.skills().length === 0) continue
      const conflictingTool = piTools.find(({ name, sourceInfo }) => name === id && sourceInfo.source !== "builtin")
      if (conflictingTool) {
        if (!this.#schemas.has(conflictingTool.parameters))
          ui.warnOnce(`OpenCode's tool "${id}" is left out, because another extension has a tool of that name.`)
        continue
      }
      this.#schemas.add(parameters)
      pi.registerTool({
        name: id,
        label: id,
        description,
        parameters,
        async execute(callID, args, abort) {
          const result = await host.callTool(id, args, { sessionID, callID, abort })
          return { content: outputToContent(result), details: {} }
        },
      })
    }
  }

  /**
   * Tells the host about the tools that pi runs itself. Call it before a request, with the tools that pi is about to
   * offer.
   */
  announce(declared: ToolDeclaration[]): void {
    const hostTools = this.hostTools()
    const piOnlyTools = declared.filter(({ name }) => !hostTools.has(name))
    const key = JSON.stringify(piOnlyTools.map(({ name, description }) => [name, description]))
    if (key === this.#announced?.key) return
    const definitions = piOnlyTools.map(({ name, description }): [string, ToolDefinition] => [
      openCodeName(name),
      { description, args: {}, execute: () => Promise.reject(new Error(`Only pi can run "${name}".`)) },
    ])
    this.#announced?.remove()
    const remove = this.#state.host.addTools(Object.fromEntries(definitions))
    this.#announced = { key, names: definitions.map(([name]) => name), remove }
  }

  /** Returns the declared tools that the prepared request still includes, with the hooks' changes applied. */
  offered(declared: ToolDeclaration[], prepared: ToolInfo[]): ToolDeclaration[] {
    const hostTools = this.hostTools()
    return declared.flatMap((tool) => {
      const isHostTool = hostTools.has(tool.name)
      const info = prepared.find(({ id }) => id === (isHostTool ? tool.name : openCodeName(tool.name)))
      if (!info) return []
      if (isHostTool) return { ...tool, description: info.description, parameters: info.parameters }
      return info.source === "builtin" ? { ...tool, description: info.description } : tool
    })
  }
}
