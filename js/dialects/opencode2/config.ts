// Runs the transforms of agents, commands, skills, MCP servers, providers and references, as one `config` hook.
import { mcpServerToV1, mcpServerToV2 } from "../../formats/opencode2/mcp.ts"
import type { Contributions } from "../../hooks/contributions.ts"
import { deepCopy } from "../../lib/plain.ts"
import { type AgentHeaders, transformAgents } from "./agents.ts"
import type { Commands } from "./commands.ts"
import type { Config } from "./config-sections.ts"
import { edit } from "./edit.ts"
import type { Providers } from "./providers.ts"
import { transformReferences } from "./references.ts"
import type { PluginHandle } from "./registry.ts"

type Item = Record<string, unknown>

export const CONFIG_TRANSFORMS: string[] = ["agent", "command", "mcp", "model", "provider", "reference", "skill"].map(
  (name) => `${name}.transform`,
)

export async function transformConfig(
  plugin: PluginHandle,
  { commands, providers, agentHeaders }: { commands: Commands; providers: Providers; agentHeaders: AgentHeaders },
  config: Config,
  contributions: Contributions,
): Promise<void> {
  const has = (domain: string): boolean => plugin.registry.has(`${domain}.transform`)
  commands.transform((config.command ??= {}))
  const failure = has("agent") && (await transformAgents(plugin, contributions, agentHeaders))
  if (has("skill")) transformSkills(plugin, contributions)
  if (has("mcp")) transformServers(plugin, config)
  if (has("reference")) transformReferences(plugin, config)
  await providers.transform(config)
  if (failure) throw failure
}

/** As in OpenCode, the transform sees other plugins' skills, and skills from files override its changes. */
function transformSkills(plugin: PluginHandle, contributions: Contributions): void {
  const skills = new Map<string, Item>(
    Object.entries(contributions.skills).map(([name, skill]) => [name, { ...deepCopy(skill) }]),
  )
  editSkills(plugin, skills)
  contributions.skills = Object.fromEntries(skills)
}

export function editSkills(plugin: PluginHandle, skills: Map<string, Item>): void {
  edit(plugin, "skill", skills, { add: (skill: Item) => void skills.set(String(skill.id ?? skill.name), { ...skill }) })
}

function transformServers(plugin: PluginHandle, config: Config): void {
  const servers = new Map(Object.entries(config.mcp ?? {}).map(([name, server]) => [name, mcpServerToV2(server)]))
  const set = (name: string, server: Item): void => void servers.set(name, deepCopy({ ...server }))
  for (const name of edit(plugin, "mcp", servers, { list: () => [...servers], set }).changed()) {
    const server = servers.get(name)
    if (server) (config.mcp ??= {})[name] = mcpServerToV1(server)
    else delete config.mcp?.[name]
  }
}
