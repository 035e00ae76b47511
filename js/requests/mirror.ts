// Mirrors the history that the caller keeps itself: copies its new messages into the session, so that plugins' hooks,
// clients and events work. Mirroring removes and replaces nothing. Its only change to a stored message is to add a
// call's result.
import type { ToolPart, ToolState } from "@opencode-ai/sdk/v2"
import type { Part, PartDraft, PromptInput, StoredMessage, UserMessage } from "../../index.js"
import type { Layout } from "../native/generated/data.ts"
import type { Draft } from "../formats/drafts.ts"
import { checkTextFiles } from "../formats/files.ts"
import { createId } from "../formats/id.ts"
import { completed, isOpenCall, type ModelName, replyTo, userMessage } from "../formats/messages.ts"
import type { Trigger } from "../hooks/chains.ts"
import { textCompleteInput } from "../hooks/inputs.ts"
import { deepCopy } from "../lib/plain.ts"
import { wasInterrupted } from "../sessions/archive/recovery.ts"
import type { SessionService } from "../sessions/index.ts"
import { keepEdits, keepRedaction } from "./edits.ts"
import type { CallerHistory, CallerMessage } from "./caller-history.ts"
import { editedTextsMark, type Marks, textDigest } from "./marks.ts"
import { match } from "./match.ts"
import { MirroredHistory } from "./mirrored.ts"
import { type Entry, SessionIndex } from "./session-index.ts"

export interface MirrorContext {
  sessions: SessionService
  trigger: Trigger
  layout: Layout
  sessionID: string
  agent: string | undefined
  model: ModelName
  /** Called for a result whose tool call did not go through the host. */
  onUnguarded(): void
}

export function mirror(context: MirrorContext, history: CallerHistory): Promise<MirroredHistory> {
  const { sessions, sessionID } = context
  // Ids sort by time, so two of them bound the messages that were stored while this request waited.
  const arrivedAt = createId("msg")
  return sessions.exclusively(sessionID, (conversation) => {
    const startedAt = createId("msg")
    const isConcurrent = ({ message: { info } }: Entry) => info.id > arrivedAt && info.id < startedAt
    return addNew(context, history, SessionIndex.of(conversation), isConcurrent)
  })
}

async function addNew(
  context: MirrorContext,
  history: CallerHistory,
  index: SessionIndex,
  isConcurrent: (entry: Entry) => boolean,
): Promise<MirroredHistory> {
  const { entries: matches, latestAt = Infinity } = match(history.messages, index, isConcurrent)
  const lastKnown = matches.findLastIndex((entry) => entry !== undefined && !entry.marks.isInserted)
  const entries: Entry[] = []
  let lastPrompt: Entry | undefined
  for (let at = 0; at < matches.length; at++) {
    const callerMessage = history.messages[at]!
    let entry = matches[at]
    if (!entry) {
      const marks: Marks = {
        digest: callerMessage.digest,
        follows: entries.at(-1)?.message.info.id ?? "",
        ...(callerMessage.id !== undefined && { clientID: callerMessage.id }),
        ...(at < lastKnown && { isInserted: true }),
      }
      const parts = storableParts(history.draft(callerMessage))
      const ifUncertain = at > latestAt ? undefined : { index, callerMessage }
      const stored =
        callerMessage.message.role === "user"
          ? await addPrompt(context, parts, marks, { isLast: at === matches.length - 1, ifUncertain })
          : await addReply(context, index, keepEdits(index, callerMessage, parts), marks, entryToPrompt(lastPrompt))
      index.catchUp()
      entry = index.get(stored.info.id) ?? index.put(stored)
      entry.remember(callerMessage)
    } else if (callerMessage.end > callerMessage.at + 1 || !callerMessage.isWellFormed) {
      // Older results are not compared: callers trim them, and a long history would be converted on every request.
      const isNewest = at >= lastKnown
      if (isNewest || entry.hasOpenCalls) addResults(context, entry.message, history.draft(callerMessage), isNewest)
    }
    if (callerMessage.message.role === "user") lastPrompt = entry
    // A trimmed history may begin after its prompt, which still decides the agent and the tools.
    else if (!lastPrompt && "parentID" in entry.message.info) lastPrompt = index.get(entry.message.info.parentID)
    entries.push(entry)
  }
  // A hook may have added a note.
  index.catchUp()
  return new MirroredHistory({
    ...context,
    history,
    entries,
    notes: [...index.notes],
    index,
    prompt: entryToPrompt(lastPrompt),
  })
}

function entryToPrompt(entry: Entry | undefined): UserMessage | undefined {
  const info = entry?.message.info
  return info?.role === "user" ? info : undefined
}

function storableParts({ parts }: Draft): PartDraft[] {
  return parts.flatMap(({ origin: _origin, resultOrigin: _result, isView, ...part }) =>
    part.type === "opaque" || isView ? [] : [deepCopy(part)],
  )
}

interface PromptPosition {
  /** Only the last prompt is refused for a file that cannot be read. An earlier one would stop the whole conversation. */
  isLast: boolean
  /** Set if the message may be an old one that could not be recognised. */
  ifUncertain: { index: SessionIndex; callerMessage: CallerMessage } | undefined
}

function addPrompt(
  { sessions, sessionID, agent, model }: MirrorContext,
  parts: PartDraft[],
  marks: Marks,
  { isLast, ifUncertain }: PromptPosition,
): Promise<StoredMessage> {
  return sessions.receive(sessionID, { agent, model, parts } as PromptInput, (message) => {
    if (isLast) checkTextFiles(message)
    return {
      info: { ...message.info, ...marks },
      parts: ifUncertain ? keepRedaction(ifUncertain.index, ifUncertain.callerMessage, message) : message.parts,
    }
  })
}

/**
 * If `experimental.text.complete` has changed a text in this session, a new reply may be the caller's edit of the
 * original, so it goes through the hook too. The hook runs before anything is stored, so a reply that it refuses is not
 * kept. Other sessions' replies are left alone, since a history from an earlier process has been through the hook.
 */
async function addReply(
  { sessions, trigger, sessionID, agent, model, layout }: MirrorContext,
  index: SessionIndex,
  drafts: PartDraft[],
  marks: Marks,
  prompt: UserMessage | undefined,
): Promise<StoredMessage> {
  const reply = replyTo(prompt ?? userMessage(sessionID, agent ?? "", model), layout)
  const ids = { sessionID, messageID: reply.id }
  const parts = drafts.map((draft) => ({ ...draft, ...ids, id: createId("prt") }))
  const editedTexts = new Map<string, string>()
  for (const part of parts) {
    if (!index.hasEditedTexts || part.type !== "text" || part.text === "") continue
    // A hook that adds to a text must not add to its own result.
    if (index.editedText(textDigest(part.text)) === part.text) continue
    const { text } = await trigger("experimental.text.complete", textCompleteInput(ids, part.id), { text: part.text })
    if (text !== part.text) editedTexts.set(part.text, part.id)
    part.text = text
  }
  sessions.throwIfAborted(sessionID)
  const finish = parts.some(({ type }) => type === "tool") ? "tool-calls" : "stop"
  const info = { ...completed(reply), finish, ...marks, ...editedTextsMark(editedTexts) }
  sessions.putMessage(info)
  return { info, parts: parts.map((part) => sessions.putPart(part)) }
}

/** Stores the results that the host has not seen. */
function addResults(
  { sessions, onUnguarded }: MirrorContext,
  { info }: StoredMessage,
  draft: Draft,
  isNewest: boolean,
): void {
  const calls = draft.parts.flatMap((part) => (part.type === "tool" && !part.isView ? [part] : []))
  // Read again, since a call may have ended while a hook ran.
  const parts: Part[] = sessions.message(info.sessionID, info.id)?.parts ?? []
  for (const part of parts) {
    if (part.type !== "tool") continue
    const at = calls.findIndex(({ callID }) => callID === part.callID)
    if (at < 0) continue
    const [call] = calls.splice(at, 1)
    const { state } = call!
    if (state.status === "pending") continue
    if (isOpenCall(part) || (wasInterrupted(part) && !isSameResult(part.state, state))) {
      if (part.state.status === "pending" && state.status === "completed") onUnguarded()
      sessions.putPart({ ...part, state: deepCopy(state) })
    } else if (isNewest) {
      addLaterResult(sessions, part, state)
    }
  }
}

/** Keeps a result that differs from the stored one beside it, as after a retry. */
function addLaterResult(
  sessions: SessionService,
  part: ToolPart & { laterResults?: ToolState[] },
  state: ToolState,
): void {
  const { laterResults = [] } = part
  if ([part.state, ...laterResults].some((knownState) => isSameResult(knownState, state))) return
  const updatedPart = { ...part, laterResults: [...laterResults, deepCopy(state)] }
  // An event would make plugins count the call twice.
  sessions.putPartSilently(updatedPart)
}

function isSameResult(first: ToolState, second: ToolState): boolean {
  if (first.status === "completed" && second.status === "completed") return first.output === second.output
  return first.status === "error" && second.status === "error" && first.error === second.error
}
