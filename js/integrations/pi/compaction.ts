// Runs the compaction hooks when pi summarises a long session, or a branch that the user leaves. These requests do not
// fire pi's `context` event, so `requests.ts` never sees them.
import type { Message } from "./api.ts"
import { errorToMessage } from "./interface.ts"
import type { ExtensionState } from "./state.ts"
import { Converter } from "./messages.ts"
import { describeModel } from "./requests.ts"
import { withoutRefused } from "./session.ts"
import type { Tools } from "./tools.ts"

export function connectCompaction(state: ExtensionState, tools: Tools): void {
  const { pi, sdk, host, context, ui, sessionID } = state

  async function prepare(piMessages: Message[]) {
    const model = context.model!
    const converter = new Converter(sdk, tools.hostTools())
    const messages = converter.toHost(withoutRefused(state, piMessages))
    const prepared = await host.prepareCompaction({ sessionID, model: describeModel(model), messages })
    return { ...prepared, model, messages: converter.toPi(prepared.messages, model) }
  }

  /** Cancels the summary. pi would ignore a thrown error, and summarise messages that the hooks have not seen. */
  function cancel(error: unknown) {
    ui.notify(`The summary was not written: ${errorToMessage(error)}`, "error")
    return { cancel: true }
  }

  pi.on("session_before_compact", async ({ preparation, customInstructions, signal }) => {
    try {
      const { messagesToSummarize, turnPrefixMessages, firstKeptEntryId, tokensBefore } = preparation
      const { messages, summary, model, ...hookOutput } = await prepare([...messagesToSummarize, ...turnPrefixMessages])
      if (summary !== undefined) return { compaction: { summary, firstKeptEntryId, tokensBefore } }
      // pi continues with this object. Hooks may merge or drop messages, so the result cannot be split into pi's two
      // lists again.
      Object.assign(preparation, { messagesToSummarize: messages, turnPrefixMessages: [] })
      const addedInstructions = hookOutput.prompt === undefined ? hookOutput.context : [hookOutput.prompt]
      if (addedInstructions.length === 0) return undefined
      // The event cannot change the instructions, so the extension runs pi's compaction itself.
      const instructions = [customInstructions, ...addedInstructions].filter(Boolean).join("\n\n")
      const { modelRegistry, thinkingLevel } = context
      const stream = modelRegistry.streamSimple.bind(modelRegistry)
      return {
        compaction: await sdk.compact(
          preparation,
          model,
          undefined,
          undefined,
          instructions,
          signal,
          thinkingLevel,
          stream,
        ),
      }
    } catch (error) {
      return cancel(error)
    }
  })

  pi.on("session_compact", () => host.emit({ type: "session.compacted", properties: { sessionID } }))

  pi.on("session_before_tree", async ({ preparation: { entriesToSummarize: entries, userWantsSummary } }) => {
    if (!userWantsSummary || entries.length === 0) return undefined
    try {
      const { messages } = await prepare(entries.flatMap((entry) => sdk.sessionEntryToContextMessages(entry)))
      entries.splice(0, entries.length, ...messages.map((message) => ({ type: "message", message })))
      return undefined
    } catch (error) {
      return cancel(error)
    }
  })
}
