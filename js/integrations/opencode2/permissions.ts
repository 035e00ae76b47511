// OpenCode decides on each call and asks the user. agents.ts adds the rules that `config` hooks set to OpenCode's
// agents. This file checks those rules again with the host's stricter analysis of a call, runs `permission.ask`, and
// forwards permission requests and replies in both directions.
import type { Action, Host, PermissionRequest, Reply } from "../../../index.js"
import { hostError } from "../../diagnostics/error.ts"
import { createId } from "../../formats/id.ts"
import { asJson } from "../../formats/opencode2/json.ts"
import { permissionRequestToV1, permissionRequestToV2, toolToAction } from "../../formats/opencode2/rules.ts"
import { permissionAskInput } from "../../hooks/inputs.ts"
import { isRecord } from "../../lib/plain.ts"
import type * as V2 from "./api.ts"
import type { Bridge } from "./bridge.ts"

/** A call's id is unique only within its message. */
function callKey(call: { messageID: string; id: string } | undefined): string {
  return `${call?.messageID} ${call?.id}`
}

export class Permissions {
  readonly #opencode: V2.Context
  #host: Host | undefined
  /** The agent of each running call to a plugin's tool. The host raises the permission events for those calls. */
  readonly #pluginCallAgents = new Map<string, string>()
  /** By call, the action about which a plugin's rule wants the user asked. */
  readonly #actionsNeedingApproval = new Map<string, string>()
  readonly #reasonsToAsk = new Map<string, string>()
  /** The actions to which the user has replied "always". For those, OpenCode decides what the approval covers. */
  readonly #approvedActions = new Set<string>()
  /** OpenCode's unanswered requests, by id. */
  readonly #pending = new Map<string, V2.PermissionRequest & { isFromPluginTool: boolean }>()

  constructor(opencode: V2.Context) {
    this.#opencode = opencode
  }

  /** The host's `onPermission`. A refusal is thrown and not returned, because OpenCode expects its own error back. */
  readonly ask = async (request: PermissionRequest): Promise<Reply> => {
    const host = this.#host!
    const { id, ...v2Request } = permissionRequestToV2(request)
    const key = callKey(v2Request.source)
    const agent = this.#pluginCallAgents.get(key)
    const matchesPluginRule = (pattern: string) =>
      host.permission(request.permission, pattern, { agent }).rule?.source === "plugin"
    if (request.patterns.some(matchesPluginRule)) this.#actionsNeedingApproval.set(key, v2Request.action)
    // If a plugin answers the host's request before the user answers OpenCode's, the reply is passed on.
    const stopListening = host.on("permission.replied", ({ properties: { requestID, reply } }) => {
      const pending = [...this.#pending.values()].find(({ source }) => callKey(source) === key)
      if (requestID === id && pending) this.backend.reply(pending.id, reply).catch(() => {})
    })
    await this.#opencode.permission.assert(asJson({ ...v2Request, agent })).finally(stopListening)
    return "once"
  }

  /** Lets the plugins' client list and answer OpenCode's requests. */
  readonly backend = {
    list: () => [...this.#pending.values()].filter((request) => !request.isFromPluginTool).map(permissionRequestToV1),
    reply: async (requestID: string, decision: Reply, message?: string) => {
      const { sessionID } = this.#pending.get(requestID) ?? {}
      if (sessionID) await this.#opencode.permission.reply(asJson({ sessionID, requestID, decision, message }))
      return sessionID !== undefined
    },
  }

  trackPluginCall<Result>(call: V2.Call, run: () => Promise<Result>): Promise<Result> {
    this.#pluginCallAgents.set(callKey(call), call.agent)
    return run().finally(() => this.#pluginCallAgents.delete(callKey(call)))
  }

  /** Throws if a plugin's rule denies the call. If the rule says "ask", OpenCode will be made to ask. */
  checkPluginRules(call: V2.Call, tool: string, args: unknown): void {
    const { action, rule } = this.#host!.check(tool, args, { agent: call.agent })
    if (rule?.source !== "plugin") return
    if (action === "ask") this.#actionsNeedingApproval.set(callKey(call), toolToAction(tool))
    if (action !== "deny") return
    const message = `permission "${rule.permission}" for \`${rule.pattern}\` is denied by a rule of the plugin ${rule.file}`
    throw hostError("permission-denied", message, "Do the task another way, or ask the user about that plugin.")
  }

  /** For a before hook that wants the user asked, whatever the rules and the earlier approvals say. */
  async askAnyway(call: V2.Call, tool: string, args: unknown, reason: string): Promise<void> {
    const { sessionID, messageID, id: callID, agent } = call
    const { command, filePath } = isRecord(args) ? args : {}
    const patterns = [String(command ?? filePath ?? "*")]
    const request = {
      sessionID,
      permission: tool,
      patterns,
      always: [],
      metadata: { reason },
      tool: { messageID, callID },
    }
    const { id: _id, ...v2Request } = permissionRequestToV2({ ...request, id: createId("per") })
    this.#reasonsToAsk.set(callKey(call), reason)
    try {
      await this.#opencode.permission.assert(asJson({ ...v2Request, agent }))
    } catch {
      throw hostError("permission-rejected", `${reason}, and it was not given`)
    } finally {
      this.#reasonsToAsk.delete(callKey(call))
    }
  }

  endCall(call: V2.Call): void {
    this.#actionsNeedingApproval.delete(callKey(call))
  }

  async connect({ host, feed }: Bridge): Promise<void> {
    this.#host = host
    feed.on(["permission.asked"], ({ data: request }) => {
      const isFromPluginTool = this.#isFromPluginTool(request)
      this.#pending.set(request.id, { ...request, isFromPluginTool })
      if (!isFromPluginTool) host.emit({ type: "permission.asked", properties: permissionRequestToV1(request) })
    })
    feed.on(["permission.replied"], ({ data }) => {
      const request = this.#pending.get(data.requestID)
      if (!request) return
      this.#pending.delete(request.id)
      if (data.reply === "always") this.#approvedActions.add(request.action)
      if (!request.isFromPluginTool) host.emit({ type: "permission.replied", properties: data })
    })
    await this.#opencode.permission.hook("evaluate", async (request) => {
      const { action, source } = request
      const mustAsk = this.#actionsNeedingApproval.get(callKey(source)) === action && !this.#approvedActions.has(action)
      const reason = this.#reasonsToAsk.get(callKey(source))
      if (reason !== undefined && request.effect !== "deny") Object.assign(request, { effect: "ask", message: reason })
      if (mustAsk && request.effect !== "deny") request.effect = "ask"
      // For a plugin's tool, the host has run the `permission.ask` hooks already.
      if (request.effect !== "ask" || this.#isFromPluginTool(request)) return
      const input = permissionAskInput(permissionRequestToV1({ ...request, id: createId("per") }))
      const output: { status: Action; message?: string } = { status: "ask" }
      await host.trigger("permission.ask", input, output)
      const { status, message } = output
      if (status === "allow" || status === "deny") request.effect = status
      if (status === "deny") request.message = `Permission ${action} is denied by a plugin's permission.ask hook`
      if (status === "deny" && message) request.message += `: ${message}`
    })
  }

  #isFromPluginTool({ source }: Pick<V2.PermissionRequest, "source">): boolean {
    return this.#pluginCallAgents.has(callKey(source))
  }
}
