// The host's end of a plugin's calls. Both directions are JSON, so a plugin behaves the same in any process.
import { HostError } from "../../../diagnostics/error.ts"
import { badRequest, checkShape, errorMessage } from "../../../diagnostics/refusal.ts"
import type { HostServices } from "../../services.ts"
import { calls } from "./calls.ts"
import type { CallName } from "./inputs.ts"

export interface HostRequest {
  call: string
  /** The plugin's id. */
  id: string
  input: object
}

export type HostReply = { value?: unknown } | { error: string; isNotFound: boolean }

export async function answer(json: string, services: HostServices): Promise<string> {
  const request: HostRequest = JSON.parse(json)
  const { call, id, input } = request
  try {
    checkShape("A call", request, { call: "string", id: "string", input: "object" })
    if (!Object.hasOwn(calls, call)) throw badRequest(`There is no call ${call}.`)
    // The input is JSON from the plugin's side, so each handler checks what it relies on.
    const handler = calls[call as CallName] as (host: HostServices, input: object, id: string) => unknown
    return JSON.stringify({ value: await handler(services, input, id) } satisfies HostReply)
  } catch (thrown) {
    const { code, message, help } =
      thrown instanceof HostError
        ? thrown.diagnostic
        : { code: "request-failed" as const, message: errorMessage(thrown), help: undefined }
    // Asking for something that has gone is routine, so it is worth no warning.
    const isNotFound = code === "not-found"
    const { plugin, report } = services
    if (!isNotFound) report({ severity: "warning", code, message: `${call} failed: ${message}`, plugin, help })
    return JSON.stringify({ error: `${call} failed: ${errorMessage(thrown)}`, isNotFound } satisfies HostReply)
  }
}
