// Holds the tools that are added and removed while a host runs: those of `addTools`, and those of MCP servers.
import type { ToolInfo } from "../../index.js"

export interface ToolSource {
  source: ToolInfo["source"]
  tools: Record<string, unknown>
  file?: string
  plugin?: string
  /** No later source replaces these. */
  isFinal?: boolean
}

export class DynamicTools {
  /** Replaced at each change, never edited. */
  sources: readonly ToolSource[] = []
  readonly #onChange: () => void

  constructor(onChange: () => void) {
    this.#onChange = onChange
  }

  /** Returns the function that removes them again. */
  add(source: ToolSource): () => void {
    this.#replace([...this.sources, source])
    return () => {
      if (this.sources.includes(source)) this.#replace(this.sources.filter((other) => other !== source))
    }
  }

  /** Makes the registry collect and transform the tools again. */
  invalidate(): void {
    this.sources = [...this.sources]
  }

  #replace(sources: ToolSource[]): void {
    this.sources = sources
    this.#onChange()
  }
}
