// Lists the slash commands from the config, skills and MCP servers, and builds the prompt that a command sends.
import type { Command as SdkCommand, FilePartInput } from "@opencode-ai/sdk/v2"
import type { CommandInput, Config, McpPrompt, PromptInput, Skill } from "../../index.js"
import { hostError } from "../diagnostics/error.ts"
import { notFound } from "../diagnostics/refusal.ts"
import type { Trigger } from "../hooks/chains.ts"
import { commandInput } from "../hooks/inputs.ts"
import type { Layout } from "../native/generated/data.ts"
import type { Policy } from "../native/policy.ts"
import { type CommandOutput, parseModel } from "../formats/messages.ts"
import { BUILT_IN_COMMANDS } from "./built-in.ts"
import type { MentionResolver } from "../sessions/index.ts"
import { checkPrompt } from "../sessions/prompt.ts"
import { fillSkill, fillTemplate, PLACEHOLDER, type ShellGuard, type TemplateDeps } from "./template.ts"

/** The config may also name a variant of the command's model. */
type Command = SdkCommand & { variant?: string }

/** A prompt of an MCP server. Its text is not a template, so nothing in it is run or replaced. */
export interface McpCommand {
  info: McpPrompt
  expand(typedArguments: string): Promise<{ text: string; files: FilePartInput[] }>
}

interface CommandSources {
  config: Config
  policy: Policy
  mcpCommands(): McpCommand[]
}

export interface CommandDeps {
  layout: Layout
  env: Record<string, string>
  trigger: Trigger
  current(): CommandSources
  shellGuard(): ShellGuard
  /** Returns the OpenCode agent that a session has been switched to. */
  agentOf(sessionID: string): string | undefined
}

type ExpansionDeps = CommandDeps & TemplateDeps

export function skillsWithContent(policy: Policy): (Skill & { content: string })[] {
  return policy.skills().map((skill) => ({ ...skill, content: policy.skillBody(skill.name) ?? "" }))
}

/** Leaves out the skills that the rules deny to the agent. */
export function listCommands({ config, policy, mcpCommands }: CommandSources, agent?: string): Command[] {
  const configuredCommands = { ...BUILT_IN_COMMANDS, ...config.command }
  const commands = Object.entries(configuredCommands).map(([name, command]): Command => {
    const hints = [...new Set(String(command.template).match(PLACEHOLDER))].toSorted()
    return { ...command, name, source: "command", hints }
  })
  const skills = policy
    .skills()
    .filter(({ name }) => !Object.hasOwn(configuredCommands, name) && !policy.deniesSkill(name, agent))
  const prompts = mcpCommands().filter(({ info }) => !Object.hasOwn(configuredCommands, info.command))
  return [
    ...commands,
    ...prompts.map(({ info }): Command => ({
      name: info.command,
      description: info.description,
      source: "mcp",
      template: "",
      hints: info.arguments.map((_argument, index) => `$${index + 1}`),
    })),
    ...skills.map(({ name, description }): Command => ({
      name,
      description,
      source: "skill",
      template: policy.skillTemplate(name) ?? "",
      hints: [],
    })),
  ]
}

/** Parses `/name arguments`. An unknown name gives `undefined`, because such text may be a path. */
export function parseCommand(
  sources: CommandSources,
  text: string,
): { command: string; arguments: string } | undefined {
  const [, command, typedArguments = ""] = /^\/(\S+)\s*(.*)$/s.exec(text) ?? []
  if (command === undefined) return undefined
  // A skill that the rules deny still counts, so that the user is told why it does not run.
  const knownCommands = [...listCommands(sources), ...sources.policy.skills()]
  return knownCommands.some(({ name }) => name === command) ? { command, arguments: typedArguments } : undefined
}

/**
 * Throws at once if the command is unknown or denied. Returns a function that fills in the command's template and runs
 * `command.execute.before`.
 */
export function commandPrompt(
  deps: CommandDeps,
  sessionID: string,
  input: CommandInput,
  resolveMentions?: MentionResolver,
): (abort?: AbortSignal) => Promise<PromptInput> {
  const sources = deps.current()
  const commands = listCommands(sources, input.agent ?? deps.agentOf(sessionID))
  const command = commands.find(({ name }) => name === input.command)
  if (!command && sources.policy.skills().some(({ name }) => name === input.command))
    throw hostError("permission-denied", `the rules deny the skill "${input.command}"`, "Allow it under `skill`.")
  if (!command)
    throw notFound(
      `Command not found: "${input.command}".`,
      `Available commands: ${commands.map(({ name }) => name).join(", ") || "none"}.`,
    )
  return (abort) => commandToPrompt({ ...deps, abort }, command, sessionID, input, resolveMentions)
}

async function commandToPrompt(
  deps: ExpansionDeps,
  command: Command,
  sessionID: string,
  input: CommandInput,
  resolveMentions: MentionResolver | undefined,
): Promise<PromptInput> {
  const typedArguments = input.arguments ?? ""
  const { policy } = deps.current()
  const { text, files = [] } = await expandCommand(deps, command, sessionID, typedArguments)
  const agents = policy.agents()
  const agent = command.agent ?? input.agent ?? agents[0]?.name ?? "build"
  const agentSettings = agents.find(({ name }) => name === agent)
  const model =
    parseModel(command.model) ?? (command.agent ? agentSettings?.model : undefined) ?? parseModel(input.model)
  const isDelegated = command.subtask ?? agentSettings?.mode === "subagent"
  // The text of a skill or of an MCP server's prompt is not a template, so it attaches nothing.
  const mayMention = resolveMentions && !isDelegated && command.source === "command"
  const mentionedParts = mayMention ? await resolveMentions(text, agent, deps.abort) : []
  const parts: PromptInput["parts"] = isDelegated
    ? [{ type: "subtask", agent, description: command.description ?? "", command: command.name, model, prompt: text }]
    : [{ type: "text", text }, ...files, ...mentionedParts, ...(input.parts ?? [])]

  const output: CommandOutput = { parts }
  await deps.trigger("command.execute.before", commandInput(command.name, sessionID, typedArguments), output)
  const agentAndModel = isDelegated
    ? { agent: input.agent, model: parseModel(input.model) }
    : { agent: command.agent ?? input.agent, model }
  const prompt = {
    ...agentAndModel,
    parts: output.parts,
    messageID: input.messageID,
    variant: (isDelegated ? undefined : command.variant) ?? input.variant,
    noReply: output.isDone,
  }
  checkPrompt(prompt)
  return prompt
}

async function expandCommand(
  deps: ExpansionDeps,
  { name, source, template }: Command,
  sessionID: string,
  typedArguments: string,
): Promise<{ text: string; files?: FilePartInput[] }> {
  const { policy, mcpCommands } = deps.current()
  if (source === "skill") return { text: fillSkill(policy.skillBody(name) ?? "", template, typedArguments) }
  if (source !== "mcp") {
    const mayRunShell = !policy.isCommandInert(name)
    return { text: await fillTemplate(deps, sessionID, template, typedArguments, mayRunShell) }
  }
  const prompt = mcpCommands().find(({ info }) => info.command === name)
  if (!prompt) throw notFound(`Command not found: "${name}".`, "Its MCP server no longer offers it.")
  return prompt.expand(typedArguments)
}
