// Stores the reply to a request in the caller's own loop: its deltas, and then its end or its failure.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { AssistantMessage, ModelMessage, ModelReply, PreparedRequest, UserMessage } from "../../index.js"
import { partToDraft } from "../formats/drafts.ts"
import { completed, replyTo } from "../formats/messages.ts"
import { isRecord } from "../lib/plain.ts"
import type { Layout } from "../native/generated/data.ts"
import { toMessageError } from "../sessions/errors.ts"
import type { SessionService } from "../sessions/index.ts"
import { runAs } from "../sessions/work.ts"
import { checkDelta, checkReply, checkTokens } from "./check.ts"
import { callerMessageId } from "./caller-history.ts"
import { editedTextsMark, messageDigest, type Marks } from "./marks.ts"
import { ReplyWriter, type WriterDeps } from "./reply-writer.ts"
import { allTokens, finishReason } from "./usage.ts"

export interface ReplyDeps extends WriterDeps {
  layout: Layout
}

interface OpenRequest {
  prompt: UserMessage
  model: Sdk.Model
  /** The stored message that the caller's history ends in. */
  follows: string | undefined
  signal: AbortSignal
}

type Usage = Parameters<PreparedRequest["finish"]>[1]

/** The messages that requests are writing to, so that two requests never share one. */
const claimedReplies = new WeakSet<AssistantMessage>()

/**
 * Whichever of `finish` and `fail` is called first decides how the reply ends. Once `opened` has resolved, a crash marks
 * the turn as aborted.
 */
export function openReply(
  deps: ReplyDeps,
  { prompt, model, follows, signal }: OpenRequest,
): Pick<PreparedRequest, "messageID" | "delta" | "finish" | "fail"> & { opened: Promise<void> } {
  const { sessions, emit } = deps
  const { sessionID } = prompt
  // The request belongs to the work that prepared it, wherever it is ended from.
  const work = sessions.currentWork(sessionID)
  const emptyReply = findEmptyReply(sessions, sessionID)
  let info = emptyReply ?? replyTo(prompt, deps.layout)
  let writer: ReplyWriter | undefined
  let outcome: Promise<ModelMessage> | undefined
  const opened = openTurn(isAnswered(sessions, prompt) ? undefined : prompt.id)

  async function openTurn(promptID: string | undefined): Promise<void> {
    if (!work) await sessions.openLoopTurn(sessionID, promptID, info.time.created)
    else if (promptID !== undefined) work.openPrompt(promptID)
  }

  function begin(): ReplyWriter {
    if (writer) return writer
    if (claimedReplies.has(info)) info = replyTo(prompt, deps.layout)
    if (info !== emptyReply) sessions.putMessage(info)
    const current = sessions.message(sessionID, info.id)?.info
    if (current?.role === "assistant") claimedReplies.add(current)
    writer = new ReplyWriter(deps, info, signal)
    return writer
  }

  function endTurn(): void {
    if (work) work.closePrompt(prompt.id)
    else sessions.endLoopTurn(sessionID)
    sessions.setStatusUnlessRunning(sessionID, "idle")
  }

  async function store(reply: ModelReply, usage: Usage): Promise<ModelMessage> {
    checkReply(reply)
    checkTokens(usage?.tokens)
    // The cache may have dropped the session while the model answered.
    if (sessions.needsLoading(sessionID)) await sessions.refresh(sessionID)
    signal.throwIfAborted()
    const replyWriter = begin()
    const content = await replyWriter.write(reply.content)
    if (sessions.needsLoading(sessionID)) await sessions.refresh(sessionID)
    signal.throwIfAborted()
    const drafts = reply.content.map(partToDraft)
    const hasCalls = drafts.some(({ type }) => type === "tool")
    const tokens = allTokens(usage?.tokens ?? reply.tokens ?? info.tokens)
    const finish = usage?.finish ?? finishReason(reply.finish, hasCalls)
    const clientID = callerMessageId(reply)
    const marks: Marks = {
      digest: messageDigest("assistant", drafts),
      ...(follows !== undefined && { follows }),
      ...(clientID !== undefined && { clientID }),
      ...editedTextsMark(replyWriter.editedTexts),
    }
    sessions.putMessage(completed({ ...info, ...marks, ...replyWriter.finishStep(finish, tokens, model) }))
    if (hasCalls) await openTurn(prompt.id)
    else endTurn()
    return { ...reply, content }
  }

  async function storeFailure(thrown: unknown): Promise<never> {
    const isAbort = isRecord(thrown) && thrown.name === "AbortError"
    const error = toMessageError(thrown, isAbort ? AbortSignal.abort() : signal)
    if (sessions.needsLoading(sessionID)) await sessions.refresh(sessionID)
    if (sessions.get(sessionID) && !work?.isOver) {
      begin().keepStreamed()
      sessions.putMessage(completed({ ...info, error }))
      emit({ type: "session.error", properties: { sessionID, error } })
      endTurn()
      await sessions.flush(sessionID)
    }
    throw thrown
  }

  return {
    opened,
    messageID: info.id,
    delta(type, text) {
      checkDelta(type)
      if (!outcome && !signal.aborted) runAs(work, () => begin().delta(type, text))
    },
    async finish(reply, usage) {
      outcome ??= runAs(work, () => store(reply, usage).catch(storeFailure))
      const result = await outcome
      // A write that fails is no fault of the reply. It stays as it is, and is written when the database is back.
      await sessions.flush(sessionID)
      return result
    },
    async fail(error) {
      outcome ??= runAs(work, () => storeFailure(error))
      await outcome.catch(() => {})
    },
  }
}

/** A turn of `sessions.prompt` has stored an empty reply already. */
function findEmptyReply(sessions: SessionService, sessionID: string): AssistantMessage | undefined {
  const [last] = sessions.newestFirst(sessionID)
  if (last?.info.role !== "assistant") return undefined
  return !last.info.time.completed && last.parts.length === 0 ? last.info : undefined
}

/** Whether the prompt's last reply is a final one, which a recovery must not take for a turn that was cut off. */
function isAnswered(sessions: SessionService, prompt: UserMessage): boolean {
  for (const { info, parts } of sessions.newestFirst(prompt.sessionID)) {
    if (info.id === prompt.id) return false
    if (info.role === "assistant" && info.parentID === prompt.id) return !parts.some(({ type }) => type === "tool")
  }
  return false
}
