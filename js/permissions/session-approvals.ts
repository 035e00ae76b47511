// Keeps the "always" approvals that hold for one session alone. They are never stored.
import type { PermissionRequest } from "../../index.js"
import { BoundedMap } from "../lib/bounded-map.ts"
import { addon } from "../native/addon.ts"
import type { Approvals } from "../native/generated/binding.ts"
import type { Question } from "../native/generated/data.ts"

/** A session that is dropped asks again. */
const MAX_SESSIONS = 1000

const limitedRequests = new WeakSet<PermissionRequest>()

/**
 * Makes an "always" to this request hold for its session alone. It is for a person who speaks only for that session,
 * such as one client of an MCP server. `request` is the object that `onPermission` was given.
 */
export function limitToSession(request: PermissionRequest): void {
  limitedRequests.add(request)
}

export function isLimitedToSession(request: PermissionRequest): boolean {
  return limitedRequests.has(request)
}

export class SessionApprovals {
  readonly #bySession = new BoundedMap<string, Approvals>(MAX_SESSIONS)

  add(sessionID: string, requestID: string, question: Question): void {
    const approvals = this.#bySession.get(sessionID) ?? new (addon().Approvals)()
    this.#bySession.set(sessionID, approvals)
    approvals.open(requestID, sessionID, question)
    approvals.reply(requestID, "always")
  }

  covers(sessionID: string, question: Question): boolean {
    return this.#bySession.get(sessionID)?.covers(question) ?? false
  }
}
