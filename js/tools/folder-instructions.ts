// Adds a folder's `AGENTS.md` to the result of the first `read` below it, in OpenCode's form, whoever wrote the tool.
import { resolve } from "node:path"
import type { Sessions, ToolCallContext, ToolOutput } from "../../index.js"
import type { Policy } from "../native/policy.ts"
import type { PermissionCheck } from "../permissions/check.ts"
import { BoundedMap } from "../lib/bounded-map.ts"
import { isRecord } from "../lib/plain.ts"

type History = Pick<Sessions, "newestFirst" | "message">

interface Deps {
  policy: Policy
  sessions: History
}

/** The names under which tools take a path, as in the permission rules. */
const PATH_ARGUMENTS = ["filePath", "file_path", "path", "file"]
const MAX_CLAIMS = 10_000

/** For each host, the files that have gone into a result which the stored history may not show. */
const claimsByHost = new WeakMap<History, BoundedMap<string, true>>()

export function withFolderInstructions(
  result: ToolOutput,
  { policy, sessions }: Deps,
  call: { args: Record<string, unknown>; context: ToolCallContext; guard: PermissionCheck },
): ToolOutput {
  const { args, context, guard } = call
  const path = PATH_ARGUMENTS.map((name) => args[name]).find((value) => typeof value === "string")
  if (path === undefined) return result
  const instructions = policy
    .instructionsAbove(resolve(context.directory, path).toWellFormed())
    .filter(({ source }) => mayRead(guard, source))
    .filter(
      ({ source }) => !isInHistory(sessions, context.sessionID, source) && claimFirstSend(sessions, context, source),
    )
  if (instructions.length === 0) return result

  const entries = instructions.map(({ source, text }) => `Instructions from: ${source}\n${text}`)
  return {
    ...result,
    output: `${result.output}\n\n<system-reminder>\n${entries.join("\n\n")}\n</system-reminder>`,
    metadata: { ...result.metadata, loaded: instructions.map(({ source }) => source) },
  }
}

/** A rule that asks about every file was already answered for this call. A rule for this particular file was not. */
function mayRead(guard: PermissionCheck, file: string): boolean {
  const { action, rule } = guard.check({}, [{ permission: "read", patterns: [file] }])
  return action === "allow" || (action === "ask" && rule?.pattern === "*")
}

/** Looks only at what a model is still sent, so the instructions come again after a compaction. */
function isInHistory(sessions: History, sessionID: string, file: string): boolean {
  for (const { info, parts } of sessions.newestFirst(sessionID)) {
    if (info.role === "assistant" && info.summary && info.finish && !info.error) return false
    for (const part of parts) {
      if (part.type !== "tool" || part.state.status !== "completed" || part.state.time?.compacted) continue
      const { metadata } = part.state
      if (isRecord(metadata) && Array.isArray(metadata.loaded) && metadata.loaded.includes(file)) return true
    }
  }
  return false
}

/**
 * Says whether this call is the first to send the file. The calls of one reply run side by side, before any of them is
 * stored. Where the host stores no messages at all, the claim lasts for the session.
 */
function claimFirstSend(sessions: History, { sessionID, messageID }: ToolCallContext, file: string): boolean {
  const claims = claimsByHost.get(sessions) ?? new BoundedMap<string, true>(MAX_CLAIMS)
  claimsByHost.set(sessions, claims)
  const isStored = sessions.message(sessionID, messageID) !== undefined
  const key = JSON.stringify([sessionID, isStored ? messageID : null, file])
  if (claims.has(key)) return false
  claims.set(key, true)
  return true
}
