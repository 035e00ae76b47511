// Creates a plugin's `client`. The SDK is loaded lazily, because `fetch`'s classes cost Node 25 ms and many plugins
// only log.
import type { PluginInput } from "@opencode-ai/plugin"
import { type Connection, IN_PROCESS } from "./connection.ts"
import { logEntry } from "./log.ts"
import { lazyObject } from "../lib/lazy-object.ts"

type Client = PluginInput["client"]

export function createClient(connection: Connection): Client {
  let client: Client | undefined
  const sdkClient = (): Client =>
    (client ??= (require("./sdk.ts") as typeof import("./sdk.ts")).createSdkClient(connection))

  /**
   * Accepts both forms of an entry: OpenCode's documentation shows its fields at the top level, and the SDK takes them
   * under `body`.
   */
  async function log(options?: { body?: object; responseStyle?: string }): Promise<unknown> {
    const fields = options?.body ?? options
    const entry = logEntry(fields, connection.plugin)
    if (!entry) return sdkClient().app.log({ ...options, body: fields } as Parameters<Client["app"]["log"]>[0])
    connection.log(entry)
    if (options?.responseStyle === "data") return true
    return {
      data: true,
      get request() {
        return new Request(`${IN_PROCESS}/log`, { method: "POST" })
      },
      get response() {
        return Response.json(true)
      },
    }
  }

  return lazyObject(sdkClient, { known: { app: lazyObject(() => sdkClient().app, { known: { log } }) } })
}
