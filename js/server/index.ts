// The other end of the plugins' `client` and `serverUrl`: OpenCode's HTTP API, answered by the host and its back end.
// Most plugins use neither, so the SDK, the routes and the listener are each evaluated at first use.
import type { PluginInput } from "@opencode-ai/plugin"
import type { AuthHook } from "../../index.js"
import type { Core } from "../core.ts"
import { PluginAuth } from "./auth.ts"
import { Backends } from "./backends.ts"
import { createClient } from "./client.ts"
import type { Listener } from "./http/listener.ts"
import type { Permissions, Services } from "./routes/route.ts"
import { SessionService } from "./sessions/index.ts"
import { standIn } from "./stand-in.ts"

export class Server {
  readonly sessions: SessionService
  readonly auth: PluginAuth
  readonly #services: Services
  #listener: Listener | undefined
  #closed = false

  constructor(core: Core, parts: { authHooks(): AuthHook[]; permissions: Permissions }) {
    const backends = new Backends(core.options.backend)
    this.sessions = new SessionService(core, backends)
    this.auth = new PluginAuth(core, backends, () => parts.authHooks())
    this.#services = {
      core,
      backends,
      sessions: this.sessions,
      auth: this.auth,
      permissions: parts.permissions,
      streams: new Set(),
    }
  }

  client(plugin: string): PluginInput["client"] {
    return createClient({
      core: this.#services.core,
      plugin,
      answer: (request) => this.#answer(request, plugin),
      origin: () => this.#origin(),
    })
  }

  /** Many plugins take `serverUrl` and never look at it, so nothing listens until one does. */
  url(): URL {
    return standIn(() => new URL(this.#origin()), { bind: true })
  }

  async close(): Promise<void> {
    this.#closed = true
    await this.sessions.close()
    for (const end of this.#services.streams) end()
    this.#listener?.close()
  }

  #answer(request: Request, plugin?: string): Promise<Response> {
    const { answer } = require("./routes/index.ts") as typeof import("./routes/index.ts")
    return answer(this.#services, request, plugin)
  }

  #origin(): string {
    // Port 0 is nobody's, whereas the port that a closed host had may be a stranger's by now.
    if (this.#closed) return "http://127.0.0.1:0"
    const { startListener } = require("./http/listener.ts") as typeof import("./http/listener.ts")
    this.#listener ??= startListener(this.#services.core, (request) => this.#answer(request))
    return this.#listener.origin
  }
}
