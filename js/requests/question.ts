// A plugin's question about a session, which follows its history in one request and is never stored.
import type { StoredMessage, UserMessage } from "../../index.js"
import { createId } from "../formats/id.ts"
import { userMessage } from "../formats/messages.ts"
import { userText } from "../formats/model-messages.ts"
import type { History } from "./history.ts"

export function withQuestion(history: History, { sessionID, agent, model }: UserMessage, text: string): History {
  const info = userMessage(sessionID, agent, model)
  const question: StoredMessage = {
    info,
    parts: [{ id: createId("prt"), sessionID, messageID: info.id, type: "text", text }],
  }
  return {
    prompt: info,
    stored: () => [...history.stored(), question],
    forModel: () => [...history.forModel(), userText(text)],
  }
}
