// The tool calls that turns are running. Only these can wait for a later answer, since only a turn can resume them.
import type { Need, PermissionRequest } from "../../index.js"
import type { CallApproval } from "../formats/waiting-calls.ts"

export interface RunningCall {
  /** Extra permissions, which are checked before the tool's own. */
  needs: Need[]
  /** The approvals that a person has given for this call so far. */
  approvals: CallApproval[]
  /** Ends the call, and leaves it waiting for these requests. */
  pause(requests: PermissionRequest[], childID?: string): void
}

interface CallIds {
  messageID: string
  callID: string
}

export class TurnCalls<Call extends RunningCall = RunningCall> {
  readonly #calls = new Map<string, Call>()

  get(ids: CallIds | undefined): Call | undefined {
    return ids && this.#calls.get(callKey(ids))
  }

  async during<Result>(ids: CallIds, call: Call, run: () => Promise<Result>): Promise<Result> {
    this.#calls.set(callKey(ids), call)
    try {
      return await run()
    } finally {
      this.#calls.delete(callKey(ids))
    }
  }
}

function callKey({ messageID, callID }: CallIds): string {
  return `${messageID} ${callID}`
}
