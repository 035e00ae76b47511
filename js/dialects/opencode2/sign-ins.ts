// Runs the sign-ins that a plugin starts. Each is an attempt whose status the plugin can poll. The credential goes to
// `host.auth`.
import { randomUUID } from "node:crypto"
import type { Credential } from "../../../index.js"
import { describeThrown } from "../../diagnostics/error.ts"
import { checkShape } from "../../diagnostics/refusal.ts"
import { BoundedMap } from "../../lib/bounded-map.ts"
import { externalCredential } from "./credentials.ts"
import { type Answer, requireComplete } from "./forms.ts"
import { type Authorization, authorize, collectIntegrations, readKey, type Registration } from "./integrations.ts"
import { located, type LocalCalls, type Peers, taggedError } from "./local-calls.ts"

interface StartInput {
  integrationID: string
  methodID: string
  answer?: Answer
}

interface AttemptReference {
  integrationID: string
  attemptID: string
  code?: string
}

const LIFETIME_MS = 10 * 60_000
const MAX_ATTEMPTS = 100

class Attempt {
  readonly id = `con_${randomUUID()}`
  readonly integrationID: string
  readonly time: { created: number; expires: number }
  readonly cancelled = new AbortController()
  authorization?: Authorization
  message?: string
  /** Settles once the credential is stored. */
  finishing?: Promise<void>
  #outcome?: "complete" | "failed"

  constructor(integrationID: string, expires = Date.now() + LIFETIME_MS) {
    this.integrationID = integrationID
    this.time = { created: Date.now(), expires }
  }

  get status(): string {
    return this.#outcome ?? (Date.now() > this.time.expires ? "expired" : "pending")
  }

  /** A credential that comes after the attempt was cancelled or has expired is dropped. */
  finish(pending: Promise<Credential>, store: (credential: Credential) => Promise<unknown>): void {
    this.finishing = pending.then(async (credential) => {
      if (this.cancelled.signal.aborted || this.status !== "pending") throw new Error("The sign-in has ended.")
      await store(credential)
      this.#outcome = "complete"
      this.message = undefined
    })
    this.finishing.catch((error: unknown) => {
      if (this.status !== "pending") return
      this.#outcome = "failed"
      this.message = describeThrown(error)
    })
  }
}

export function signInCalls({ plugin, all }: Peers): LocalCalls {
  const attempts = new BoundedMap<string, Attempt>(MAX_ATTEMPTS)
  const storeFor = (integrationID: string) => async (credential: Credential) => {
    plugin.signal.throwIfAborted()
    await plugin.callHost("host.storeCredential", { integrationID, credential })
  }

  async function findMethod(type: string, input: StartInput): Promise<Registration> {
    checkShape("A sign-in", input, { integrationID: "string", methodID: "string", answer: "object?" })
    const { integrationID, methodID } = input
    await plugin.callHost("host.requireConnectable", { integrationID })
    const found = collectIntegrations(all())
      .get(integrationID)
      ?.registrations.find(({ method }) => method.type === type && "id" in method && method.id === methodID)
    if (!found) throw new Error(`"${integrationID}" has no ${type} method "${methodID}".`)
    return found
  }

  function findAttempt({ integrationID, attemptID }: AttemptReference): Attempt {
    const attempt = attempts.get(attemptID)
    if (attempt && attempt.integrationID === integrationID) return attempt
    throw taggedError("Integration.AttemptNotFound", `There is no sign-in attempt ${JSON.stringify(attemptID)}.`)
  }

  async function status(input: AttemptReference): Promise<object> {
    const attempt = findAttempt(input)
    const { message, time } = attempt
    return located(plugin, { status: attempt.status, ...(message && { message }), time })
  }

  async function cancel(input: AttemptReference): Promise<void> {
    const attempt = attempts.get(input.attemptID)
    if (attempt?.integrationID !== input.integrationID || attempt?.status !== "pending") return
    attempt.cancelled.abort()
    attempts.delete(attempt.id)
  }

  return {
    async "integration.oauth.connect"(input: StartInput) {
      const authorization = await authorize(await findMethod("oauth", input), input.answer)
      const { url, instructions, mode, expiresAt, submit } = authorization
      const attempt = Object.assign(new Attempt(input.integrationID, expiresAt), { authorization })
      attempts.set(attempt.id, attempt)
      if (mode === "auto") attempt.finish(authorization.complete(), storeFor(input.integrationID))
      const { id: attemptID, time } = attempt
      return located(plugin, { attemptID, url, instructions, mode, ...(submit && { paste: true }), time })
    },

    async "integration.oauth.complete"(input: AttemptReference) {
      const attempt = findAttempt(input)
      const { authorization } = attempt
      if (attempt.status === "expired") throw new Error("The sign-in has expired.")
      if (attempt.status === "pending" && authorization) {
        const { code } = input
        if (authorization.mode === "code" && !attempt.finishing) {
          if (!code) throw taggedError("Integration.CodeRequired", "The sign-in needs the code that was shown.")
          attempt.finish(authorization.complete(code), storeFor(attempt.integrationID))
        } else if (code && authorization.submit) await authorization.submit(code)
        else throw new Error("The sign-in is being completed already.")
      }
      await attempt.finishing
    },
    "integration.oauth.status": status,
    "integration.oauth.cancel": cancel,

    async "integration.command.connect"(input: StartInput) {
      const registration = await findMethod("command", input)
      const attempt = new Attempt(input.integrationID)
      attempts.set(attempt.id, attempt)
      const signal = AbortSignal.any([plugin.signal, attempt.cancelled.signal])
      const key = readKey(registration, signal, (message) => (attempt.message = message))
      attempt.finish(key, storeFor(input.integrationID))
      return located(plugin, { attemptID: attempt.id, time: attempt.time })
    },
    "integration.command.status": status,
    "integration.command.cancel": cancel,

    async "integration.connect.external"(input: StartInput) {
      const { method } = await findMethod("external", input)
      requireComplete(method.form, input.answer)
      await storeFor(input.integrationID)(externalCredential(input.methodID, input.answer))
    },
  }
}
