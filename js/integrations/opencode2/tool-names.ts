// Translates tool names and arguments between the versions. A plugin's tool keeps its own, even if it has the name of
// a built-in tool.
import { wireName } from "../../formats/tool-names.ts"
import { type ToolCall, toVersion1, toVersion2 } from "../../formats/opencode2/names.ts"

export class ToolNames {
  /** The ids of the plugins' tools, by the name that OpenCode has for each. */
  readonly #pluginTools = new Map<string, string>()

  /** Records a plugin's tool, and returns its name in OpenCode. OpenCode reserves `execute` for its code mode. */
  addPluginTool(id: string): string {
    const name = id === "execute" ? "execute_" : wireName(id)
    this.#pluginTools.set(name, id)
    return name
  }

  isPluginTool(name: string): boolean {
    return this.#pluginTools.has(name)
  }

  /** Returns the plugin's tool that replaces a built-in one, as a plugin's `bash` replaces `shell`. */
  replacementFor(name: string): string | undefined {
    const v1Name = toVersion1.name(name)
    return this.isPluginTool(v1Name) && !this.isPluginTool(name) ? v1Name : undefined
  }

  toV1(name: string, args?: unknown): ToolCall {
    if (this.isPluginTool(name) || this.replacementFor(name)) return { tool: this.#pluginTools.get(name) ?? name, args }
    return { tool: toVersion1.name(name), args: toVersion1.args(name, args) }
  }

  toV2(tool: string, args?: unknown): ToolCall {
    for (const [name, id] of this.#pluginTools) if (id === tool) return { tool: name, args }
    return { tool: toVersion2.name(tool), args: toVersion2.args(tool, args) }
  }
}
