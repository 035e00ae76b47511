// Keeps a server's lists of tools and prompts current. Listings never overlap, and a burst of notifications causes only
// one more listing.
import { setTimeout as delay } from "node:timers/promises"
import { isDeepStrictEqual } from "node:util"
import type { Client, Prompt, Tool } from "@modelcontextprotocol/client"
import { describeThrown } from "../diagnostics/error.ts"
import type { Connection } from "./connection.ts"

const REFRESH_DELAY_MS = 100
/** A server's tools do not wait longer than this for its prompts. */
const MAX_PROMPTS_TIMEOUT_MS = 5000

export interface Lists {
  tools: Tool[]
  prompts: Prompt[]
}

export interface CatalogDeps {
  connection: Connection
  timeoutMs: number
  /** The lists in use, which stay when a listing fails. */
  current(): Lists
  onChange(lists: Lists): void
  warn(message: string): void
}

export class Catalog {
  readonly #deps: CatalogDeps
  #isStale = false
  /** True from the start, so that a notification during the handshake starts no listing beside the first. */
  #isListing = true

  constructor(deps: CatalogDeps) {
    this.#deps = deps
  }

  /** Rejects if the tools cannot be listed. */
  async load(): Promise<void> {
    await this.#list()
    // Some servers register their tools just after the handshake.
    if (this.#isStale) await this.#tryList()
    void this.#refresh()
  }

  invalidate(): void {
    this.#isStale = true
    if (!this.#isListing) void this.#refresh()
  }

  async #refresh(): Promise<void> {
    this.#isListing = true
    while (this.#isStale && this.#deps.connection.isOpen) {
      await delay(REFRESH_DELAY_MS, undefined, { ref: false })
      await this.#tryList()
    }
    this.#isListing = false
  }

  #tryList(): Promise<void> {
    return this.#list().catch((error: unknown) => this.#warnOf("tools", error))
  }

  async #list(): Promise<void> {
    const { connection, current, onChange } = this.#deps
    this.#isStale = false
    const [tools, prompts] = await connection.request((client) =>
      Promise.all([this.#listTools(client), this.#listPrompts(client)]),
    )
    if (connection.isOpen && !isDeepStrictEqual(current(), { tools, prompts })) onChange({ tools, prompts })
  }

  async #listTools(client: Client): Promise<Tool[]> {
    const { tools } = await client.listTools(undefined, { timeout: this.#deps.timeoutMs, cacheMode: "refresh" })
    return tools
  }

  async #listPrompts(client: Client): Promise<Prompt[]> {
    const timeout = Math.min(MAX_PROMPTS_TIMEOUT_MS, this.#deps.timeoutMs / 2)
    try {
      const { prompts } = await client.listPrompts(undefined, { timeout, cacheMode: "refresh" })
      return prompts
    } catch (error) {
      this.#warnOf("prompts", error)
      return this.#deps.current().prompts
    }
  }

  #warnOf(list: keyof Lists, error: unknown): void {
    const { connection, warn } = this.#deps
    if (connection.isOpen) warn(`Its ${list} could not be listed, so the previous list stays: ${describeThrown(error)}`)
  }
}
