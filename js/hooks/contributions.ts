// Defines the agents and skills that plugins contribute, which the config can override. A dialect's `config` hook gets
// them as its second argument, and changes them in place. Commands, MCP servers and top-level rules have documented
// config keys, so a dialect sets those in the config.
import type { Action } from "../../index.js"

export interface Contributions {
  /** By name. The config's own settings for an agent outrank these. */
  agents: Record<string, ContributedAgent>
  defaultAgent?: string
  /** By name. A skill file of the same name outranks these. */
  skills: Record<string, ContributedSkill>
}

export interface ContributedAgent {
  /** In the shape of an entry under `agent` in the config. */
  settings: Record<string, unknown>
  /** These rules come before the config's rules, which therefore win. */
  rules?: { action: string; resource: string; effect: Action }[]
  /** Leaves the agent out of the subagents that a model is offered. */
  hiddenFromModels?: boolean
  /** The agent in the dialect's own form, for the next plugin of that dialect. */
  dialectData?: unknown
}

export interface ContributedSkill {
  description?: string
  path?: string
  content?: string
  /** If false, models are not told of the skill. */
  autoinvoke?: boolean
}

export function noContributions(): Contributions {
  return { agents: {}, skills: {} }
}
