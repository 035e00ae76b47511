// Creates stored messages, and reads the fields that several components need.
import type { AssistantMessage, Part, PromptInput, StoredMessage, Turn, UserMessage } from "../../index.js"
import { createId } from "./id.ts"

/** The output of `command.execute.before`. A command that is code sets `isDone` if it needs no model. */
export interface CommandOutput {
  parts: PromptInput["parts"]
  isDone?: boolean
}

export type ModelName = Turn["model"]

export const UNKNOWN_MODEL: ModelName = { providerID: "unknown", modelID: "unknown" }

/** Reads "provider/model". The model's id may have slashes of its own. */
export function parseModel(name: string | undefined): ModelName | undefined {
  if (!name) return undefined
  const [providerID = "", ...rest] = name.split("/")
  return { providerID, modelID: rest.join("/") }
}

export function userMessage(sessionID: string, agent: string, model: UserMessage["model"]): UserMessage {
  return { id: createId("msg"), sessionID, role: "user", time: { created: Date.now() }, agent, model }
}

/** An empty reply, by the prompt's agent and model. */
export function replyTo(
  { id, sessionID, agent, model }: UserMessage,
  { directory, worktree }: { directory: string; worktree: string },
): AssistantMessage {
  return {
    id: createId("msg"),
    sessionID,
    role: "assistant",
    parentID: id,
    time: { created: Date.now() },
    ...model,
    agent,
    mode: agent,
    path: { cwd: directory, root: worktree },
    cost: 0,
    tokens: { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } },
  }
}

export function completed(info: AssistantMessage): AssistantMessage {
  return { ...info, time: { ...info.time, completed: info.time.completed ?? Date.now() } }
}

/** Whether the part is a tool call that has no result yet. */
export function isOpenCall(part: Part): boolean {
  return part.type === "tool" && (part.state.status === "pending" || part.state.status === "running")
}

export function messageText({ parts }: StoredMessage): string {
  return parts.flatMap((part) => (part.type === "text" && !part.ignored ? [part.text] : [])).join("\n")
}

export function findFirst<Item>(items: Iterable<Item>, test: (item: Item) => unknown): Item | undefined {
  for (const item of items) if (test(item)) return item
  return undefined
}
