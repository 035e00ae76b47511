// Converts sessions and token counts between the two versions.
import type { AssistantMessage, Session, StoredMessage } from "../../../index.js"
import { ruleToV1, ruleToV2 } from "./rules.ts"
import type * as V2 from "./types.ts"

export function sessionToV2(session: Session): V2.Session {
  const { id, parentID, projectID, agent, model, time, title, directory, metadata, permission, cost = 0 } = session
  return {
    id,
    parentID,
    projectID,
    agent,
    model,
    cost,
    tokens: session.tokens ?? { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } },
    time,
    title,
    location: { directory },
    metadata,
    permissions: permission?.map(ruleToV2),
  }
}

/** `version` is the version of OpenCode, which version 1 records in each session. */
export function sessionToV1({ location, permissions, ...session }: V2.Session, version: string): Session {
  const { id, parentID, time } = session
  // Plugins recognise an unnamed session by this form of title.
  const title = session.title ?? `${parentID ? "Child" : "New"} session - ${new Date(time.created).toISOString()}`
  const permission = permissions && { permission: permissions.map(ruleToV1) }
  return { ...session, ...permission, title, slug: id, version, directory: location.directory }
}

export function tokensToV2({ input, output, reasoning, cache }: AssistantMessage["tokens"]): V2.Tokens {
  return { input, output, reasoning, cache }
}

export function tokensToV1(tokens: V2.Tokens): AssistantMessage["tokens"] {
  const { input, output, reasoning, cache } = tokens
  return { ...tokens, total: input + output + reasoning + cache.read + cache.write }
}

/** Adds up the cost and the tokens of all replies. */
export function totalUsage(messages: StoredMessage[]): { cost: number; tokens: V2.Tokens } {
  const replies = messages.flatMap(({ info }) => (info.role === "assistant" ? info : []))
  const sum = (pick: (reply: AssistantMessage) => number | undefined) =>
    replies.reduce((total, reply) => total + (pick(reply) ?? 0), 0)
  return {
    cost: sum(({ cost }) => cost),
    tokens: {
      input: sum(({ tokens }) => tokens?.input),
      output: sum(({ tokens }) => tokens?.output),
      reasoning: sum(({ tokens }) => tokens?.reasoning),
      cache: { read: sum(({ tokens }) => tokens?.cache?.read), write: sum(({ tokens }) => tokens?.cache?.write) },
    },
  }
}
