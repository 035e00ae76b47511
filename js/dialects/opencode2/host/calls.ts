// The calls of a plugin's context, answered from the host's services.
import { checkShape, noBackend, notFound } from "../../../diagnostics/refusal.ts"
import { PermissionCheck } from "../../../permissions/check.ts"
import { createId } from "../../../formats/id.ts"
import { parseModel } from "../../../formats/messages.ts"
import { toVersion1, toVersion2 } from "../../../formats/opencode2/names.ts"
import { agentToV2 } from "../../../formats/opencode2/agents.ts"
import type { AgentInfo } from "../../../formats/opencode2/types.ts"
import { listCommands, skillsWithContent } from "../../../commands/index.ts"
import type { HostServices } from "../../services.ts"
import type { Config } from "../config-sections.ts"
import type { CallName, Calls, ContextInputs } from "./inputs.ts"
import { providerCalls } from "./providers.ts"
import { found, located } from "./replies.ts"
import { repositoryCalls } from "./repository.ts"
import { sessionCalls } from "./sessions.ts"

const UNSUPPORTED_HELP =
  "What the plugin does with it works only in OpenCode. The manual's page on OpenCode 2 says what is supported."

const contextCalls = {
  "agent.list": (host) => located(host, listAgents(host)),
  "agent.get"(host, { agentID }) {
    const agent = listAgents(host).find(({ id }) => id === agentID)
    return located(host, found("agent", agentID, agent))
  },
  "command.list"(host) {
    const commands = listCommands(host.view()).filter(({ source }) => source !== "skill")
    return located(
      host,
      commands.map(({ name, description }) => ({ name, description })),
    )
  },
  "skill.list": (host) => located(host, listSkills(host)),
  async "tool.list"({ view }) {
    const { executor } = view()
    return (await executor.list()).map(({ id, description, parameters }) => {
      const name = toVersion2.name(id)
      const dialectData = executor.registry.current.tools.get(id)?.definition.dialectData
      return { id: name, name, ...dialectData, description, input: toVersion2.schema(id, parameters) }
    })
  },
  "mcp.list"(host) {
    const running = host.mcpStatus()
    const servers = Object.keys(host.view().config.mcp ?? {}).map((name) => {
      const { status = "disabled", error } = running.find((server) => server.name === name) ?? {}
      return { name, status: { status: status === "connecting" ? "pending" : status, error } }
    })
    return located(host, servers)
  },
  "plugin.list"(host) {
    const plugins = host.view().plugins.filter(({ status }) => status !== "skipped")
    return located(
      host,
      plugins.map(({ id, spec, entry, status }) => ({
        id: id ?? spec,
        source: spec.startsWith("file:") ? { type: "local", path: entry } : { type: "package", target: spec },
        state: { status: status === "loaded" ? "active" : status },
      })),
    )
  },

  async "generate.text"({ backends, view }, input) {
    checkShape("A request for text", input, { prompt: "string", model: "object?" })
    const generate = backends.get("generate")
    if (!generate) throw noBackend("generate", "There is no model behind this host, so it cannot generate text.")
    const model = input.model
      ? { providerID: input.model.providerID, modelID: input.model.id }
      : parseModel(view().config.model)
    return { text: await generate({ prompt: input.prompt, model }) }
  },

  "permission.list": (host, { sessionID }) =>
    pendingRequests(host).filter((request) => request.sessionID === sessionID),
  "permission.get": (host, { requestID }) =>
    found(
      "request",
      requestID,
      pendingRequests(host).find(({ id }) => id === requestID),
    ),
  "permission.reply": ({ permissions }, { requestID, decision, reply = decision, message }) =>
    void found("request", requestID, permissions.reply(requestID, reply, message)),
  async "permission.assert"({ view, permissions, sessions }, input) {
    checkShape("An assertion", input, { sessionID: "string", action: "string", resources: "array" })
    const { sessionID, agent = view().policy.defaultAgent(), action, resources, save: always, metadata, source } = input
    const caller = {
      sessionID,
      agent,
      messageID: source?.messageID ?? createId("msg"),
      callID: source?.id ?? createId("call"),
      abort: new AbortController().signal,
    }
    const permissionCheck = new PermissionCheck({ ...view(), permissions, sessions }, { id: action, takes: [] }, caller)
    // A refusal is routine. It is thrown as "not found" because that code causes no warning.
    const need = { permission: toVersion1.name(action), patterns: resources, always, metadata }
    await permissionCheck.ask(need).catch((refusal: Error) => Promise.reject(notFound(refusal.message)))
  },

  "storage.get": ({ values }, { key }, id) => values.forPlugin(id).get(key),
  "storage.set": ({ values }, { key, value }, id) => values.forPlugin(id).set(key, value),
  "storage.remove": ({ values }, { key }, id) => values.forPlugin(id).remove(key),
  "storage.scan": ({ values }, { limit = 100, ...range }, id) =>
    values.forPlugin(id).scan({ ...range, limit: Math.min(Math.max(Math.floor(limit), 1), 1000) }),

  // What the dialect itself needs.
  "host.reconfigure": ({ reconfigure }) => reconfigure(),
  "host.variables": ({ env }) => env,
  "host.forbidden": ({ view }, { action, names }) => names.filter((name) => view().policy.forbids(action, name)),
  "host.websearchProvider"({ view }) {
    const { websearch }: Config = view().config
    return websearch && websearch.provider
  },
  "host.ownerOfCommand"({ view }, { name }) {
    const { command }: Config = view().config
    return command?.[name]?.plugin
  },
  "host.builtInAgents"({ view }) {
    return view()
      .unedited.agents()
      .filter(({ native }) => native)
      .map(({ name, description, mode, hidden, permission }) => {
        const defaultRules = permission.filter(({ source }) => source === "default")
        return agentToV2({ name, description, mode, hidden, native: true, options: {}, permission: defaultRules })
      })
  },
  "host.warn"({ report, plugin }, { code, message, help = UNSUPPORTED_HELP }, id) {
    if (code === "hook-failed") return report({ severity: "error", code, message: `${id} ${message}`, plugin })
    const warningCode =
      code === "hook-unfired" || code === "hook-unknown" || code === "event-stream-overflow" ? code : "unsupported"
    report({ severity: "warning", code: warningCode, message: `${id} ${message}`, plugin, help })
  },
} satisfies Calls<ContextInputs>

export const calls = { ...contextCalls, ...sessionCalls, ...providerCalls, ...repositoryCalls }

/** What a call's handler returns. It reaches the plugin's side as JSON, so a handler must return plain data. */
export type CallResult<Name extends CallName> = Awaited<ReturnType<(typeof calls)[Name]>>

function listAgents({ view }: HostServices): AgentInfo[] {
  const { policy, contributions } = view()
  return policy.agents().map((each) => {
    const agent = agentToV2(each)
    const transformed = contributions.agents[agent.id]?.dialectData as Partial<AgentInfo> | undefined
    return { ...agent, request: { ...agent.request, headers: transformed?.request?.headers ?? {} } }
  })
}

function listSkills({ view }: HostServices): object[] {
  const { policy, contributions } = view()
  return skillsWithContent(policy).map(({ name, description, location: path, content }) => {
    const contributed = contributions.skills[name]
    const extraFields =
      contributed?.path === path ? contributed : !policy.canModelLoadSkill(name) && { autoinvoke: false }
    return { id: name, name, description, path, content, ...extraFields }
  })
}

function pendingRequests({ permissions }: HostServices) {
  return permissions.pending().map(({ id, sessionID, permission, patterns: resources, always: save, metadata }) => {
    return { id, sessionID, action: toVersion2.name(permission), resources, save, metadata }
  })
}
