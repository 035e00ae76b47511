// OpenCode writes a session's title from the first prompt, in a separate request. That request must not leak what a
// history hook redacts. But version 1 does not run the hook for it, and plugins that count requests rely on that. So
// the title's request reuses what the hooks made of the prompt in the turn's first step.
import { setTimeout as sleep } from "node:timers/promises"
import { partsToText } from "../../formats/opencode2/prompts.ts"
import { BoundedMap } from "../../lib/bounded-map.ts"
import type { ModelRequest, RequestMessage } from "./api.ts"

interface FirstPrompt {
  original: string
  transformed: string
}

const FIRST_STEP_TIMEOUT_MS = 2000
const MAX_SESSIONS = 100

/** OpenCode quotes the prompt between these tags, inside its own instructions. */
const TITLE_REQUEST = /^(?<head>[^]*?<message>\n)(?<quoted>[^]*)(?<tail>\n<\/message>[^]*)$/

export class TitlePrompts {
  readonly #bySession = new BoundedMap<string, PromiseWithResolvers<FirstPrompt>>(MAX_SESSIONS)

  /** Takes a step's messages from before and after the hooks. Only the first call for a session has an effect. */
  record(sessionID: string, before: RequestMessage[], after: RequestMessage[]): void {
    const original = before.find(({ role }) => role === "user")
    const transformed = after.find(({ id }) => id === original?.id)
    this.#firstPrompt(sessionID).resolve({ original: messageText(original), transformed: messageText(transformed) })
  }

  /** Returns the title's new messages, or nothing if it quotes more than the first prompt or no step comes in time. */
  async rewrite({ sessionID, messages }: ModelRequest): Promise<RequestMessage[] | undefined> {
    const timeout = sleep(FIRST_STEP_TIMEOUT_MS, undefined, { ref: false })
    const prompt = await Promise.race([this.#firstPrompt(sessionID).promise, timeout])
    const { head, quoted, tail } = TITLE_REQUEST.exec(messageText(messages[0]))?.groups ?? {}
    if (!prompt || messages.length > 1 || quoted !== prompt.original) return undefined
    return [{ role: "user", content: [{ type: "text", text: head + prompt.transformed + tail }] }]
  }

  #firstPrompt(sessionID: string): PromiseWithResolvers<FirstPrompt> {
    const prompts = this.#bySession
    if (!prompts.has(sessionID)) prompts.set(sessionID, Promise.withResolvers())
    return prompts.get(sessionID)!
  }
}

function messageText(message: RequestMessage | undefined): string {
  return partsToText(message?.content.filter((part) => part.type === "text") ?? [])
}
