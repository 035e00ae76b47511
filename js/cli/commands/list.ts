// Implements `list`, which shows the project's plugins, tools, skills, agents and commands.
import type { Command } from "@opencode-ai/sdk/v2"
import type { AgentInfo, Host, PluginInfo, Skill, ToolInfo } from "../../../index.js"
import { chooseAgent } from "../../integrations/mcp-server/agent.ts"
import { currentGeneration } from "../../host/open.ts"
import { listCommands } from "../../commands/index.ts"
import type { Context } from "../context.ts"
import { indent, type Page } from "../page.ts"
import { type ListKind, listKinds } from "../invocation.ts"

interface Listing {
  plugins?: PluginInfo[]
  tools?: ToolInfo[]
  skills?: Skill[]
  agents?: Pick<AgentInfo, "name" | "mode" | "description" | "native" | "hidden">[]
  commands?: Pick<Command, "name" | "description" | "source" | "agent">[]
}

export async function list(context: Context, kind?: ListKind): Promise<boolean> {
  const host = await context.open()
  const agent = context.flags.agent === undefined ? undefined : chooseAgent(host, context.flags.agent)
  const kinds = kind ? [kind] : listKinds
  const listing: Listing = {}
  for (const each of kinds)
    Object.assign(listing, { [each]: await context.unlessStopped(listItems(host, each, agent)) })

  context.print(listing, (page, shown) => {
    const table = (each: ListKind) =>
      page.table(rows(page, shown, each), { cut: true }) || page.paint("dim", `no ${each}`)
    return kind ? table(kind) : kinds.map((each) => `${page.paint("bold", each)}\n${indent(table(each))}`).join("\n\n")
  })
  return true
}

async function listItems(host: Host, kind: ListKind, agent: string | undefined): Promise<Listing[ListKind]> {
  if (kind === "plugins") return host.plugins
  if (kind === "tools") return host.tools({ agent })
  if (kind === "skills") return host.skills({ agent })
  // Templates, prompts and options are left out: they are long, and `why` shows them.
  if (kind === "commands")
    return listCommands(currentGeneration(host)).map(({ name, description, source, agent }) => ({
      name,
      description,
      source,
      agent,
    }))
  return host
    .agents()
    .map(({ name, mode, description, native, hidden }) => ({ name, mode, description, native, hidden }))
}

function rows(
  page: Page,
  { plugins = [], tools = [], skills = [], agents = [], commands = [] }: Listing,
  kind: ListKind,
): string[][] {
  const dim = (text: string) => page.paint("dim", text)
  return {
    plugins: plugins.map(({ spec, status, version = "" }) => [page.path(spec), page.status(status), version]),
    tools: tools.map(({ id, source, description }) => [id, dim(source), firstLine(description)]),
    skills: skills.map(({ name, description }) => [name, firstLine(description)]),
    agents: agents.map(({ name, mode, hidden, description }) => [
      name,
      dim(hidden ? "hidden" : mode),
      firstLine(description),
    ]),
    commands: commands.map(({ name, source = "", description }) => [`/${name}`, dim(source), firstLine(description)]),
  }[kind]
}

function firstLine(text: string | undefined): string {
  return String(text ?? "")
    .trim()
    .split("\n")[0]!
}
