// Writes a session as Claude Code's transcript file, with one line of JSON for each block of a message.
import { appendFileSync, existsSync, truncateSync, writeFileSync } from "node:fs"
import type { Part, StoredMessage } from "../../../index.js"
import type { HostServices } from "../services.ts"
import { toClaudeCalls } from "./tool-calls.ts"

export class Transcript {
  readonly path: string
  /** The newest message that will not change again, and the size of the file up to its end. */
  #settled: { id: string; bytes: number } | undefined
  #unsettledText: string | undefined

  constructor(path: string) {
    this.path = path
  }

  /** Writes only the end of the file, so that a hook costs the same in a long session. */
  update(newestFirst: Iterable<StoredMessage>, services: HostServices): void {
    const exists = existsSync(this.path)
    const messages: StoredMessage[] = []
    let unchangedBytes = 0
    for (const message of newestFirst) {
      if (exists && message.info.id === this.#settled?.id) {
        unchangedBytes = this.#settled.bytes
        break
      }
      messages.push(message)
    }
    messages.reverse()
    const texts = messages.map((message) => toLines(message, services))
    const text = texts.join("")
    if (exists && text === this.#unsettledText) return
    if (unchangedBytes === 0) writeFileSync(this.path, text, { mode: 0o600 })
    else {
      truncateSync(this.path, unchangedBytes)
      appendFileSync(this.path, text)
    }
    // The last assistant message, and whatever follows it, may still change.
    const settledCount = Math.max(
      messages.findLastIndex(({ info }) => info.role === "assistant"),
      0,
    )
    const lastSettled = messages[settledCount - 1]
    if (lastSettled)
      this.#settled = {
        id: lastSettled.info.id,
        bytes: unchangedBytes + Buffer.byteLength(texts.slice(0, settledCount).join("")),
      }
    else if (unchangedBytes === 0) this.#settled = undefined
    this.#unsettledText = texts.slice(settledCount).join("")
  }
}

function toLines({ info, parts }: StoredMessage, services: HostServices): string {
  const line = (part: Part, role: string, content: unknown): string => {
    const timestamp = new Date(info.time?.created ?? 0).toISOString()
    const commonFields = {
      uuid: `${part.id}-${role}`,
      sessionId: info.sessionID,
      cwd: services.layout.directory,
      timestamp,
    }
    return `${JSON.stringify({ type: role, message: { role, content }, ...commonFields })}\n`
  }
  const lines = parts.flatMap((part) => {
    if (part.type === "text" && !part.ignored)
      return line(part, info.role, info.role === "user" ? part.text : [{ type: "text", text: part.text }])
    if (part.type !== "tool") return []
    const { state, callID } = part
    const [call] = toClaudeCalls(part.tool, state.input, services)
    const toolUseLine = line(part, "assistant", [
      { type: "tool_use", id: callID, name: call?.name, input: call?.input },
    ])
    if (state.status !== "completed" && state.status !== "error") return toolUseLine
    const result = state.status === "error" ? { content: state.error, is_error: true } : { content: state.output }
    return [toolUseLine, line(part, "user", [{ type: "tool_result", tool_use_id: callID, ...result }])]
  })
  return lines.join("")
}
