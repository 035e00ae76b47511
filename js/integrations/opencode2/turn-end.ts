// Runs `turn.ending` when OpenCode is about to end an execution. A message that it adds keeps that execution going.
import { messageText } from "../../formats/messages.ts"
import { fireHook } from "../../hooks/points.ts"
import { withSignal } from "../../hooks/signals.ts"
import { currentGeneration } from "../../host/open.ts"
import type { Bridge } from "./bridge.ts"

export async function connectTurnEnd(bridge: Bridge): Promise<void> {
  const { host, opencode, feed, mirror, sessions, interrupts, hasHook } = bridge
  if (!hasHook("turn.ending")) return
  const continuations = new Map<string, number>()
  feed.on(["session.execution.failed", "session.execution.interrupted"], ({ data }) =>
    continuations.delete(data.sessionID),
  )

  await opencode.session.hook("experimental.idle", async ({ sessionID }) => {
    await mirror.ensureLoaded(sessionID)
    const reply = (await sessions.messages(sessionID))?.findLast(({ info }) => info.role === "assistant")
    if (reply?.info.role !== "assistant") return
    // The reply's events may still be on their way, and a hook may read it from the host's copy.
    await mirror.settled()
    const { id: messageID, agent, providerID, modelID } = reply.info
    const count = continuations.get(sessionID) ?? 0
    const input = {
      sessionID,
      agent,
      model: { providerID, id: modelID },
      parentID: host.sessions.get(sessionID)?.parentID,
      messageID,
      text: messageText(reply),
      continuations: count,
      canContinue: true,
    }
    withSignal(input, interrupts.of(sessionID))
    continuations.delete(sessionID)
    const { messages } = await fireHook(currentGeneration(host).trigger, "turn.ending", input, { messages: [] })
    if (messages.length === 0) return
    continuations.set(sessionID, count + 1)
    await opencode.session.synthetic({ sessionID, text: messages.join("\n\n") })
  })
}
