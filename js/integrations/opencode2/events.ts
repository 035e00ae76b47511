// Turns OpenCode 2's events into version 1's. Most handlers update the host's copy of a session, and that update raises
// the version 1 event. The events of one session are handled in order.
import { resolve } from "node:path"
import type { ToolPart } from "@opencode-ai/sdk/v2"
import type { AssistantMessage, Todo } from "../../../index.js"
import { completed } from "../../formats/messages.ts"
import { errorToV1 } from "../../formats/opencode2/errors.ts"
import { derivePartID, promptToV1, stepFinishPart } from "../../formats/opencode2/messages.ts"
import { EDITING_TOOLS } from "../../formats/file-tools.ts"
import { tokensToV1 } from "../../formats/opencode2/sessions.ts"
import { textCompleteInput } from "../../hooks/inputs.ts"
import { currentGeneration } from "../../host/open.ts"
import type * as V2 from "./api.ts"
import type { Bridge } from "./bridge.ts"
import { editedTextLimit, TEXT_HOOK } from "./limits.ts"
import { isNotice } from "./notices.ts"

type SessionEventType = keyof V2.SessionEvents
type TextKind = "text" | "reasoning"
type Handlers = { [Type in SessionEventType]: (bridge: Bridge, data: V2.Events[Type]) => unknown }

/** The events whose data is the same in both versions, with version 1's name for each. */
const V1_EVENT_NAMES = {
  "filesystem.changed": "file.watcher.updated",
  "vcs.branch.updated": "vcs.branch.updated",
  "installation.updated": "installation.updated",
  "installation.update-available": "installation.update-available",
}

const ABORTED: V2.Failure = { type: "aborted", message: "The turn was aborted." }

const SESSION_HANDLERS: Handlers = {
  // `handleSessionEvent` loads the session, and that announces it.
  "session.created": () => {},
  "session.forked": () => {},
  "session.renamed": refreshSession,
  "session.agent.selected": refreshSession,
  "session.model.selected": refreshSession,
  "session.revert.committed"({ host: { sessions } }, { sessionID, to }) {
    const ids = sessions.messages(sessionID).map(({ info }) => info.id)
    const firstReverted = ids.indexOf(to)
    if (firstReverted < 0) return
    for (const id of ids.slice(firstReverted)) sessions.removeMessage(sessionID, id)
  },

  "session.inbox.enqueued"(bridge, { sessionID, inboxID: id, item }) {
    const { mirror } = bridge
    const message = { ...item.payload, id, type: item.type, time: { created: Date.now() } }
    const prompts = isNotice(message) ? [] : promptToV1(message, mirror.lastPrompt(sessionID), mirror.context)
    for (const prompt of prompts) mirror.addMessage(prompt)
    return refreshSession(bridge, { sessionID })
  },
  "session.inbox.delivered": ({ mirror }, { inboxID }) => mirror.undelivered.delete(inboxID),
  "session.inbox.cancelled"({ host, mirror }, { sessionID, inboxID }) {
    mirror.undelivered.delete(inboxID)
    host.sessions.removeMessage(sessionID, inboxID)
  },

  "session.execution.started": ({ host }, { sessionID }) => host.sessions.setStatus(sessionID, { type: "busy" }),
  "session.execution.succeeded": (bridge, { sessionID }) => endTurn(bridge, sessionID),
  "session.execution.failed": (bridge, { sessionID, error }) => endTurn(bridge, sessionID, error),
  "session.execution.interrupted": (bridge, { sessionID, reason }) =>
    endTurn(bridge, sessionID, reason === "user" ? ABORTED : undefined),
  // Version 2 counts the first try as an attempt, and version 1 counts only the retries.
  "session.retry.scheduled": ({ host }, { sessionID, attempt, at, error }) =>
    host.sessions.setStatus(sessionID, { type: "retry", attempt: attempt - 1, next: at, message: error.message }),

  "session.step.started"({ host: { sessions }, mirror }, data) {
    if (sessions.status(data.sessionID).type !== "busy") sessions.setStatus(data.sessionID, { type: "busy" })
    mirror.ensureReply(data.sessionID, data.assistantMessageID, data)
  },
  "session.step.ended": endStep,
  "session.step.failed": endStep,

  "session.text.started": (bridge, data) => storeText(bridge, "text", data),
  "session.text.delta": (bridge, data) => emitDelta(bridge, "text", data),
  "session.text.ended": completeText,
  "session.reasoning.started": (bridge, data) => storeText(bridge, "reasoning", data),
  "session.reasoning.delta": (bridge, data) => emitDelta(bridge, "reasoning", data),
  "session.reasoning.ended": (bridge, data) => storeText(bridge, "reasoning", data, data.text),

  "session.tool.input.started": (bridge, data) => updateToolPart(bridge, "streaming", data),
  "session.tool.called": (bridge, data) => updateToolPart(bridge, "running", data),
  "session.tool.failed": (bridge, data) => updateToolPart(bridge, "error", data),
  "session.tool.success": (bridge, data) => emitToolEffects(bridge, updateToolPart(bridge, "completed", data)),

  async "session.compaction.ended"({ host, mirror, sessions }, { sessionID }) {
    for (const message of (await sessions.messages(sessionID)) ?? []) mirror.addMessage(message)
    host.emit({ type: "session.compacted", properties: { sessionID } })
  },
}

export function connectEvents(bridge: Bridge): void {
  const { feed, host, mirror } = bridge
  feed.on(keysOf(SESSION_HANDLERS), (event) =>
    mirror.enqueue(event.data.sessionID, () => handleSessionEvent(bridge, event)),
  )
  feed.on(["session.deleted"], ({ data: { sessionID } }) =>
    mirror.enqueue(sessionID, () =>
      Promise.all([host.sessions.remove(sessionID), mirror.editedTexts.remove(sessionID)]),
    ),
  )
  feed.on(keysOf(V1_EVENT_NAMES), ({ type, data }) => host.emit({ type: V1_EVENT_NAMES[type], properties: data }))
}

function keysOf<Table extends object>(table: Table): (keyof Table)[] {
  return Object.keys(table) as (keyof Table)[]
}

async function handleSessionEvent<Type extends SessionEventType>(bridge: Bridge, event: V2.Event<Type>): Promise<void> {
  const { host, mirror, sessions, opencode } = bridge
  const { type, data, location } = event
  const { sessionID } = data
  // The feed has checked the directory of an event that has a location.
  const isInThisDirectory =
    location ||
    host.sessions.get(sessionID) ||
    (await sessions.get(sessionID))?.directory === opencode.location.directory
  if (!isInThisDirectory) return
  await mirror.ensureLoaded(sessionID, type === "session.created" || type === "session.forked")
  // Writing to a session that has been removed would bring it back.
  if (host.sessions.get(sessionID)) await SESSION_HANDLERS[type](bridge, data)
}

async function refreshSession({ host, sessions }: Bridge, { sessionID }: { sessionID: string }): Promise<void> {
  const info = await sessions.get(sessionID)
  if (info) host.sessions.update(sessionID, info)
}

function endTurn({ host }: Bridge, sessionID: string, error?: V2.Failure): void {
  if (error) host.emit({ type: "session.error", properties: { sessionID, error: errorToV1(error) } })
  host.sessions.setStatus(sessionID, { type: "idle" })
}

function endStep({ host, mirror }: Bridge, step: V2.StepEndEvent): void {
  const { sessionID, assistantMessageID: messageID, finish, error } = step
  const reply = mirror.ensureReply(sessionID, messageID)
  const info: AssistantMessage = completed({
    ...reply,
    cost: step.cost ?? reply.cost,
    tokens: tokensToV1(step.tokens ?? reply.tokens),
    ...(error ? { error: errorToV1(error) } : { finish }),
  })
  if (!error) host.sessions.putPart({ ...stepFinishPart(info), sessionID, messageID })
  host.sessions.putMessage(info)
}

function textPartIDs(kind: TextKind, { sessionID, assistantMessageID: messageID, ordinal }: V2.TextEvent) {
  return { sessionID, messageID, partID: derivePartID(messageID, kind + ordinal) }
}

/** Without `finalText`, stores an empty part that has not ended. */
function storeText({ host, mirror }: Bridge, kind: TextKind, event: V2.TextEvent, finalText?: string): void {
  const { sessionID, messageID, partID } = textPartIDs(kind, event)
  const start = mirror.ensureReply(sessionID, messageID).time.created
  const time = finalText === undefined ? { start } : { start, end: Date.now() }
  host.sessions.putPart({ sessionID, messageID, id: partID, type: kind, text: finalText ?? "", time })
}

function emitDelta({ host }: Bridge, kind: TextKind, event: V2.TextEvent & { delta: string }): void {
  const properties = { ...textPartIDs(kind, event), field: "text", delta: event.delta }
  host.emit({ type: "message.part.delta", properties })
}

async function completeText(bridge: Bridge, event: V2.Events["session.text.ended"]): Promise<void> {
  const { host, mirror, notices } = bridge
  const ids = textPartIDs("text", event)
  const input = textCompleteInput(ids, ids.partID)
  const output = { text: event.text }
  const { text } = await currentGeneration(host).trigger(TEXT_HOOK, input, output, async (owner, callHook) => {
    const before = output.text
    await callHook()
    if (output.text !== before) notices.report(editedTextLimit(owner.plugin))
  })
  if (text !== event.text) await mirror.editedTexts.set(ids.sessionID, ids.partID, text).catch(notices.reportError)
  storeText(bridge, "text", event, text)
}

function updateToolPart(
  { mirror }: Bridge,
  status: V2.ToolUse["state"]["status"],
  event: V2.ToolEvent,
): ToolPart | undefined {
  return mirror.updateToolPart({ ...event, messageID: event.assistantMessageID }, { ...event, status }, event.name)
}

/** Raises the events that version 1's own tools raise when they succeed. */
function emitToolEffects({ host }: Bridge, part: ToolPart | undefined): void {
  if (part?.state.status !== "completed") return
  const { tool, sessionID, state } = part
  if (tool === "todowrite") host.sessions.setTodos(sessionID, state.input.todos as Todo[])
  if (!EDITING_TOOLS.includes(tool)) return
  // A patch lists its files in its result. The other tools edit the file that their arguments name.
  const patched = state.metadata.files as { file: string }[] | undefined
  const files = typeof state.input.filePath === "string" ? [state.input.filePath] : patched?.map(({ file }) => file)
  for (const file of files ?? [])
    host.emit({ type: "file.edited", properties: { file: resolve(host.directory, file) } })
}
