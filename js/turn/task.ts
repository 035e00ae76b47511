// The `task` tool, which hands work to a subagent in a child session. Mentions and subtask commands lead to it.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { AgentInfo, Responder, ToolCallContext, ToolDefinition, ToolInfo } from "../../index.js"
import { describeThrown, hostError } from "../diagnostics/error.ts"
import { messageText } from "../formats/messages.ts"
import { CallPaused } from "../formats/waiting-calls.ts"
import { onAbort } from "../lib/abort.ts"
import type { CallInTurn, Driver, Replies, TurnServices } from "./types.ts"

const DESCRIPTION =
  "Hands a piece of work to a subagent, which sees only the prompt that you give it, and returns its answer."

/** What the tool needs of the turn runner. */
interface SubagentRunner {
  services: TurnServices
  responderFor(driver: Driver): Responder
  run(driver: Driver, input: { sessionID: string; replies: Replies }): Promise<{ text: string }>
}

interface Task {
  description: string
  prompt: string
  subagent_type: string
}

/** By the list of agents, which a reload replaces, and then by the agent that may call `task`. */
const listings = new WeakMap<AgentInfo[], Map<string, string>>()

export function subagents(services: TurnServices): AgentInfo[] {
  return services.agents().filter((agent) => agent.mode !== "primary")
}

/** Names the subagents that this agent may use in the description of `task`. */
export function withSubagents(services: TurnServices, agent: string, tools: ToolInfo[]): ToolInfo[] {
  return tools.map((tool) => {
    if (tool.id !== "task" || !tool.description.includes(DESCRIPTION)) return tool
    const known = listings.get(services.agents()) ?? new Map<string, string>()
    const listing = known.get(agent) ?? listSubagents(services, agent)
    listings.set(services.agents(), known.set(agent, listing))
    return { ...tool, description: `${tool.description}\n${listing}` }
  })
}

function listSubagents(services: TurnServices, agent: string): string {
  const { host } = services
  const lines = subagents(services)
    .filter(
      ({ name, hiddenFromModels }) => !hiddenFromModels && host.permission("task", name, { agent }).action !== "deny",
    )
    .map(({ name, description }) => `- ${name}: ${description ?? "Use it only when the user asks for it."}`)
  return ["Subagents:", ...lines].join("\n")
}

/** Takes a function, because a host needs its tools before it exists. */
export function taskTool(getRunner: () => SubagentRunner): ToolDefinition {
  return {
    description: DESCRIPTION,
    args: {
      description: { type: "string", description: "The work, in a few words" },
      prompt: { type: "string", description: "Everything that the subagent needs to know" },
      subagent_type: { type: "string", description: "The subagent's name" },
    },
    permission: ({ subagent_type }: Task) => ({ permission: "task", patterns: [subagent_type], always: ["*"] }),
    execute: (task: Task, context) => delegate(getRunner(), task, context),
  }
}

/** Throws if the config allows no subagents. Otherwise returns whether a child of this session may start its own. */
async function checkDepth({ host, sessions }: TurnServices, sessionID: string): Promise<boolean> {
  const config = host.config as Sdk.Config & { experimental?: { subagent_depth?: number } }
  const limit = config.experimental?.subagent_depth ?? config.subagent_depth ?? 1
  if (limit === 0)
    throw hostError("permission-denied", "The config allows no subagents.", "Set `subagent_depth` to 1 or more.")
  for (let depth = 1, id: string | undefined = sessionID; depth < limit; depth++) {
    id = (await sessions.load(id))?.parentID
    if (!id) return true
  }
  return false
}

async function delegate(runner: SubagentRunner, task: Task, context: ToolCallContext) {
  const { sessions, turnCalls } = runner.services
  const { sessionID, messageID, abort } = context
  const agent = findSubagent(runner.services, task.subagent_type)
  const mayDelegate = await checkDepth(runner.services, sessionID)
  // Every call in that registry was put there by a turn.
  const call = turnCalls.get(context) as CallInTurn | undefined
  const caller = sessions.message(sessionID, messageID)?.info
  const inherited =
    caller?.role === "assistant" ? { providerID: caller.providerID, modelID: caller.modelID } : undefined
  const model = agent.model ?? inherited
  abort.throwIfAborted()
  const title = `${task.description} (@${agent.name} subagent)`
  const childID =
    call?.resumes?.childID ??
    sessions.create({ parentID: sessionID, title, permission: sessions.get(sessionID)?.permission }).id

  async function run(): Promise<string> {
    if (call?.resumes)
      return (await runner.run(call.driver, { sessionID: childID, replies: call.resumes.replies })).text
    const input = {
      agent: agent.name,
      model,
      ...(!mayDelegate && { tools: { task: false } }),
      parts: [{ type: "text" as const, text: task.prompt }],
    }
    const reply = await sessions.prompt(childID, input, call && runner.responderFor(call.driver))
    const error = reply.info.role === "assistant" ? reply.info.error : undefined
    if (error) throw new Error("message" in error.data ? String(error.data.message) : error.name)
    return messageText(reply)
  }

  const stopListening = onAbort(abort, () => void sessions.abort(childID))
  const output = await run()
    .catch((error: unknown) => Promise.reject(new Error(`The subagent failed: ${describeThrown(error)}`)))
    .finally(stopListening)
  const waiting = sessions.waiting(childID)
  if (waiting.length === 0) return { title: task.description, output, metadata: { sessionId: childID, model } }
  if (!call) throw new Error("The subagent waits for an approval, and only a call in a turn can wait with it.")
  call.pause(waiting, childID)
  throw new CallPaused()
}

function findSubagent(services: TurnServices, name: string): AgentInfo {
  const all = subagents(services)
  const found = all.find((agent) => agent.name === name)
  if (found) return found
  const message = services.agents().some((agent) => agent.name === name)
    ? `${JSON.stringify(name)} is a primary agent, and no subagent.`
    : `There is no subagent named ${JSON.stringify(name)}.`
  throw hostError("agent-unknown", message, `Use one of: ${all.map((agent) => agent.name).join(", ")}.`)
}
