// Runs a plugin's agent transforms. As in OpenCode, they see the built-in agents and other plugins' agents, and the
// config overrides them.
import type { ContributedAgent, Contributions } from "../../hooks/contributions.ts"
import { deepCopy } from "../../lib/plain.ts"
import type { AgentInfo, Rule } from "../../formats/opencode2/types.ts"
import { edit, type Editing } from "./edit.ts"
import { type PluginHandle, waitForTransforms } from "./registry.ts"

const DEFAULT_RULES: Rule[] = [
  { action: "*", resource: "*", effect: "allow" },
  { action: "read", resource: "*.env", effect: "ask" },
  { action: "read", resource: "*.env.*", effect: "ask" },
  { action: "read", resource: "*.env.example", effect: "allow" },
]

/** Applies when no rule of a list matches. */
const FALLBACK_RULE: Rule = { action: "*", resource: "*", effect: "ask" }

/** The config has no place for an agent's headers, so the plugin that set them adds them to each request. */
export class AgentHeaders {
  /** The agents that this plugin's transform left with headers. */
  readonly agents = new Set<string>()
  readonly #plugin: PluginHandle

  constructor(plugin: PluginHandle) {
    this.#plugin = plugin
  }

  /** Reads the headers from the host, because a later plugin may have changed them. */
  async read(agentID: string): Promise<Record<string, string>> {
    return this.agents.has(agentID) ? (await this.#plugin.callHost("agent.get", { agentID })).data.request.headers : {}
  }
}

/** Resolves to the failure of an `async` transform, whose earlier edits are applied. */
export async function transformAgents(
  plugin: PluginHandle,
  contributions: Contributions,
  headers: AgentHeaders,
): Promise<Error | undefined> {
  const builtIn = await plugin.callHost("host.builtInAgents")
  const edits = contributions.agents
  const base = (id: string): AgentInfo => deepCopy(builtIn.find((agent) => agent.id === id) ?? newAgent(id))
  const ids = [...builtIn.map(({ id }) => id), ...Object.keys(edits)].filter((id) => !edits[id]?.settings.disable)
  const agents = new Map(
    ids.map((id): [string, AgentInfo] => [id, deepCopy(edits[id]?.dialectData as AgentInfo | undefined) ?? base(id)]),
  )
  const { running, changed } = editAgents(plugin, agents, contributions, base)
  const failure = await waitForTransforms(running)
  for (const id of changed())
    edits[id] = agents.has(id) ? toContribution(agents.get(id)!, base(id)) : { settings: { disable: true } }
  headers.agents.clear()
  for (const [id, { request }] of agents) if (Object.keys(request?.headers ?? {}).length > 0) headers.agents.add(id)
  return failure
}

export function editAgents(
  plugin: PluginHandle,
  agents: Map<string, AgentInfo>,
  contributions: Pick<Contributions, "defaultAgent"> = {},
  base = newAgent,
): Editing {
  return edit(plugin, "agent", agents, {
    update(id: string, update: (agent: AgentInfo) => void) {
      if (!agents.has(id)) agents.set(id, base(id))
      update(agents.get(id)!)
    },
    default: (id: string | undefined) => void (contributions.defaultAgent = id),
  })
}

function newAgent(id: string): AgentInfo {
  const request = { settings: {}, headers: {}, body: {} }
  return { id, name: id, request, mode: "primary", hidden: false, permissions: deepCopy(DEFAULT_RULES) }
}

function toContribution(agent: AgentInfo, base: AgentInfo): ContributedAgent {
  const { system: prompt, description, mode, hidden, steps, model, request, permissions = [] } = agent
  const { temperature, topP, top_p = topP, ...options } = { ...request?.settings, ...request?.body }
  // The base rules are left out, because the host applies its own defaults, which cover more than OpenCode 2's.
  const startsWithBaseRules =
    JSON.stringify(permissions.slice(0, base.permissions.length)) === JSON.stringify(base.permissions)
  const rules = startsWithBaseRules ? permissions.slice(base.permissions.length) : [FALLBACK_RULE, ...permissions]
  const modelSettings = model && { model: `${model.providerID}/${model.id}`, variant: model.variant }
  const settings = { prompt, description, mode, hidden, steps, temperature, top_p, options, ...modelSettings }
  return { settings, rules, hiddenFromModels: hidden, dialectData: agent }
}
