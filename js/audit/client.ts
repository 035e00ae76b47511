// Wraps a plugin's client, and reports the calls that would hang or be dropped in OpenCode 1.
import { clearTimeout, setTimeout } from "node:timers"
import type { PluginInput } from "@opencode-ai/plugin"
import type { Report } from "../diagnostics/error.ts"
import { spyOn } from "../lib/spy.ts"
import { differenceWarning, refusalWarning } from "./findings.ts"

type Client = PluginInput["client"]

/** These calls belong to no project. OpenCode answers all others only after every factory has returned. */
const ALWAYS_ANSWERED = /^(app\.log|auth\.|global\.)/
/** How long an answer is held back, to see whether the factory can return without it. */
const TIMEOUT_MS = 1000

export function watchedClient(client: Client, started: Promise<unknown>, report: Report): Client {
  let hasStarted = false
  const running = started.then(() => (hasStarted = true))

  async function afterStart(method: string): Promise<void> {
    let timer: NodeJS.Timeout | undefined
    await Promise.race([running, new Promise((overdue) => (timer = setTimeout(overdue, TIMEOUT_MS)))])
    clearTimeout(timer)
    if (hasStarted) return
    const message = `OpenCode 1 never starts, because the factory waits for client.${method}, and that waits for the factory`
    report(refusalWarning("factory", message, "Call it from a hook, or do not await it."))
  }

  return spyOn(client, (method, input, call) => {
    if (method === "app.log" && !(input as { body?: unknown } | undefined)?.body) {
      const help = "Write client.app.log({ body: { service, level, message } })."
      report(differenceWarning("client", "OpenCode 1 drops a log entry whose fields are not under `body`", help))
    }
    if (hasStarted || ALWAYS_ANSWERED.test(method)) return call()
    return Promise.all([call(), afterStart(method)]).then(([answer]) => answer)
  })
}
