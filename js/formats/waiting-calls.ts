// A tool call that waits for a person. Its questions are kept on its stored part, so any replica can resume it.
import type { ToolPart } from "@opencode-ai/sdk/v2"
import type { Part, PermissionRequest, StoredMessage } from "../../index.js"

/** An approval that holds for one call only. */
export interface CallApproval {
  /** Identifies what the person was shown. See {@link questionKey}. */
  key: string
  reply: "once" | "always"
}

export interface Pause {
  /** Empty for a call that waits only for an earlier call of its reply. */
  requests: PermissionRequest[]
  /** What was allowed before the call paused, so that nobody is asked twice. */
  approvals: CallApproval[]
  /** The subagent's session, if the requests come from a subagent. */
  childID?: string
}

export type WaitingCall = ToolPart & { pause: Pause }

/** The reason with which a call is aborted when its question is deferred. It is no failure of the call. */
export class CallPaused extends Error {
  override readonly message = "The call waits for an approval."
}

export function isWaiting(part: Part): part is WaitingCall {
  return part.type === "tool" && part.state.status === "pending" && "pause" in part
}

/** Only the last reply that has any parts can have waiting calls. */
export function findWaitingCalls(newestFirst: Iterable<StoredMessage>): WaitingCall[] {
  for (const { info, parts } of newestFirst) {
    if (info.role === "assistant" && parts.length > 0) return parts.filter(isWaiting)
  }
  return []
}

/** The key includes the arguments and the diff, so an approval no longer applies if either changes. */
export function questionKey({ permission, patterns, args, diff }: PermissionRequest): string {
  return JSON.stringify([permission, patterns, args, changeKey(diff)])
}

/** A change is still the same when an edit elsewhere in the file has only moved its lines. */
export function changeKey(diff: string | undefined): string | undefined {
  return diff?.replace(/\n@@ [-+\d, ]+ @@/g, "\n@@")
}
