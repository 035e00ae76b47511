// Checks the permissions of one tool call: first the rules, then the plugins' hooks, and then a person.
import type { Action, Decision, Need, PermissionRequest, ToolCallContext } from "../../index.js"
import { hostError, HostError } from "../diagnostics/error.ts"
import { unlessAborted } from "../lib/abort.ts"
import { deepCopy } from "../lib/plain.ts"
import type { Trigger } from "../hooks/chains.ts"
import type { Call, Prompt, Question, Screening } from "../native/generated/data.ts"
import type { Policy } from "../native/policy.ts"
import { createId } from "../formats/id.ts"
import { askHookInput } from "../formats/permission-request.ts"
import { changeKey } from "../formats/waiting-calls.ts"
import { findAncestors, type Principal, type SessionReader, sessionRules } from "./ancestors.ts"
import type { CallDetails, Permissions } from "./index.ts"

export interface PermissionCheckDeps {
  policy: Policy
  permissions: Permissions
  /** Absent for a call that no session's rules bind. */
  sessions?: SessionReader
  trigger: Trigger
  isHooked(hook: string): boolean
  /** Whether another call of the same reply has been deferred. */
  hasWaitingCalls?(): boolean
}

/** A tool, and the names of its arguments. */
interface ToolSignature {
  id: string
  takes: string[]
  /**
   * True for a plugin's tool. If the rules allow its call, `permission.evaluate` sees only its `context.ask` requests.
   */
  asksForItself?: boolean
  /** The diff of what a call would change now, from a tool that can tell. */
  preview?: (args: object) => Promise<string>
}

/** Lets a tool check, as it writes, that its change is the one which a person approved. */
export interface Review {
  covers(diff: string): boolean
  askAgain(diff: string): Promise<void>
}

type Caller = Pick<ToolCallContext, "sessionID" | "messageID" | "callID" | "agent" | "abort">

const MAX_TIMES_ASKED_AGAIN = 5
const EVALUATE = "permission.evaluate"
const PLUGIN_DENIAL_HELP = "Do the task another way, or ask the user about that plugin."

export class PermissionCheck {
  readonly #deps: PermissionCheckDeps
  readonly #tool: ToolSignature
  readonly #caller: Caller
  /** What this call has been granted, so that a tool which also asks for itself does not prompt twice. */
  readonly #granted: Question[] = []
  #ancestors: Principal[] = []
  #hasAskedPerson = false
  #args: Record<string, unknown> = {}
  #approved: { prompt: Prompt; metadata: object; diff: string | undefined } | undefined
  #timesAskedAgain = 0

  constructor(deps: PermissionCheckDeps, tool: ToolSignature, caller: Caller) {
    this.#deps = deps
    this.#tool = tool
    this.#caller = caller
  }

  /** Absent if nobody was asked about the call's change, or the diff was not the tool's own. */
  get review(): Review | undefined {
    if (!this.#approved || !this.#tool.preview) return undefined
    const { prompt, metadata } = this.#approved
    return {
      covers: (diff) => !this.#approved || changeKey(diff) === changeKey(this.#approved.diff),
      askAgain: (diff) => this.#askAgain(prompt, { ...metadata, diff }),
    }
  }

  check(args: object, declared?: Need[]): Decision {
    return this.#screen(this.#toNativeCall(declared, args)).answer
  }

  /**
   * Rejects unless the call may run. If the tool declares no needs, the core derives them from its name and arguments.
   */
  async admit(args: object, declared?: Need[], askBecause?: string): Promise<void> {
    const { sessions, permissions } = this.#deps
    const { sessionID, agent } = this.#caller
    permissions.callers.record(sessionID, agent)
    if (permissions.hasStoredApprovals) await unlessAborted(this.#caller.abort, permissions.reloadApprovals())
    const session = sessions?.get(sessionID)
    if (sessions && session?.parentID)
      this.#ancestors = await findAncestors(sessions, permissions.callers, session, agent)
    this.#args = { ...args }
    const screening = this.#screen(this.#toNativeCall(declared, args))
    if (!screening.refusal)
      for (const need of permissions.turnCalls.get(this.#caller)?.needs ?? []) await this.ask(need)
    await this.#resolve(screening, declared)
    if (askBecause !== undefined && !this.#hasAskedPerson) await this.#askAnyway(args, declared, askBecause)
  }

  /**
   * Asks about a call that the rules allow, as if the session had a rule that asks about everything. A guard asks
   * about this very call, so no "always" answers the question, and the question offers none.
   */
  async #askAnyway(args: object, declared: Need[] | undefined, reason: string): Promise<void> {
    const session = [{ permission: "*", pattern: "*", action: "ask" as const }]
    const call = { ...this.#toNativeCall(declared, args), granted: [], session }
    const [prompt] = this.#deps.permissions.screenUnapproved(this.#deps.policy, call).prompts
    if (!prompt) return
    const unanswered = { ...prompt.unanswered, message: `${reason}, and there is nobody to ask` }
    const question = { ...prompt.question, always: [], unreadable: true }
    await this.#prompt({ ...prompt, question, unanswered }, { ...prompt.metadata, reason })
    this.#granted.push(prompt.question)
  }

  /** The tool's `context.ask`. */
  async ask(need: Need): Promise<void> {
    await this.#resolve(this.#screen(this.#toNativeCall([need])), [need])
  }

  /** Whether a search may show the lines of a file that it found: `read` does not deny it, nor ask about it. */
  mayShow(path: string, pattern: unknown): boolean {
    const search = { ...this.#toNativeCall(undefined, { path, pattern }), takes: [], wantsAllowed: false }
    const { refusal, prompts } = this.#screen(search)
    return !refusal && !prompts.some(({ question }) => question.permission === "read")
  }

  /**
   * Applies the rules, and those of the parent sessions. A parent's denial holds. So does its question about a call
   * that cannot be parsed, which might hide a denied one.
   */
  #screen(call: Call): Screening {
    const { policy, permissions } = this.#deps
    const sessionScreening = permissions.screen(policy, call)
    if (sessionScreening.refusal) return sessionScreening
    for (const { agent, rules } of this.#ancestors) {
      const granted = [...call.granted, ...sessionScreening.prompts.map(({ question }) => question)]
      const inherited = permissions.screen(policy, { ...call, agent, session: rules, granted, wantsAllowed: false })
      if (inherited.refusal) {
        const message = `${inherited.refusal.message}, which binds the agent "${agent}" and the subagents that it starts`
        return { ...inherited, refusal: { ...inherited.refusal, message } }
      }
      sessionScreening.prompts.push(...inherited.prompts.filter(({ question }) => question.unreadable))
    }
    return sessionScreening
  }

  #toNativeCall(needs: Need[] | undefined, args?: object): Call {
    const presentArgs = Object.entries(args ?? {}).filter(([, value]) => value !== undefined && value !== null)
    const texts = presentArgs.map(([key, value]) => [
      key.toWellFormed(),
      typeof value === "string" ? value.toWellFormed() : null,
    ])
    return {
      tool: args && this.#tool.id,
      args: Object.fromEntries(texts),
      takes: wellFormed(this.#tool.takes),
      declared: needs?.map((need) => this.#validateNeed(need)),
      agent: this.#caller.agent,
      granted: this.#granted,
      session: sessionRules(this.#deps.sessions?.get(this.#caller.sessionID)),
      wantsAllowed: this.#deps.isHooked(EVALUATE) && (!args || !this.#tool.asksForItself),
    }
  }

  async #resolve({ refusal, prompts, allowed }: Screening, needs?: Need[]): Promise<void> {
    if (refusal) throw new HostError(refusal)
    const metadataFor = (prompt: Prompt): object => needs?.[prompt.declared ?? -1]?.metadata ?? prompt.metadata
    const unresolved: Prompt[] = []
    // The plugins judge every need before anyone is asked, as the rules do.
    for (const prompt of [...prompts, ...allowed]) {
      const effect = await this.#evaluate(prompt, allowed.includes(prompt) ? "allow" : "ask", metadataFor(prompt))
      if (effect === "allow" && !prompt.question.enforced) this.#granted.push(prompt.question)
      else unresolved.push(prompt)
    }
    for (const prompt of unresolved) {
      await this.#prompt(prompt, metadataFor(prompt))
      this.#granted.push(prompt.question)
    }
  }

  /** The `permission.evaluate` hooks may change an `allow` or an `ask`. */
  async #evaluate({ question: { permission, patterns } }: Prompt, effect: Action, metadata: object): Promise<Action> {
    if (!this.#deps.isHooked(EVALUATE)) return effect
    const { abort: _abort, ...caller } = this.#caller
    const output: { effect: Action; message?: string } = { effect }
    const input = { ...caller, permission, patterns: [...patterns], metadata }
    const denier = await this.#findDenier(EVALUATE, input, output, () => output.effect === "deny")
    if (denier === undefined) return output.effect
    const reason = output.message ? `: ${output.message}` : ""
    throw hostError(
      "permission-denied",
      `permission "${permission}" is denied for this call by ${denier}${reason}`,
      PLUGIN_DENIAL_HELP,
    )
  }

  /** Runs a hook, and returns the plugin that denied the call, unless a later plugin reversed the denial. */
  async #findDenier(hook: string, input: object, output: object, isDenied: () => boolean): Promise<string | undefined> {
    let denier: string | undefined
    const hooks = this.#deps.trigger(hook, input, output, async ({ name }, call) => {
      await call()
      denier = isDenied() ? (denier ?? name) : undefined
    })
    // A hook may be waiting for a person too.
    await unlessAborted(this.#caller.abort, hooks)
    return denier
  }

  async #prompt(prompt: Prompt, metadata: object): Promise<void> {
    const { permissions } = this.#deps
    const { sessionID, messageID, callID, abort } = this.#caller
    const { permission, patterns, always } = prompt.question
    if (permissions.covers(sessionID, prompt.question)) return
    const request: PermissionRequest = {
      id: createId("per"),
      sessionID,
      permission,
      patterns: [...patterns],
      always: [...always],
      metadata,
      tool: { messageID, callID },
    }
    const output: { status: Action; message?: string } = { status: "ask" }
    const input = askHookInput(request)
    const denier = await this.#findDenier("permission.ask", input, output, () => output.status === "deny")
    if (output.status === "deny") {
      const reason = output.message ? `: ${output.message}` : ""
      const message = `permission "${permission}" is denied for this call by a plugin's permission.ask hook, that of ${denier}${reason}`
      throw hostError("permission-denied", message, PLUGIN_DENIAL_HELP)
    }
    const isAllowed = output.status === "allow" && !prompt.question.enforced
    if (isAllowed) return
    this.#hasAskedPerson = true
    const details = await this.#callDetails(request)
    if (permissions.covers(sessionID, prompt.question)) return
    await permissions.ask(request, details, prompt, abort)
    if (!this.#isAboutChange(permission)) return

    this.#approved = { prompt, metadata, diff: details.diff }
    // The file may have changed while the person was deciding.
    const diff = await this.#findDiff(request)
    if (diff !== undefined && changeKey(diff) !== changeKey(details.diff)) await this.#askAgain(prompt, metadata)
  }

  async #askAgain(prompt: Prompt, metadata: object): Promise<void> {
    if (++this.#timesAskedAgain > MAX_TIMES_ASKED_AGAIN)
      throw hostError("permission-rejected", "the file changed again after each approval, so it was left as it is")
    this.#approved = undefined
    await this.#prompt(prompt, metadata)
  }

  #isAboutChange(permission: string): boolean {
    return permission === "edit" || (this.#tool.preview !== undefined && permission === this.#tool.id)
  }

  async #callDetails(request: PermissionRequest): Promise<CallDetails> {
    const details = { toolName: this.#tool.id, args: deepCopy(this.#args, toJsonValue) }
    const diff = this.#isAboutChange(request.permission) ? await this.#findDiff(request) : undefined
    return diff === undefined ? details : { ...details, diff }
  }

  async #findDiff({ permission, patterns, metadata }: PermissionRequest): Promise<string | undefined> {
    const { diff, filepath }: { diff?: unknown; filepath?: unknown } = metadata
    if (typeof diff === "string") return diff
    if (!this.#tool.preview) return (await import("./estimated-diff.ts")).describeEdit(this.#args, filepath)
    try {
      return await this.#tool.preview(this.#args)
    } catch (error) {
      if (permission === "edit" && this.#mayFailWithoutAsking(patterns)) throw error
      return undefined
    }
  }

  /**
   * Whether an impossible edit may fail without a prompt. Its error reveals something of the file, so reading must be
   * allowed. No call of the same model reply may be deferred either, since that call could make the edit possible.
   */
  #mayFailWithoutAsking(patterns: string[]): boolean {
    const { refusal, prompts } = this.#screen(this.#toNativeCall([{ permission: "read", patterns }]))
    return !refusal && prompts.length === 0 && !this.#deps.hasWaitingCalls?.()
  }

  #validateNeed(need: Need): Need {
    const isTextList = (list: unknown) => Array.isArray(list) && list.every((item) => typeof item === "string")
    if (typeof need?.permission === "string" && isTextList(need.patterns) && isTextList(need.always ?? [])) {
      return {
        permission: need.permission,
        patterns: wellFormed(need.patterns),
        always: need.always && wellFormed(need.always),
      }
    }
    throw hostError(
      "permission-need",
      `the tool "${this.#tool.id}" asked for a permission in a form that cannot be checked`,
      "Give { permission: string, patterns: string[], always?: string[] }.",
    )
  }
}

/** A schema may have parsed an argument into a big integer, which a stored request cannot hold. */
function toJsonValue(value: unknown): unknown {
  return typeof value === "bigint" ? String(value) : value
}

/** A model may send half of an emoji, which Rust's strings cannot hold. */
function wellFormed(texts: string[]): string[] {
  return texts.map((text) => text.toWellFormed())
}
