// Keeps the host's session in step with the current branch of pi's session. The host's database holds the messages,
// with their ids and the hooks' edits. Custom entries in pi's session list the ids that belong to each branch, so the
// messages follow a fork or a move in pi's tree.
import { existsSync } from "node:fs"
import type { Message } from "./api.ts"
import type { ExtensionState } from "./state.ts"

const STORED_ENTRY = "opencode-plugin-host.stored"
const REFUSED_ENTRY = "opencode-plugin-host.refused"
/**
 * pi writes a session's file late, so a missing file means deletion only once the session has been idle for this long.
 */
const GRACE_MS = 24 * 60 * 60 * 1000

interface StoredEntry {
  sessionID: string
  messageIDs: string[]
}

function readEntries<Data>({ context }: ExtensionState, customType: string): Data[] {
  const entries = context.sessionManager.getBranch().filter((entry) => entry.customType === customType)
  return entries.map(({ data }) => data as Data)
}

export async function connectSession(state: ExtensionState): Promise<void> {
  const { pi, host, context, sessionID } = state
  const { sessions } = host
  let recordedIDs = new Set<string>()

  function syncWithBranch(): void {
    recordedIDs = new Set(readEntries<StoredEntry>(state, STORED_ENTRY).flatMap(({ messageIDs }) => messageIDs))
    for (const { info } of sessions.messages(sessionID).slice())
      if (!recordedIDs.has(info.id)) sessions.removeMessage(sessionID, info.id)
    for (const { sessionID: origin, messageIDs } of readEntries<StoredEntry>(state, STORED_ENTRY)) {
      for (const id of messageIDs) {
        const inherited = sessions.message(sessionID, id) ? undefined : sessions.message(origin, id)
        if (!inherited) continue
        sessions.putMessage({ ...inherited.info, sessionID })
        for (const part of inherited.parts) sessions.putPart({ ...part, sessionID })
      }
    }
  }

  function recordNewMessages(): void {
    const messageIDs = sessions.messages(sessionID).flatMap(({ info }) => (recordedIDs.has(info.id) ? [] : info.id))
    if (messageIDs.length > 0) pi.appendEntry(STORED_ENTRY, { sessionID, messageIDs } satisfies StoredEntry)
    for (const id of messageIDs) recordedIDs.add(id)
  }

  const piFile = context.sessionManager.getSessionFile()
  sessions.create({ id: sessionID, title: context.sessionManager.getSessionName(), metadata: { piFile } })
  syncWithBranch()
  removeDeletedSessions(state)

  pi.on("session_tree", syncWithBranch)
  // This runs before pi saves a reply, so the entry is on every branch that has the reply.
  pi.on("message_end", ({ message }) => (message.role === "assistant" ? recordNewMessages() : undefined))
  pi.on("session_info_changed", ({ name }) => void (name && sessions.update(sessionID, { title: name })))
}

/** A session that the user has deleted in pi must not live on in the host's database. */
function removeDeletedSessions({ host, sessionID }: ExtensionState): void {
  for (const { id, metadata, time } of host.sessions.list()) {
    const isOld = id !== sessionID && Date.now() - time.updated > GRACE_MS
    if (isOld && typeof metadata?.piFile === "string" && !existsSync(metadata.piFile)) host.sessions.remove(id)
  }
}

/**
 * pi keeps a refused prompt in its history. Marking it lets later requests leave it out, so that it is neither sent nor
 * refused again.
 */
export function recordRefusal({ pi }: ExtensionState, prompts: Message[]): void {
  for (const { timestamp } of prompts) pi.appendEntry(REFUSED_ENTRY, timestamp)
}

export function withoutRefused(state: ExtensionState, messages: Message[]): Message[] {
  const refused = new Set(readEntries<number>(state, REFUSED_ENTRY))
  return messages.filter(({ role, timestamp }) => role !== "user" || !refused.has(timestamp))
}
