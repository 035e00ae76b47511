// Asks plugins and people what the rules leave open. The core decides what to ask, and what each reply settles.
import type { Decision, Diagnostic, PermissionRequest, Reply } from "../../index.js"
import type { Core } from "../core.ts"
import { describeThrown, HostError } from "../diagnostics.ts"
import { addon } from "../native.ts"
import type { NativePolicy, Policy } from "../policy.ts"

/** The core's own record, which goes back to it unchanged. */
export type Question = Pick<PermissionRequest, "permission" | "patterns" | "always">

export interface Prompt {
  question: Question
  metadata: object
  /** The index of the declared need that this comes from. */
  declared?: number
  unanswered: Diagnostic
}

export interface Screening {
  refusal?: Diagnostic
  prompts: Prompt[]
}

interface Approvals {
  decide(policy: NativePolicy, permission: string, pattern: string, agent?: string): Decision
  decideCall(policy: NativePolicy, tool: string, subject: string, agent?: string): Decision
  screen(policy: NativePolicy, call: object): Screening
  covers(question: Question): boolean
  open(id: string, session: string, question: Question): void
  withdraw(id: string): void
  reply(id: string, reply: Reply): string[]
}

interface Waiting {
  request: PermissionRequest
  allow(): void
  refuse(reason: unknown): void
}

const REPLIES: unknown[] = ["once", "always", "reject"] satisfies Reply[]

/** One for each host, so that approvals outlive reloads. */
export class Permissions {
  readonly #core: Core
  readonly #approvals = new (addon<{ Approvals: new () => Approvals }>().Approvals)()
  readonly #waiting = new Map<string, Waiting>()
  #closed = false

  constructor(core: Core) {
    this.#core = core
  }

  decide(policy: Policy, permission: string, pattern: string, agent?: string): Decision {
    return this.#approvals.decide(policy.native, permission, pattern, agent)
  }

  decideCall(policy: Policy, tool: string, subject: string, agent?: string): Decision {
    return this.#approvals.decideCall(policy.native, tool, subject, agent)
  }

  screen(policy: Policy, call: object): Screening {
    return this.#approvals.screen(policy.native, call)
  }

  /** Whether an "always" has answered a question since it was screened. */
  covers(question: Question): boolean {
    return this.#approvals.covers(question)
  }

  pending(): PermissionRequest[] {
    return [...this.#waiting.values()].map(({ request }) => request)
  }

  /** Resolves once a person allows the request. */
  async ask(request: PermissionRequest, { question, unanswered }: Prompt, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted()
    if (this.#closed) throw closed()
    const { id } = request
    const answered = new Promise<void>((allow, refuse) => this.#waiting.set(id, { request, allow, refuse }))
    const abort = () => this.#withdraw(id, signal.reason)
    signal.addEventListener("abort", abort)
    this.#approvals.open(id, request.sessionID, question)
    this.#core.host.emit({ type: "permission.asked", properties: request })
    this.#askPerson(request, unanswered).catch((error: unknown) => this.#withdraw(id, error))
    await answered.finally(() => signal.removeEventListener("abort", abort))
  }

  /** False if no such request is waiting. `message` tells the model why it was rejected. */
  reply(requestID: string, reply: Reply, message?: string): boolean {
    if (!REPLIES.includes(reply)) {
      throw new HostError({
        severity: "error",
        code: "permission-reply",
        message: `${describeThrown(reply)} is not a reply to a permission request`,
        help: 'Reply with "once", "always" or "reject".',
      })
    }
    const settled = this.#approvals.reply(requestID, reply)
    for (const id of settled) {
      const waiting = this.#end(id, reply)
      if (reply === "reject") waiting?.refuse(rejected(waiting.request, id === requestID ? message : undefined))
      else waiting?.allow()
    }
    return settled.length > 0
  }

  close(): void {
    this.#closed = true
    for (const id of this.#waiting.keys()) this.#withdraw(id, closed())
  }

  async #askPerson(request: PermissionRequest, unanswered: Diagnostic): Promise<void> {
    const { options } = this.#core
    // A listener may have replied already.
    if (!this.#waiting.has(request.id)) return
    if (!options.onPermission) throw new HostError(unanswered)
    this.reply(request.id, await options.onPermission(request))
  }

  #withdraw(id: string, reason: unknown): void {
    this.#approvals.withdraw(id)
    this.#end(id, "reject")?.refuse(reason)
  }

  #end(requestID: string, reply: Reply): Waiting | undefined {
    const waiting = this.#waiting.get(requestID)
    if (!waiting) return undefined
    this.#waiting.delete(requestID)
    this.#core.host.emit({
      type: "permission.replied",
      properties: { sessionID: waiting.request.sessionID, requestID, reply },
    })
    return waiting
  }
}

function rejected({ permission }: PermissionRequest, feedback?: string): HostError {
  const message = `the user rejected permission "${permission}" for this call${feedback ? `, and said: ${feedback}` : ""}`
  return new HostError({ severity: "error", code: "permission-rejected", message })
}

function closed(): HostError {
  return new HostError({
    severity: "error",
    code: "permission-rejected",
    message: "the host closed before permission was given",
  })
}
