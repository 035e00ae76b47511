// Tracks running tool calls. To ask the user a question, MCP ends the request and has the client repeat it with the
// answer. The call stays suspended here between the two requests, so that its hooks and its tool run only once.
import type {
  CallToolResult,
  ClientCapabilities,
  InputRequiredResult,
  ServerContext,
} from "@modelcontextprotocol/server"
import type { HostOptions, PermissionRequest, Reply, ToolOutput } from "../../../index.js"
import { createId } from "../../formats/id.ts"
import { limitToSession } from "../../permissions/session-approvals.ts"
import { describeRequest, failure, permissionForm, success } from "./content.ts"
import type { Sdk } from "./sdk.ts"

type Request = ServerContext["mcpReq"]
type Start = (callID: string, abort: AbortSignal) => Promise<ToolOutput>

interface Caller {
  capabilities: unknown
  mayApproveAlways: boolean
  isHttp: boolean
}

interface Question {
  request: PermissionRequest
  reply(reply: Reply): void
}

interface Call {
  readonly controller: AbortController
  readonly canAsk: boolean
  readonly mayApproveAlways: boolean
  /** Unanswered, oldest first. */
  readonly questions: Question[]
  /** Why a permission was refused without asking anyone. */
  refusal?: string
  result?: CallToolResult
  /** The request that is waiting for the result. */
  request?: Request
  /** How many progress notifications have been sent. */
  progress: number
  /** Called when there is a result or a new question. */
  wake?(): void
}

/** A client may never return with an answer. The SDK has the same timeout for clients of the 2025 protocol. */
const QUESTION_TIMEOUT_MS = 10 * 60_000

export class Calls {
  /** By call id. */
  readonly #runningCalls = new Map<string, Call>()
  /** The suspended calls, by a single-use token that cannot be guessed. */
  readonly #waitingCalls = new Map<string, { call: Call; expiry: NodeJS.Timeout }>()

  constructor(
    private readonly sdk: Sdk,
    private readonly fallback: HostOptions["onPermission"],
  ) {}

  /** Starts a call, or resumes it if the request holds an answer. Returns the call's result or its next question. */
  async serve(request: Request, caller: Caller, start: Start): Promise<CallToolResult | InputRequiredResult> {
    const token = request.requestState()
    const call = typeof token === "string" ? this.#resume(token, request) : this.#start(caller, start)
    if (!call) return failure("The permission question has expired, or was answered already. Call the tool again.")

    call.request = request
    const onAbort = () => abort(call)
    if (request.signal.aborted) onAbort()
    request.signal.addEventListener("abort", onAbort)
    if (!call.result && call.questions.length === 0) await new Promise<void>((resolve) => (call.wake = resolve))
    call.request = undefined
    // Over HTTP, the signal also fires once a question has been sent, and the call has to outlast that.
    if (caller.isHttp) request.signal.removeEventListener("abort", onAbort)
    return call.result ?? this.#suspend(call)
  }

  /** Sends the title from `context.metadata` as progress, if the client asked for progress. */
  progress(callID: string, message: string | undefined): void {
    const call = this.#runningCalls.get(callID)
    const progressToken = call?.request?._meta?.progressToken
    if (!call || progressToken === undefined) return
    call.progress++
    const params = {
      progressToken,
      progress: call.progress,
      ...(message !== undefined && { message: String(message) }),
    }
    call.request?.notify({ method: "notifications/progress", params }).catch(() => {})
  }

  /** The host's `onPermission`. */
  ask(
    request: PermissionRequest,
    options: { signal: AbortSignal },
  ): ReturnType<NonNullable<HostOptions["onPermission"]>> {
    const call = this.#runningCalls.get(request.tool?.callID ?? "")
    if (call?.canAsk) {
      limitToSession(request)
      return new Promise<Reply>((reply) => {
        call.questions.push({ request: call.mayApproveAlways ? request : { ...request, always: [] }, reply })
        call.wake?.()
      })
    }
    if (this.fallback) return this.fallback(request, options)
    if (call) {
      call.refusal =
        `Permission ${describeRequest(request)} needs a person's approval, and this MCP client cannot ask for it: ` +
        'it does not support elicitation. Set the rule to "allow" under "permission" in opencode.json.'
    }
    return "reject"
  }

  abortAll(): void {
    this.#runningCalls.forEach(abort)
    for (const { expiry } of this.#waitingCalls.values()) clearTimeout(expiry)
    this.#waitingCalls.clear()
  }

  #start({ capabilities, mayApproveAlways }: Caller, start: Start): Call {
    const canAsk = hasForms(capabilities)
    const callID = createId("call")
    const call: Call = { controller: new AbortController(), canAsk, mayApproveAlways, questions: [], progress: 0 }
    this.#runningCalls.set(callID, call)
    void (async () => {
      try {
        call.result = success(await start(callID, call.controller.signal))
      } catch (error) {
        call.result = failure(call.refusal ?? (error instanceof Error ? error.message : String(error)))
      }
      this.#runningCalls.delete(callID)
      call.wake?.()
    })()
    return call
  }

  #suspend(call: Call): CallToolResult | InputRequiredResult {
    const [question] = call.questions
    if (!question) return failure("The call was cancelled.")
    const token = crypto.randomUUID()
    const expire = () => {
      this.#waitingCalls.delete(token)
      abort(call)
    }
    this.#waitingCalls.set(token, { call, expiry: setTimeout(expire, QUESTION_TIMEOUT_MS).unref() })
    const permission = this.sdk.inputRequired.elicit(permissionForm(question.request))
    return this.sdk.inputRequired({ inputRequests: { permission }, requestState: token })
  }

  #resume(token: string, request: Request): Call | undefined {
    const waiting = this.#waitingCalls.get(token)
    this.#waitingCalls.delete(token)
    clearTimeout(waiting?.expiry)
    const answer = this.sdk.inputResponse(request.inputResponses, "permission")
    const isAccepted = answer.kind === "elicit" && answer.action === "accept"
    const question = waiting?.call.questions.shift()
    if (isAccepted)
      question?.reply(answer.content?.always === true && waiting?.call.mayApproveAlways ? "always" : "once")
    else question?.reply("reject")
    return waiting?.call
  }
}

function abort(call: Call): void {
  call.controller.abort()
  for (const question of call.questions.splice(0)) question.reply("reject")
}

/** A client that declares elicitation without a mode supports forms. */
function hasForms(capabilities: unknown): boolean {
  const elicitation = (capabilities as ClientCapabilities | undefined)?.elicitation
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined)
}
