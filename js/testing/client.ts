// Records what plugins ask of their client. The real client still answers.
import type { PluginInput } from "@opencode-ai/plugin"
import type { LogEntry } from "../../index.js"
import type { ClientCall, TestHost } from "../../testing.js"

type Client = PluginInput["client"]
type Toast = TestHost["toasts"][number]

export class ClientRecord {
  readonly calls: ClientCall[] = []
  readonly logs: LogEntry[] = []
  readonly toasts: Toast[] = []

  watch(client: Client): Client {
    return this.#watch(client, "")
  }

  #watch<Group extends object>(group: Group, prefix: string): Group {
    return new Proxy(group, {
      get: (_, key) => {
        const member: unknown = Reflect.get(group, key)
        if (typeof key === "symbol" || key.startsWith("_") || key in Object.prototype) return member
        if (typeof member === "object" && member) return this.#watch(member, `${prefix}${key}.`)
        if (typeof member !== "function") return member
        return (...args: unknown[]): unknown => {
          this.#record(prefix + key, args[0])
          return member.apply(group, args)
        }
      },
    })
  }

  /** At the call rather than at its answer, since plugins seldom wait for a log or a toast. */
  #record(method: string, input: unknown): void {
    this.calls.push({ method, input })
    const body = ((input as { body?: unknown } | undefined)?.body ?? input ?? {}) as Record<string, unknown>
    if (method === "app.log") this.logs.push({ ...body } as unknown as LogEntry)
    if (method === "tui.showToast") this.toasts.push({ ...body } as Toast)
    if (method === "tui.publish" && body.type === "tui.toast.show") this.toasts.push(body.properties as Toast)
  }
}
