// Keeps the host's session equal to the current branch of pi's. The host's database has the messages, with their ids
// and the hooks' edits. Entries in pi's session say which belong to a branch, so they follow a fork or a move in the tree.
import { existsSync } from "node:fs"
import type { Message } from "./api.ts"
import type { Link } from "./link.ts"

const STORED = "opencode-plugin-host.stored"
const REFUSED = "opencode-plugin-host.refused"
/** pi writes a session's file late, so a missing file says nothing about a session that is in use. */
const GRACE_MS = 24 * 60 * 60 * 1000

interface Stored {
  sessionID: string
  messageIDs: string[]
}

function entriesOf<Data>({ context }: Link, customType: string): Data[] {
  const entries = context.sessionManager.getBranch().filter((entry) => entry.customType === customType)
  return entries.map(({ data }) => data as Data)
}

export async function connectSession(link: Link): Promise<void> {
  const { pi, host, context, sessionID } = link
  const { sessions } = host
  let recorded = new Set<string>()

  function followBranch(): void {
    recorded = new Set(entriesOf<Stored>(link, STORED).flatMap(({ messageIDs }) => messageIDs))
    for (const { info } of sessions.messages(sessionID).slice())
      if (!recorded.has(info.id)) sessions.removeMessage(sessionID, info.id)
    for (const { sessionID: origin, messageIDs } of entriesOf<Stored>(link, STORED)) {
      for (const id of messageIDs) {
        const inherited = sessions.message(sessionID, id) ? undefined : sessions.message(origin, id)
        if (!inherited) continue
        sessions.putMessage({ ...inherited.info, sessionID })
        for (const part of inherited.parts) sessions.putPart({ ...part, sessionID })
      }
    }
  }

  function record(): void {
    const messageIDs = sessions.messages(sessionID).flatMap(({ info }) => (recorded.has(info.id) ? [] : info.id))
    if (messageIDs.length > 0) pi.appendEntry(STORED, { sessionID, messageIDs } satisfies Stored)
    for (const id of messageIDs) recorded.add(id)
  }

  const piFile = context.sessionManager.getSessionFile()
  sessions.create({ id: sessionID, title: context.sessionManager.getSessionName(), metadata: { piFile } })
  followBranch()
  removeDeletedSessions(link)

  pi.on("session_tree", followBranch)
  // This runs before pi saves a reply, so the entry is on every branch that has the reply.
  pi.on("message_end", ({ message }) => (message.role === "assistant" ? record() : undefined))
  pi.on("session_info_changed", ({ name }) => void (name && sessions.update(sessionID, { title: name })))
}

/** A session that the user has deleted in pi must not live on in the host's database. */
function removeDeletedSessions({ host, sessionID }: Link): void {
  for (const { id, metadata, time } of host.sessions.list()) {
    const isOld = id !== sessionID && Date.now() - time.updated > GRACE_MS
    if (isOld && typeof metadata?.piFile === "string" && !existsSync(metadata.piFile)) host.sessions.remove(id)
  }
}

/** pi keeps a prompt that a hook has refused. It must neither be sent later nor be refused for ever. */
export function recordRefusal({ pi }: Link, prompts: Message[]): void {
  for (const { timestamp } of prompts) pi.appendEntry(REFUSED, timestamp)
}

export function withoutRefused(link: Link, messages: Message[]): Message[] {
  const refused = new Set(entriesOf<number>(link, REFUSED))
  return messages.filter(({ role, timestamp }) => role !== "user" || !refused.has(timestamp))
}
