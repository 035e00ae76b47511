// Serves OpenCode's HTTP API to the plugins' `client` and `serverUrl`, from the host and its backend. Most plugins use
// neither, so the SDK, the routes and the listener are each loaded at first use.
import type { PluginInput } from "@opencode-ai/plugin"
import { badRequest } from "../diagnostics/refusal.ts"
import { dialectNamed } from "../dialects/index.ts"
import type { HostServices } from "../dialects/services.ts"
import { runAs } from "../sessions/work.ts"
import { createClient } from "./client.ts"
import type { Listener } from "./http/listener.ts"
import type { ServerDeps } from "./services.ts"
import { lazyObject } from "../lib/lazy-object.ts"

export class Server {
  readonly #services: ServerDeps
  /** For each open event stream, the function that ends it. */
  readonly #streams = new Set<() => void>()
  #listener: Listener | undefined
  #closed = false

  constructor(services: ServerDeps) {
    this.#services = services
  }

  client(plugin: string, view: ServerDeps["view"]): PluginInput["client"] {
    const { layout, log } = this.#services
    const answer = (request: Request) => this.answer(request, plugin, view)
    return createClient({ plugin, directory: layout.directory, log, answer, origin: () => this.#origin() })
  }

  /** Many plugins take `serverUrl` and never look at it, so nothing listens until one does. */
  url(): URL {
    return lazyObject(() => new URL(this.#origin()), { bind: true })
  }

  close(): void {
    this.#closed = true
    for (const end of this.#streams) end()
    this.#listener?.close()
  }

  answer(request: Request, plugin?: string, view = this.#services.view): Promise<Response> {
    const { handleRequest } = require("./routes/index.ts") as typeof import("./routes/index.ts")
    // The request runs outside the current turn. A plugin outlives the turn that called its hook, so aborting that turn
    // must not cancel the plugin's requests.
    return runAs(undefined, () => handleRequest({ ...this.#services, view, plugin, streams: this.#streams }, request))
  }

  services(plugin: string, view: ServerDeps["view"]): HostServices {
    const { createHostServices } = require("./host-services.ts") as typeof import("./host-services.ts")
    return createHostServices({ ...this.#services, view, plugin, streams: this.#streams })
  }

  /** Passes a request from a plugin's side of a dialect to the host's side. It may come from an isolated child. */
  async callDialect(name: string, request: string, plugin: string, view: ServerDeps["view"]): Promise<string> {
    const answer = dialectNamed(name)?.answer
    if (!answer) throw badRequest(`There is no dialect ${name} that answers calls.`)
    return runAs(undefined, () => answer(request, this.services(plugin, view)))
  }

  #origin(): string {
    // Nothing can listen on port 0, whereas another program may have taken the closed host's port.
    if (this.#closed) return "http://127.0.0.1:0"
    const { startListener } = require("./http/listener.ts") as typeof import("./http/listener.ts")
    this.#listener ??= startListener(this.#services.report, (request) => this.answer(request))
    return this.#listener.origin
  }
}
