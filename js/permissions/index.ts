// Asks plugins and people what the rules leave open. The core decides what to ask, and what each reply settles.
import type { Decision, HostOptions, PermissionAnswer, PermissionRequest, Reply } from "../../index.js"
import { describeThrown, type Diagnostic, hostError, HostError, type Report } from "../diagnostics/error.ts"
import { badRequest } from "../diagnostics/refusal.ts"
import type { Emit } from "../formats/events.ts"
import { copyRequest } from "../formats/permission-request.ts"
import { CallPaused, questionKey } from "../formats/waiting-calls.ts"
import { onAbort, unlessAborted } from "../lib/abort.ts"
import { isRecord } from "../lib/plain.ts"
import { addon } from "../native/addon.ts"
import type { Report as ReportResult, RunningSearch } from "../native/generated/binding.ts"
import type { Call, Prompt, Question, Screening, SearchRequest, SearchResult } from "../native/generated/data.ts"
import type { Policy } from "../native/policy.ts"
import type { StoredApprovals } from "../storage/approvals.ts"
import { Callers } from "./ancestors.ts"
import { isLimitedToSession, SessionApprovals } from "./session-approvals.ts"
import { TurnCalls } from "./turn-calls.ts"

/** What a person is shown beside the request that plugins see. */
export type CallDetails = Pick<PermissionRequest, "toolName" | "args" | "diff">

interface OpenQuestion {
  request: PermissionRequest
  details: CallDetails
  question: Question
  /** Tells `onPermission` that its answer is no longer needed. */
  ended: AbortController
  allow(): void
  refuse(reason: unknown): void
}

const REPLIES: unknown[] = ["once", "always", "reject"] satisfies Reply[]

/** One for each host, so that approvals outlive reloads. */
export class Permissions {
  readonly callers: Callers = new Callers()
  readonly turnCalls: TurnCalls = new TurnCalls()
  /** Whether a call must run `reloadApprovals` first, because an approval that it needs may have been revoked. */
  hasStoredApprovals = false
  readonly #emit: Emit
  readonly #onPermission: HostOptions["onPermission"]
  readonly #report: Report
  readonly #stored: StoredApprovals | undefined
  readonly #approvals = new (addon().Approvals)()
  readonly #sessionApprovals = new SessionApprovals()
  readonly #open = new Map<string, OpenQuestion>()
  #isClosed = false

  constructor(emit: Emit, report: Report, onPermission: HostOptions["onPermission"], stored?: StoredApprovals) {
    this.#emit = emit
    this.#report = report
    this.#onPermission = onPermission
    this.#stored = stored
  }

  /** Reads the approvals from the database again. */
  async reloadApprovals(): Promise<void> {
    if (!this.#stored) return
    const grants = await this.#stored.all()
    this.#approvals.replace(grants)
    this.hasStoredApprovals = grants.length > 0
  }

  decide(policy: Policy, permission: string, pattern: string, agent?: string): Decision {
    return this.#approvals.decide(policy, permission, pattern, agent)
  }

  screen(policy: Policy, call: Call): Screening {
    return this.#approvals.screen(policy, call)
  }

  /** As if nothing had been approved. */
  screenUnapproved(policy: Policy, call: Call): Screening {
    return new (addon().Approvals)().screen(policy, call)
  }

  /** Searches the files that the rules, with the approvals so far, let the request's agent read. */
  startSearch(policy: Policy, request: SearchRequest, report: ReportResult<SearchResult>): RunningSearch {
    return addon().startSearch(policy, this.#approvals, request, report)
  }

  /** Whether an "always" has answered a question since it was screened. */
  covers(sessionID: string, question: Question): boolean {
    return this.#approvals.covers(question) || this.#sessionApprovals.covers(sessionID, question)
  }

  pending(): PermissionRequest[] {
    return [...this.#open.values()].map(({ request }) => copyRequest(request))
  }

  /** Resolves once a person allows the request. */
  async ask(request: PermissionRequest, details: CallDetails, prompt: Prompt, signal: AbortSignal): Promise<void> {
    const { question } = prompt
    const { id, sessionID } = request
    const call = this.turnCalls.get(request.tool)
    const key = questionKey({ ...request, ...details })
    const earlier = call?.approvals.find((approval) => approval.key === key)
    if (earlier) {
      this.#approvals.open(id, sessionID, question)
      this.#settle(id, earlier.reply, question)
      return
    }
    if (this.#stored) {
      // A person may have answered on another replica.
      await unlessAborted(signal, this.reloadApprovals())
      if (this.covers(sessionID, question)) return
    }
    signal.throwIfAborted()
    if (this.#isClosed) {
      call?.pause([{ ...request, ...details }])
      throw hostClosedError()
    }
    const ended = new AbortController()
    const answered = new Promise<void>((allow, refuse) => {
      this.#open.set(id, { request, details, question, ended, allow, refuse })
    })
    const stopListening = onAbort(signal, () => this.#withdraw(id, signal.reason))
    this.#approvals.open(id, sessionID, question)
    this.#emit({ type: "permission.asked", properties: copyRequest(request) })
    this.#askPerson(id, prompt.unanswered).catch((error: unknown) => {
      // In a turn, only the model would read this error, and it cannot mend `onPermission`.
      if (error instanceof HostError && error.code === "permission-reply")
        this.#report({ ...error.diagnostic, message: `onPermission: ${error.diagnostic.message}` })
      this.#withdraw(id, error)
    })
    await answered.finally(stopListening)
    call?.approvals.push({ key, reply: "once" })
  }

  /**
   * Takes a plugin's reply. Returns false if no such request is waiting. `message` tells the model why it was rejected.
   */
  reply(requestID: string, reply: Reply, message?: string): boolean {
    const question = this.#open.get(requestID)?.question
    if (reply !== "reject" && question?.enforced)
      throw badRequest(`The request ${requestID} comes from an enforced rule, so only the agent can allow it.`)
    return this.#settle(requestID, readAnswer(reply).reply, question, message)
  }

  /** Nobody has rejected the open questions, so none is announced as answered. */
  close(): void {
    this.#isClosed = true
    for (const id of this.#open.keys()) this.#defer(id, hostClosedError())
  }

  #settle(requestID: string, reply: Reply, question: Question | undefined, message?: string): boolean {
    const settled = this.#approvals.reply(requestID, reply)
    if (question && reply === "always" && this.#stored) {
      this.#stored.add(question)
      this.hasStoredApprovals = true
    }
    for (const id of settled) {
      const open = this.#remove(id)
      if (!open) continue
      this.#announce(open.request, reply)
      if (reply === "reject") open.refuse(rejectionError(open.request, id === requestID ? message : undefined))
      else open.allow()
    }
    return settled.length > 0
  }

  async #askPerson(id: string, unanswered: Diagnostic): Promise<void> {
    const open = this.#open.get(id)
    // A listener may have replied already.
    if (!open) return
    if (!this.#onPermission) throw new HostError(unanswered)
    const request = { ...open.request, ...open.details }
    const answer = await this.#onPermission(request, { signal: open.ended.signal })
    if (!this.#open.has(id)) return
    if (answer === "defer") {
      if (!this.turnCalls.get(open.request.tool)) throw cannotDefer(open.request)
      this.#defer(id, new CallPaused())
      return
    }
    if (answer === "always" && isLimitedToSession(request)) {
      this.#approveInSession(open)
      return
    }
    const { reply, message } = readAnswer(answer)
    this.#settle(id, reply, open.question, message)
  }

  /** To the host's own approvals, the request and those that it covers are allowed once. */
  #approveInSession({ request: { id, sessionID }, question }: OpenQuestion): void {
    this.#sessionApprovals.add(sessionID, id, question)
    this.#settle(id, "once", question)
    for (const [otherID, other] of this.#open) {
      const isCovered = other.request.sessionID === sessionID && this.covers(sessionID, other.question)
      if (isCovered) this.#settle(otherID, "once", other.question)
    }
  }

  /** Pauses the call if it belongs to a turn. Any other call ends with `reason`. */
  #defer(id: string, reason: Error): void {
    this.#approvals.withdraw(id)
    const open = this.#remove(id)
    if (!open) return
    this.turnCalls.get(open.request.tool)?.pause([{ ...open.request, ...open.details }])
    open.refuse(reason)
  }

  #withdraw(id: string, reason: unknown): void {
    this.#approvals.withdraw(id)
    const open = this.#remove(id)
    if (!open) return
    this.#announce(open.request, "reject")
    open.refuse(reason)
  }

  #remove(id: string): OpenQuestion | undefined {
    const open = this.#open.get(id)
    this.#open.delete(id)
    open?.ended.abort()
    return open
  }

  #announce({ id: requestID, sessionID }: PermissionRequest, reply: Reply): void {
    this.#emit({ type: "permission.replied", properties: { sessionID, requestID, reply } })
  }
}

/** Refuses anything that is not an answer. */
export function readAnswer(answer: PermissionAnswer): { reply: Reply; message?: string } {
  const given: unknown = answer
  const isValid = isRecord(given) ? given.reply === "reject" : REPLIES.includes(given)
  if (isValid) return typeof answer === "string" ? { reply: answer } : answer
  throw hostError(
    "permission-reply",
    `${describeThrown(answer)} is not a reply to a permission request`,
    'Reply with "once", "always", "reject" or { reply: "reject", message }.',
  )
}

export function rejectionError({ permission }: PermissionRequest, feedback?: string): HostError {
  const message = `the user rejected permission "${permission}" for this call${feedback ? `, and said: ${feedback}` : ""}`
  return hostError("permission-rejected", message)
}

function cannotDefer({ permission }: PermissionRequest): HostError {
  return hostError(
    "permission-unanswered",
    `permission "${permission}" was deferred, and only a tool call of runTurn or createAgent can wait`,
    "Answer this request in onPermission.",
  )
}

function hostClosedError(): HostError {
  return hostError("permission-rejected", "the host closed before permission was given")
}
