// The hooks on pi's summaries, of a long session and of a branch that is left. These requests skip pi's `context` event.
import type { Message } from "./api.ts"
import { messageOf } from "./interface.ts"
import type { Link } from "./link.ts"
import { Converter } from "./messages.ts"
import { describeModel } from "./requests.ts"
import { withoutRefused } from "./session.ts"
import type { Tools } from "./tools.ts"

export function connectCompaction(link: Link, tools: Tools): void {
  const { pi, sdk, host, context, ui, sessionID } = link

  async function prepare(given: Message[]) {
    const model = context.model!
    const converter = new Converter(sdk, tools.hostTools())
    const messages = converter.toHost(withoutRefused(link, given))
    const prepared = await host.prepareCompaction({ sessionID, model: describeModel(model), messages })
    return { ...prepared, model, messages: converter.toPi(prepared.messages, model) }
  }

  /** pi would ignore a throw, and summarise what the hooks have not seen. */
  function cancel(error: unknown) {
    ui.notify(`The summary was not written: ${messageOf(error)}`, "error")
    return { cancel: true }
  }

  pi.on("session_before_compact", async ({ preparation, customInstructions, signal }) => {
    try {
      const { messagesToSummarize, turnPrefixMessages, firstKeptEntryId, tokensBefore } = preparation
      const { messages, summary, model, ...asked } = await prepare([...messagesToSummarize, ...turnPrefixMessages])
      if (summary !== undefined) return { compaction: { summary, firstKeptEntryId, tokensBefore } }
      // pi goes on with this object. Hooks may merge or drop messages, so the two lists stay one.
      Object.assign(preparation, { messagesToSummarize: messages, turnPrefixMessages: [] })
      const added = asked.prompt === undefined ? asked.context : [asked.prompt]
      if (added.length === 0) return undefined
      // The event cannot change the instructions, so the extension runs pi's compaction itself.
      const instructions = [customInstructions, ...added].filter(Boolean).join("\n\n")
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
