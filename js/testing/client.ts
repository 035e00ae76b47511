// Records what plugins ask of their client. The real client still answers.
import type { PluginInput } from "@opencode-ai/plugin"
import type { LogEntry } from "../../index.js"
import type { ClientCall, TestHost } from "../../types/testing.js"
import { spyOn } from "../lib/spy.ts"

type Client = PluginInput["client"]
type Toast = TestHost["toasts"][number]

export class ClientRecord {
  readonly calls: ClientCall[] = []
  readonly logs: LogEntry[] = []
  readonly toasts: Toast[] = []

  watch(client: Client): Client {
    return spyOn(client, (method, input, call) => {
      this.#record(method, input)
      return call()
    })
  }

  /** Records a call when it is made, since plugins seldom wait for a log or a toast. */
  #record(method: string, input: unknown): void {
    this.calls.push({ method, input })
    const body = ((input as { body?: unknown } | undefined)?.body ?? input ?? {}) as Record<string, unknown>
    if (method === "app.log") this.logs.push({ ...body } as typeof body & LogEntry)
    if (method === "tui.showToast") this.toasts.push({ ...body } as Toast)
    if (method === "tui.publish" && body.type === "tui.toast.show") this.toasts.push(body.properties as Toast)
  }
}
