// Converts agents and references to models between the two versions.
import type { AgentInfo, UserMessage } from "../../../index.js"
import { ruleToV2 } from "./rules.ts"
import type * as V2 from "./types.ts"

export function modelToV2({ providerID, modelID, variant }: UserMessage["model"]): V2.ModelRef {
  return { id: modelID, providerID, ...(variant && { variant }) }
}

export function modelToV1({ providerID, id, variant }: V2.ModelRef): UserMessage["model"] {
  return { providerID, modelID: id, ...(variant && { variant }) }
}

export function agentToV2(agent: AgentInfo): V2.AgentInfo {
  const { name, model, variant, prompt, description, mode, hidden = false, steps, temperature, topP } = agent
  return {
    id: name,
    name,
    model: model && modelToV2({ ...model, variant }),
    request: { settings: { ...agent.options, temperature, topP }, headers: {}, body: {} },
    system: prompt,
    description,
    mode,
    hidden,
    steps,
    permissions: agent.permission.map(ruleToV2),
  }
}
