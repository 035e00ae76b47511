// Sends one request until it succeeds or cannot: again after a passing failure, or without what the provider refused.
import { setTimeout as sleep } from "node:timers/promises"
import type { TurnRequest } from "../../index.js"
import { describeThrown, hostError, type HostError } from "../diagnostics/error.ts"
import { createId } from "../formats/id.ts"
import { type ClassifiedError, classifyError } from "../formats/provider-errors.ts"
import { findOmissions, withoutOmitted } from "../formats/refused-content.ts"
import type { RequestOrigin } from "../hooks/turn-points.ts"
import { unlessAborted } from "../lib/abort.ts"
import { isRecord } from "../lib/plain.ts"
import { checkCallsConverted, checkDelta, checkReply, checkTokens } from "../requests/check.ts"
import type { RequestContent } from "../requests/prepare.ts"
import type { ReplyWriter } from "../requests/reply-writer.ts"
import { finishReason } from "../requests/usage.ts"
import type { DriverReply, Model, TurnContext, TurnServices } from "./types.ts"

const DEFAULT_RETRIES = 2
const FIRST_DELAY_MS = 2000
/** A provider that asks for a longer wait has run out of quota, and the caller should hear of that now. */
const MAX_DELAY_MS = 120_000

export interface Outgoing {
  model: Model
  content: RequestContent
  kind: TurnRequest["kind"]
  toolChoice?: TurnRequest["toolChoice"]
  /** Absent if the reply is not stored. */
  target?: { messageID: string; writer: ReplyWriter }
}

export type Answered = DriverReply & { finish: string }

export async function sendWithRetries(turn: TurnContext, outgoing: Outgoing): Promise<Answered> {
  const { model, content, kind, target } = outgoing
  const { providerID, modelID } = model
  const origin = { sessionID: turn.sessionID, agent: content.agent, model: { providerID, id: modelID }, kind }
  const modelKey = `${providerID}/${modelID}`
  const known = turn.omissions.get(modelKey) ?? new Set()
  let messages = withoutOmitted(content.messages, known)
  let lastOmitted: string[] = []
  turn.services.requireAllowedProvider(providerID)
  for (let retries = 0; ;) {
    turn.signal.throwIfAborted()
    try {
      const reply = await sendOnce(turn, { ...outgoing, content: { ...content, messages } }, origin)
      // Only a success shows that what was left out last was the cause.
      if (lastOmitted.length > 0) turn.omissions.set(modelKey, new Set([...known, ...lastOmitted]))
      return reply
    } catch (error) {
      turn.signal.throwIfAborted()
      const failure = classifyError(error)
      const suspects = findOmissions(messages, failure.kind)
      const delayMs = suspects.length > 0 ? 0 : await decideRetry(turn, origin, { error, failure, retries })
      if (delayMs === undefined) {
        target?.writer.keepStreamed()
        throw error
      }
      target?.writer.discard()
      if (kind === "step") turn.show({ type: "retry", error })
      if (suspects.length > 0) {
        lastOmitted = suspects
        messages = withoutOmitted(messages, new Set(suspects))
      } else await waitToRetry(turn, ++retries, error, delayMs)
    }
  }
}

async function sendOnce(turn: TurnContext, outgoing: Outgoing, origin: RequestOrigin): Promise<Answered> {
  const { services, sessionID, signal } = turn
  const { model, content, kind, toolChoice = "auto", target } = outgoing
  const pluginFetch = services.fetchFor(origin, content.redirect)
  let usedFetch = false
  let isOpen = true
  const request: TurnRequest = {
    ...content,
    sessionID,
    kind,
    toolChoice,
    signal,
    messageID: target?.messageID ?? createId("msg"),
    fetch: Object.assign((...args: Parameters<typeof fetch>) => {
      usedFetch = true
      return pluginFetch(...args)
    }, pluginFetch),
    delta(type, text) {
      checkDelta(type)
      if (!isOpen || signal.aborted || !text) return
      target?.writer.delta(type, text)
      if (kind === "step") turn.show({ type, text })
    },
    // The turn stores the reply. These two let `send` be code that was written for `prepareRequest`.
    finish: async (reply, usage) => ({ ...reply, ...usage }),
    fail: async () => {},
  }
  try {
    const reply = await unlessAborted(signal, Promise.resolve(model.send(request)))
    checkReply(reply)
    checkCallsConverted(reply)
    checkTokens(reply.tokens)
    if (!usedFetch) await reportUnusedPlugins(services, model, content)
    const hasCalls = reply.content.some((part) => part.type === "tool-call" && !part.providerExecuted)
    return { ...reply, finish: finishReason(reply.finish, hasCalls) }
  } finally {
    isOpen = false
  }
}

async function reportUnusedPlugins(
  { host, connection, report }: TurnServices,
  model: Model,
  { redirect }: RequestContent,
): Promise<void> {
  const way = "a model client that does not use the request's `fetch`"
  host.reportUnfired(["http.request", "http.response"], way)
  if (redirect) {
    const message = `a plugin gives ${model.providerID} another \`baseURL\`, which ${way} does not follow`
    report({ severity: "warning", code: "hook-unfired", message, help: "Give the model client that `fetch`." })
  }
  const settings = await connection(model.providerID)
  if (settings && (settings.fetch || !model.hasApiKey)) host.reportUnfired(["auth"], `${way} for ${model.providerID}`)
}

/** Gives how long to wait, or nothing if the request is not sent again. */
async function decideRetry(
  { services, driver }: TurnContext,
  origin: RequestOrigin,
  { error, failure, retries }: { error: unknown; failure: ClassifiedError; retries: number },
): Promise<number | undefined> {
  const delayMs = failure.retryAfterMs ?? Math.min(FIRST_DELAY_MS * 2 ** retries, MAX_DELAY_MS)
  const retry = failure.isRetryable && retries < (driver.maxRetries ?? DEFAULT_RETRIES) && delayMs <= MAX_DELAY_MS
  const body = isRecord(error) && typeof error.responseBody === "string" ? error.responseBody : undefined
  const described = {
    kind: failure.kind,
    message: describeThrown(error),
    status: failure.status,
    ...(body && { body }),
  }
  const input = { ...origin, attempt: retries + 2, error: described }
  const decision = await services.triggerTurnHook("request.retry", input, { retry, delayMs })
  return decision.retry ? decision.delayMs : undefined
}

async function waitToRetry(turn: TurnContext, attempt: number, error: unknown, delayMs: number): Promise<void> {
  const { sessionID, signal } = turn
  const { sessions } = turn.services
  // A request of `generate.text` belongs to no session.
  const hasSession = sessions.isRunning(sessionID)
  const status = { type: "retry", attempt, message: describeThrown(error), next: Date.now() + delayMs } as const
  if (hasSession) sessions.setStatus(sessionID, status)
  await unlessAborted(signal, sleep(delayMs, undefined, { signal }))
  if (hasSession) sessions.setStatus(sessionID, { type: "busy" })
}

/** The error for a reply that was cut off, filtered or refused. */
export function findReplyError({ finish }: Answered): HostError | undefined {
  if (finish === "length") {
    const help = "Raise `maxOutputTokens`, or ask for less at once."
    return hostError("reply-cut-off", "The model's reply was cut off at the output limit.", help)
  }
  if (finish === "content-filter") return hostError("reply-refused", "The provider filtered or refused the reply.")
  return finish === "error" ? hostError("reply-refused", "The provider ended the reply with an error.") : undefined
}

export function isTooLong(error: unknown): boolean {
  const { kind } = classifyError(error)
  return kind === "too-long" || kind === "payload-too-large"
}

export function replyText({ content }: Pick<DriverReply, "content">): string {
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")
}
