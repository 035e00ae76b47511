// Adds a plugin's commands, skills, agents and MCP servers. The user's own config outranks them.
import { mkdirSync } from "node:fs"
import { dirname, resolve } from "node:path"
import type { Config } from "../../../index.js"
import type { Contributions } from "../../hooks/contributions.ts"
import type { HostServices } from "../services.ts"
import type { Definition, Markdown, Server } from "./definition.ts"
import { runsShell, toTemplate } from "./templates.ts"
import { fillIn, fillInKnown, folderVariables, optionVariables, type Variables } from "./variables.ts"

type ConfigHook = (config: Config, contributions: Contributions) => void

export function configHook(definition: Definition, services: HostServices): ConfigHook | undefined {
  const { commands = [], skills = [], agents = [] } = definition
  const servers = Object.entries(definition.servers ?? {})
  if ([commands, skills, agents, servers].every((parts) => parts.length === 0)) return undefined
  const folders = folderVariables(definition, services)
  const variablesOf = ({ path }: Markdown) => ({ ...folders, CLAUDE_SKILL_DIR: dirname(path) })
  const bodyOf = (item: Markdown) => fillInKnown(item.body, variablesOf(item))

  return (config, contributions) => {
    // The host makes a plain skill a command by itself.
    const commandSkills = skills.filter((skill) => skill.isManual || skill.takesArguments || runsShell(skill.body))
    for (const item of [...commands, ...commandSkills]) {
      config.command ??= {}
      config.command[item.name] ??= {
        description: item.description ?? undefined,
        template: toTemplate(item.body, variablesOf(item)),
      }
    }
    for (const item of [...commands, ...skills].filter(({ isManual }) => !isManual)) {
      const skill = { description: item.description ?? undefined, path: item.path, content: bodyOf(item) }
      contributions.skills[item.name] = skill
      contributions.skills[item.pathName] ??= { ...skill, autoinvoke: false }
    }
    for (const agent of agents) {
      const { description, steps } = agent
      const settings = { mode: "subagent", description, prompt: bodyOf(agent), ...(steps && { steps }) }
      contributions.agents[agent.name] = { settings }
    }
    for (const [name, server] of servers) {
      config.mcp ??= {}
      config.mcp[`plugin_${definition.name}_${name}`] ??= toServer(server, definition, services)
    }
  }
}

function toServer(server: Server, definition: Definition, services: HostServices) {
  const { root = "", data, isPortable } = definition
  const folders = folderVariables(definition, services)
  // Agent Plugins gives a package no way to read the user's variables.
  const variables = isPortable ? folders : { ...services.env, ...optionVariables(definition), ...folders }
  const fill = (text: unknown): string => fillIn(String(text), variables)
  const fillAll = (values: Variables = {}) =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, fill(value)]))
  if (server.command === undefined)
    return { type: "remote" as const, url: fill(server.url), headers: fillAll(server.headers) }

  if (data && /PLUGIN_DATA/.test(JSON.stringify(server))) mkdirSync(data, { recursive: true })
  const program = fill(server.command)
  const cwd = server.cwd ?? (isPortable ? "." : undefined)
  return {
    type: "local" as const,
    command: [
      isPortable && program.startsWith("./") ? resolve(root, program) : program,
      ...[server.args ?? []].flat().map(fill),
    ],
    environment: { ...fillAll(server.env), ...folders },
    ...(cwd !== undefined && { cwd: resolve(root, fill(cwd)) }),
  }
}
