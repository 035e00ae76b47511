// Applies the agents and rules that `config` hooks set, and runs `experimental.provider.small_model`.
import type { AgentInfo, HookOutput, Rule } from "../../../index.js"
import { parseModel } from "../../formats/messages.ts"
import { modelToV2 } from "../../formats/opencode2/agents.ts"
import { ruleToExpandedV2 } from "../../formats/opencode2/rules.ts"
import { smallModelInput } from "../../hooks/inputs.ts"
import { currentGeneration } from "../../host/open.ts"
import type { Agent } from "./api.ts"
import type { Bridge } from "./bridge.ts"
import { changedKeys, isChanged } from "./config-changes.ts"

const SMALL_MODEL_HOOK = "experimental.provider.small_model"

export async function connectAgents({ host, config, transforms }: Bridge): Promise<void> {
  const agents = new Map(host.agents().map((agent) => [agent.name, agent]))
  const { contributions } = currentGeneration(host)
  const changed = new Set([
    ...Object.keys(contributions.agents),
    ...changedKeys(config.before.agent, config.after.agent),
  ])
  await transforms.add("agent", (editor) => {
    for (const name of changed) {
      const info = agents.get(name)
      const prompt = config.after.agent?.[name]?.prompt ?? contributions.agents[name]?.settings.prompt
      if (info) editor.update(name, (agent) => updateAgent(agent, info, prompt))
      else editor.remove(name)
    }
    for (const { id } of editor.list()) {
      const rules = rulesToAppend(agents.get(id)?.permission ?? []).map(ruleToExpandedV2)
      if (rules.length > 0) editor.update(id, (agent) => agent.permissions.push(...rules))
    }
    // The host lists the default agent first.
    const [defaultAgent] = agents.keys()
    if (defaultAgent && isChanged(config, "default_agent")) editor.default(defaultAgent)
  })
}

function updateAgent(agent: Agent, info: AgentInfo, prompt: unknown): void {
  const { mode, hidden = false, description, model, variant, steps, color = "" } = info
  agent.mode = mode
  agent.hidden = hidden
  if (typeof prompt === "string" && prompt) agent.system = prompt
  if (description) agent.description = description
  if (model) agent.model = modelToV2({ ...model, variant })
  if (steps) agent.steps = steps
  if (/^#[\da-f]{6}$/i.test(color)) agent.color = color
}

/**
 * Returns the plugins' rules, and the config files' rules that come after the first of them. OpenCode has the latter
 * already, but the last matching rule wins, so they have to be repeated to keep their priority.
 */
function rulesToAppend(rules: Rule[]): Rule[] {
  const first = rules.findIndex(({ source }) => source === "plugin")
  return first < 0 ? [] : rules.slice(first).filter(({ source }) => source !== "default")
}

/** Version 1 writes titles with the small model. It runs the hook only if the config names no small model. */
export async function connectSmallModel(bridge: Bridge): Promise<void> {
  const { host, config, opencode, catalogue, mirror, transforms, hasHook } = bridge
  const configured = parseModel(config.after.small_model)
  const runsHook = !configured && hasHook(SMALL_MODEL_HOOK)
  if (config.after.agent?.title?.model) return
  if (!runsHook && !isChanged(config, "small_model")) return

  let model = configured && modelToV2(configured)
  await transforms.add("agent", (editor) => {
    if (model) editor.update("title", (agent) => (agent.model = model))
  })
  if (!runsHook) return

  await opencode.session.hook("prompt", async ({ sessionID }) => {
    // Only the first prompt of a top-level session gets a title.
    if (host.sessions.get(sessionID)?.parentID || host.sessions.messages(sessionID).length > 1) return
    const { provider } = await catalogue.describe(modelToV2(mirror.lastPrompt(sessionID).model))
    const output: HookOutput<typeof SMALL_MODEL_HOOK> = {}
    await host.trigger(SMALL_MODEL_HOOK, smallModelInput(provider), output)
    model = output.model && { providerID: output.model.providerID, id: output.model.id }
    await opencode.agent.reload()
  })
}
