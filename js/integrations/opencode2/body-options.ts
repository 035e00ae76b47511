// For an OpenAI-compatible provider, version 1 copies unknown options into the request's body. Plugins use that to turn
// on model-specific features. OpenCode 2 drops such options, so the bridge adds them to the outgoing HTTP request.
import { BoundedMap } from "../../lib/bounded-map.ts"
import type { Context } from "./api.ts"

const KNOWN_OPTIONS = ["reasoningEffort", "textVerbosity", "strictJsonSchema"]
const MAX_ENTRIES = 100

type Requester = { sessionID: string; agent: string }

export class BodyOptions {
  /** The extra options of the latest request, by session and agent. They are kept after use, for retries. */
  readonly #latest = new BoundedMap<string, [string, unknown][]>(MAX_ENTRIES)

  record({ sessionID, agent }: Requester, npm: string, options: object = {}): void {
    const key = `${sessionID} ${agent}`
    const extra = Object.entries(options).filter(([name]) => !KNOWN_OPTIONS.includes(name))
    this.#latest.delete(key)
    if (npm === "@ai-sdk/openai-compatible" && extra.length > 0) this.#latest.set(key, extra)
  }

  async connect({ session }: Context): Promise<void> {
    await session.hook("http.request", async (event) => {
      const extra = this.#latest.get(`${event.sessionID} ${event.agent}`)
      if (!extra) return
      const { url, method } = event.request
      const body = JSON.stringify({ ...((await event.request.json()) as object), ...Object.fromEntries(extra) })
      const headers = [...event.request.headers].filter(([name]) => name !== "content-length")
      event.request = new Request(url, { method, headers, body })
    })
  }
}
