// Runs `experimental.session.compacting` and `experimental.compaction.autocontinue`.
import type { Backend } from "../../../index.js"
import { autocontinueInput, compactingInput } from "../../hooks/inputs.ts"
import type { Bridge } from "./bridge.ts"
import type { Context, ModelRequest } from "./api.ts"
import { describeRequest } from "./requests.ts"

const CONTINUE_HOOK = "experimental.compaction.autocontinue"

/** Call this before `connectRequests`, because version 1 runs these hooks before the request's hooks. */
export async function connectCompaction(bridge: Bridge): Promise<void> {
  const { host, opencode, hasHook } = bridge
  if (hasHook(CONTINUE_HOOK)) await opencode.session.hook("context", (request) => runAutocontinueHook(bridge, request))
  if (!hasHook("experimental.session.compacting")) return
  await opencode.session.hook("compaction", async (request) => {
    const { sessionID } = request
    const { context, prompt } = await host.trigger("experimental.session.compacting", compactingInput(sessionID), {
      context: [],
    })
    // OpenCode's compaction prompt cannot be replaced, so the bridge generates the summary from the hook's prompt.
    const summary = prompt && (await opencode.session.generate({ sessionID, prompt }).catch(() => undefined))
    if (summary && summary.text.trim()) request.result = { summary: summary.text }
    // Otherwise the hook's texts go into the system prompt, which OpenCode keeps when it shortens a large request.
    else for (const text of prompt ? [prompt] : context) request.system.push({ type: "text", text })
  })
}

/** If this request follows an automatic compaction, lets the hooks end the turn. */
async function runAutocontinueHook(bridge: Bridge, request: ModelRequest): Promise<void> {
  const { session } = bridge.opencode
  const { sessionID } = request
  const messages = await session.context({ sessionID })
  const newest = messages.toSorted((a, b) => a.time.created - b.time.created).at(-1)
  if (newest?.type !== "compaction" || newest.status !== "completed" || newest.reason !== "auto") return
  const input = autocontinueInput(await describeRequest(bridge, request))
  const { enabled } = await bridge.host.trigger(CONTINUE_HOOK, input, { enabled: true })
  if (!enabled) await session.interrupt({ sessionID })
}

/** It does not wait for a busy session. The caller may be a hook of the running turn, and waiting would deadlock. */
export function createSummarizer({ session }: Context, isBusy: (sessionID: string) => boolean): Backend["summarize"] {
  return async (sessionID) => {
    const shouldWait = !isBusy(sessionID)
    await session.compact({ sessionID })
    if (shouldWait) await session.wait({ sessionID })
  }
}
